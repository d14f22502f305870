"""Other suites, and the most that the Gymnasium and PettingZoo interfaces allow."""

from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.timing import Burst, scaled

_OBSERVATION = np.zeros(155, np.uint8)
_MOVES = gym.spaces.Discrete(4)


class DoNothing(gym.Env[Any, Any]):
    """Our spaces, and no work but a fresh observation."""

    observation_space = gym.spaces.Box(0, 255, _OBSERVATION.shape, np.uint8)
    action_space = _MOVES

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return _OBSERVATION.copy(), {}

    def step(self, action: Any) -> Any:
        return _OBSERVATION.copy(), 0.0, False, False, {}


class DoNothingInParallel:
    """Ten agents that never leave, and all get the same array."""

    agents = tuple(f"agent_{number}" for number in range(10))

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


def _single(env: Any) -> Burst:
    """Random steps in a Gymnasium environment."""
    moves = np.random.default_rng(0).integers(env.action_space.n, size=scaled(1000)).tolist()

    def run() -> int:
        for action in moves:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(moves)

    return Burst(run, lambda: env.reset(seed=0))


def _parallel(env: Any) -> Burst:
    """25 random steps, one of MPE2's episodes, in a PettingZoo environment. Counts agent steps."""
    env.reset(seed=0)
    steps = [
        {agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(scaled(25))
    ]

    def run() -> int:
        env.reset()
        for actions in steps:
            env.step(actions)
        return len(steps) * len(steps[0])

    return Burst(run)


def do_nothing() -> Burst:
    return _single(gym.make(gym.envs.registration.EnvSpec("DoNothing-v0", DoNothing)))


def do_nothing_in_parallel() -> Burst:
    return _parallel(DoNothingInParallel())


def minigrid() -> Burst:
    return _single(gym.make("minigrid:MiniGrid-FourRooms-v0"))


def simple_spread() -> Burst:
    from mpe2 import simple_spread_v4

    return _parallel(simple_spread_v4.parallel_env(N=10))


def speaker_listener() -> Burst:
    from mpe2 import simple_speaker_listener_v4

    return _parallel(simple_speaker_listener_v4.parallel_env())
