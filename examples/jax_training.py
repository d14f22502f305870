"""Train foragers in JAX with REINFORCE, then score them with `evaluate`.

pip install ".[jax]"
python examples/jax_training.py
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers

import fishworld

POND = {"env": "FishworldForage-v0", "size": 13, "n_fish": 4, "n_focal": 4, "max_steps": 50}
N_EPISODES = 64
N_UPDATES = 200
GAMMA = 0.9

env = fishworld.jax.make(**POND)
start_adam, apply_adam, weights_in = optimizers.adam(0.05)


def play_episode(weights, key):
    """All fish share a linear policy. The results begin [step, fish]."""

    def step(carry, key):
        state, observations = carry
        actions = jax.random.categorical(key, observations @ weights)
        state, timestep = env.step(state, actions)
        return (state, timestep.observations), (observations, actions, timestep.rewards)

    reset_key, action_key = jax.random.split(key)
    state, timestep = env.reset(reset_key)
    action_keys = jax.random.split(action_key, POND["max_steps"])
    _, trajectory = jax.lax.scan(step, (state, timestep.observations), action_keys)
    return trajectory


def discounted_returns(rewards):
    def add_reward(later_return, reward):
        this_return = reward + GAMMA * later_return
        return this_return, this_return

    _, returns = jax.lax.scan(add_reward, jnp.zeros_like(rewards[0]), rewards, reverse=True)
    return returns


def loss(weights, observations, actions, advantages):
    log_probabilities = jax.nn.log_softmax(observations @ weights)
    of_actions = jnp.take_along_axis(log_probabilities, actions[..., None], axis=-1)[..., 0]
    return -(of_actions * advantages).mean()


@jax.jit
def update(number, adam, key):
    weights = weights_in(adam)
    keys = jax.random.split(key, N_EPISODES)
    observations, actions, rewards = jax.vmap(play_episode, (None, 0))(weights, keys)
    returns = jax.vmap(discounted_returns)(rewards)
    advantages = returns - returns.mean(axis=0)
    gradient = jax.grad(loss)(weights, observations, actions, advantages)
    return apply_adam(number, gradient, adam)


class LinearPolicy(fishworld.Policy):
    """The trained weights in NumPy, so that `evaluate`'s workers need no JAX."""

    def __init__(self, weights):
        self.weights = np.array(weights)

    def start(self, settings, n_rows, seed):
        generator = np.random.default_rng(seed)

        def act(batch):
            logits = batch.observations @ self.weights
            return (logits + generator.gumbel(size=logits.shape)).argmax(axis=-1)

        return act


if __name__ == "__main__":
    adam = start_adam(jnp.zeros((*env.observation_space.shape, env.action_space.n)))
    for number, key in enumerate(jax.random.split(jax.random.key(0), N_UPDATES)):
        adam = update(number, adam, key)

    policies = {
        "random": "random",
        "trained": LinearPolicy(weights_in(adam)),
        "producer": "producer",
    }
    results = {name: fishworld.evaluate(each, **POND, workers=1) for name, each in policies.items()}
    for name, result in results.items():
        print(f"{name}: {result}")
    assert results["trained"].mean > 1.5 * results["random"].mean
