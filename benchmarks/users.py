"""What a user might bring: an environment, and a policy in each form that Fishworld takes.

The policy mows the grid in stripes. It costs next to nothing, so the time is Fishworld's own.
"""

from typing import Any

import gymnasium as gym
import numpy as np

import fishworld
from benchmarks.timing import ROOT, Burst, scaled
from fishworld import registry

EAST, SOUTH = 1, 2
_LAP = [EAST] * 20 + [SOUTH] * 5
"""Five of these sweep the default grid, from any start."""
_STEPS = 200


def own_world() -> str:
    """Register the example environment with walls, and return its id."""
    return registry.lookup(f"{ROOT}/examples/own_world.py:FishworldWalls-v0").id


class Mower:
    """The policy as a function of one observation."""

    n_calls = 0

    def __call__(self, observation: Any) -> Any:
        self.n_calls += 1
        return _LAP[self.n_calls % len(_LAP)]


class Mowers(Mower):
    """The policy as a function of a batch of observations, and of nothing else."""

    def __call__(self, observations: Any) -> Any:
        n_rows, _ = observations.shape
        return np.full(n_rows, super().__call__(observations))


class CountedMowers(fishworld.Policy):
    """The policy as a `fishworld.Policy`. It is told which rows are active, and counts those."""

    n_moves = 0

    def start(self, settings: Any, n_rows: int, seed: int) -> Any:
        mowers = Mowers()

        def act(batch: fishworld.Batch) -> Any:
            self.n_moves += np.count_nonzero(batch.active)
            return mowers(batch.observations)

        return act


def _mow(env: Any, shape: tuple[int, ...], n_moves: int) -> Burst:
    lap = [np.full(shape, move) for move in _LAP]

    def run() -> int:
        for step in range(1, scaled(_STEPS) + 1):
            env.step(lap[step % len(lap)])
        return n_moves

    return Burst(run, lambda: env.reset(seed=0))


def among(others: Any, n_instances: int) -> Burst:
    """One mower among nine `others` that mow too. Counts the moves of all, from an untimed run."""
    counted = CountedMowers()
    rehearsal = fishworld.Simulator(n_instances, autoreset=True, n_focal=1, others=counted)
    rehearsal.reset(seed=0)
    for step in range(1, scaled(_STEPS) + 1):
        counted.n_moves += np.count_nonzero(rehearsal.searching)
        rehearsal.step(np.full(rehearsal.shape, _LAP[step % len(_LAP)]))
    env = gym.make_vec("Fishworld-v0", n_instances, others=others)
    return _mow(env, (n_instances,), counted.n_moves)
