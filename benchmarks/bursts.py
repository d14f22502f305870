"""Work that needs no recorded actions: the first steps of episodes, evaluations and payoffs."""

import inspect
import itertools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

import fishworld
from benchmarks.timing import Burst, scaled

FORAGE = "FishworldForage-v0"
PAYOFF_EPISODES = inspect.signature(fishworld.payoffs).parameters["episodes"].default
_FIRST_STEPS = 20


def first_steps(env: Any, shape: tuple[int, ...]) -> Burst:
    """A reset and a few random steps, while nearly every fish searches. Counts instances' steps."""
    moves = np.random.default_rng(0).integers(0, 4, (scaled(_FIRST_STEPS), *shape), np.int8)

    def run() -> int:
        env.reset()
        for actions in moves:
            env.step(actions)
        return len(moves) * shape[0]

    return Burst(run)


def early_vector(n_instances: int) -> Burst:
    return first_steps(gym.make_vec("Fishworld-v0", n_instances), (n_instances,))


def evaluation(policy: Any, episodes: int, workers: int = 1, **settings: Any) -> Burst:
    """`evaluate` in a search, on new episodes each time. Counts the focal fish's moves."""
    seeds = itertools.count()

    def run() -> int:
        result = fishworld.evaluate(
            policy, episodes=scaled(episodes), seed=next(seeds), workers=workers, **settings
        )
        return int(result.search_times.sum())

    return Burst(run)


def mixture(members: Sequence[str], episodes: int) -> Burst:
    """Ten focal fish, each of which follows one of the members, drawn with equal probability."""
    return evaluation(fishworld.Mixture(dict.fromkeys(members, 1)), episodes, n_focal=10)


def each_alone(members: Sequence[str], episodes: int) -> Burst:
    """The same work without a `Mixture`: each member moves all ten fish in some episodes."""
    parts = [evaluation(member, episodes // len(members), n_focal=10) for member in members]
    return Burst(lambda: sum(part.run() for part in parts))


def equilibria(episodes: int, **settings: Any) -> Burst:
    """Finding the equilibria of producers and scroungers. Counts the moves that this plays."""
    episodes = max(scaled(episodes), 2)
    moves_per_episode = settings["n_fish"] * settings["max_steps"]

    def run() -> int:
        table = fishworld.payoffs(
            ["producer", "scrounger"], env=FORAGE, episodes=episodes, workers=1, **settings
        )
        table.equilibria()
        return table.n_worlds * moves_per_episode

    return Burst(run)


def foraging(episodes: int, **settings: Any) -> Burst:
    """`evaluate` of five producers among five scroungers. Counts the moves of all."""
    episodes = scaled(episodes)
    moves_per_episode = settings["n_fish"] * settings["max_steps"]
    school = {"n_focal": 5, "others": "scrounger", **settings}

    def run() -> int:
        fishworld.evaluate("producer", env=FORAGE, episodes=episodes, workers=1, **school)
        return episodes * moves_per_episode

    return Burst(run)
