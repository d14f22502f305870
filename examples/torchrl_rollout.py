"""Rollouts of a school through TorchRL's PettingZoo wrapper."""

import torch
from torchrl.envs import PettingZooWrapper, check_env_specs

import fishworld

MAX_STEPS = 60

# Fish finish at different times: an episode goes on until the last has, and `mask` says who acts.
env = PettingZooWrapper(
    fishworld.parallel_env(size=11, n_fish=4, max_steps=MAX_STEPS),
    use_mask=True,
    done_on_any=False,
    categorical_actions=True,
    seed=0,
)
check_env_specs(env)

torch.manual_seed(0)
for episode in range(5):
    rollout = env.rollout(MAX_STEPS + 1)  # Random actions, up to the episode's end.
    after = rollout["next", "fish"]  # [step, fish]
    returns = after["reward"].sum(0).ravel()
    search_times = after["info", "search_time"].amax(0).ravel()
    print(f"episode {episode}: returns {returns.tolist()}")

    assert rollout["next", "done"][-1]
    assert (returns == -search_times).all()
    # A fish that begins in sight of the food acts once, but does not move.
    assert (rollout["fish", "mask"].sum(0) == search_times.clamp(min=1)).all()
