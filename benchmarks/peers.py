"""The yardsticks."""

from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks import bursts
from benchmarks.timing import Burst

_OBSERVATION = np.zeros(155, np.uint8)
_MOVES = gym.spaces.Discrete(4)


class DoNothing(gym.Env[Any, Any]):
    observation_space = gym.spaces.Box(0, 255, _OBSERVATION.shape, np.uint8)
    action_space = _MOVES

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return _OBSERVATION.copy(), {}

    def step(self, action: Any) -> Any:
        return _OBSERVATION.copy(), 0.0, False, False, {}


class DoNothingInParallel:
    """Ten agents that never leave, and all get the same array."""

    possible_agents = agents = tuple(f"agent_{number}" for number in range(10))

    def action_space(self, agent: str) -> Any:
        return _MOVES

    def reset(self, seed: int | None = None) -> None:
        pass

    def step(self, actions: Any) -> Any:
        return (
            {agent: _OBSERVATION for agent in self.agents},  # noqa: C420
            {agent: 0.0 for agent in self.agents},  # noqa: C420
            {agent: False for agent in self.agents},  # noqa: C420
            {agent: False for agent in self.agents},  # noqa: C420
            {agent: {} for agent in self.agents},
        )


def cartpole(n_worlds: int = 1024) -> Burst:
    return bursts.vector(gym.make_vec("CartPole-v1", n_worlds))


def do_nothing() -> Burst:
    return bursts.single(gym.make(gym.envs.registration.EnvSpec("DoNothing-v0", DoNothing)))


def do_nothing_in_parallel() -> Burst:
    return bursts.parallel(DoNothingInParallel())


def minigrid(**options: Any) -> Any:
    return gym.make("minigrid:MiniGrid-FourRooms-v0", **options)


def simple_spread() -> Any:
    from mpe2 import simple_spread_v4

    return simple_spread_v4.parallel_env(N=10)
