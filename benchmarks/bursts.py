"""Work that needs no recording: the first steps of episodes, evaluations and analyses."""

import itertools
import warnings
from typing import Any

import gymnasium as gym
import numpy as np

import fishworld
from benchmarks.timing import Burst, scaled

_FIRST_STEPS = 20
_LEAST_ANALYSED = 32
FORAGE = "FishworldForage-v0"


def first_steps(env: Any, shape: tuple[int, ...]) -> Burst:
    """A reset and a few random steps, while nearly every fish searches. Counts world steps."""
    moves = np.random.default_rng(0).integers(0, 4, (scaled(_FIRST_STEPS), *shape), np.int8)

    def run() -> int:
        env.reset()
        for actions in moves:
            env.step(actions)
        return len(moves) * shape[0]

    return Burst(run)


def early_vector(n_worlds: int) -> Burst:
    return first_steps(gym.make_vec("Fishworld-v0", n_worlds), (n_worlds,))


def evaluation(policy: Any, episodes: int, workers: int = 1, **settings: Any) -> Burst:
    """Counts the focal fish's moves in a search world."""
    seeds = itertools.count()

    def run() -> int:
        result = fishworld.evaluate(
            policy, episodes=scaled(episodes), seed=next(seeds), workers=workers, **settings
        )
        return int(result.search_times.sum())

    return Burst(run)


def analysis(policy: str, episodes: int, **settings: Any) -> Burst:
    """Counts episodes."""
    episodes = max(scaled(episodes), _LEAST_ANALYSED)

    def run() -> int:
        with warnings.catch_warnings(action="ignore"):  # That the samples are small.
            fishworld.analyse(policy, episodes=episodes, workers=1, **settings)
        return episodes

    return Burst(run)


def equilibria(episodes: int, **settings: Any) -> Burst:
    """Of producers and scroungers. Counts the moves in all the worlds that the search plays."""
    policies, episodes = ["producer", "scrounger"], max(scaled(episodes), 2)

    def run() -> int:
        table = fishworld.payoffs(policies, env=FORAGE, episodes=episodes, workers=1, **settings)
        table.equilibria()
        return table.n_worlds * settings["n_fish"] * settings["max_steps"]

    return Burst(run)


def foraging(episodes: int, **settings: Any) -> Burst:
    """Five producers among five scroungers. Counts the moves of all."""
    episodes, school = scaled(episodes), {"n_focal": 5, "others": "scrounger", **settings}

    def run() -> int:
        fishworld.evaluate("producer", env=FORAGE, episodes=episodes, workers=1, **school)
        return episodes * settings["n_fish"] * settings["max_steps"]

    return Burst(run)
