"""MAPPO: ten fish share one actor, and are judged by a critic that sees the whole state."""

import time

import numpy as np
import torch
from torch import nn

import fishworld
from fishworld.wrappers import Features

N_WORLDS, N_FISH, HORIZON, ITERATIONS = 128, 10, 16, 100
MINIBATCH, LEARNING_RATE, CLIP, ENTROPY = 1024, 2e-3, 0.2, 0.005
GAMMA, LAMBDA, REWARD_SCALE = 0.97, 0.9, 0.03

torch.set_num_threads(1)
torch.manual_seed(0)
generator = np.random.default_rng(0)

# An episode waits for its last fish, so a step limit keeps one stray from idling the other nine.
worlds = Features(fishworld.Simulator(N_WORLDS, n_fish=N_FISH, max_steps=150, autoreset=True))


def network(n_inputs, n_outputs):
    hidden = nn.Linear(n_inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, n_outputs))


(n_features,), (n_state,) = worlds.observation_space.shape, worlds.state_space.shape
actor, critic = network(n_features, worlds.action_space.n), network(n_features + n_state, 1)
optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], LEARNING_RATE)


def act(features):
    """Sample moves from the actor, which sees only what its own fish has seen."""
    logits = actor(torch.tensor(features)).detach().numpy()
    return (logits + generator.gumbel(size=logits.shape)).argmax(-1)


def with_state(features):
    """[instance, fish]: the critic's input, a fish's features followed by its instance's state."""
    state = worlds.state()[:, None] / worlds.state_space.high
    return np.concatenate([features, state.repeat(N_FISH, axis=1)], axis=-1, dtype=np.float32)


@torch.no_grad()
def collect(features):
    """Play `HORIZON` steps. Returns the last features, and the searching fish's steps."""
    seen, steps = [with_state(features)], []
    for _ in range(HORIZON):
        searching, moves = worlds.searching, act(features)
        features, rewards, terminated, _, _ = worlds.step(moves)
        seen.append(with_state(features))
        steps.append((searching, moves, REWARD_SCALE * rewards.astype(np.float32), terminated))
    seen = torch.from_numpy(np.stack(seen))
    searching, moves, rewards, terminated = (
        torch.tensor(np.stack(each)) for each in zip(*steps, strict=True)
    )

    # A truncated fish keeps the value of its last observation. One that found the food has none.
    values = critic(seen)[..., 0]
    advantages = (rewards + GAMMA * values[1:] * ~terminated - values[:-1]) * searching
    for step in reversed(range(HORIZON - 1)):
        advantages[step] += GAMMA * LAMBDA * advantages[step + 1] * searching[step]
    batch = [each[searching] for each in (seen[:-1], moves, advantages, advantages + values[:-1])]
    return features, (*batch, choices(batch[0]).log_prob(batch[1]))


def choices(seen):
    return torch.distributions.Categorical(logits=actor(seen[:, :n_features]))


def learn(batch):
    """One epoch of PPO's clipped updates."""
    for rows in torch.randperm(len(batch[0])).tensor_split(len(batch[0]) // MINIBATCH + 1):
        seen, moves, advantages, returns, old_log_probs = (each[rows] for each in batch)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        now = choices(seen)
        ratio = (now.log_prob(moves) - old_log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        loss = (critic(seen)[:, 0] - returns) ** 2 - gain - ENTROPY * now.entropy()
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()


features, started = worlds.reset(seed=0), time.process_time()
for iteration in range(ITERATIONS):
    optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - iteration / ITERATIONS)
    features, batch = collect(features)
    learn(batch)
print(f"trained in {time.process_time() - started:.0f} CPU seconds")

school = {"n_fish": N_FISH, "n_focal": N_FISH, "episodes": 2000, "workers": 1}
learned = fishworld.evaluate(fishworld.policy(act, wrapper=Features, batched=True), **school)
infotaxis = fishworld.evaluate("infotaxis", **school)
print(f"mean search time: MAPPO {learned}, infotaxis {infotaxis}")
assert learned.mean < infotaxis.mean
