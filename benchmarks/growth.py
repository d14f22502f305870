"""What ten times the work costs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import fishworld
from benchmarks import bursts
from benchmarks.timing import Burst, peak_bytes, rates_in_turn

HEADER = ("Growth", "Limit", "Time", "Memory")
_FIRST_STEPS = 20


def rows() -> Iterator[tuple[str, ...]]:
    for small, large in ((160, 1600), (1600, 16_000)):
        label = f"{small:,} to {large:,} worlds"
        yield _row(label, 13, partial(_worlds, small), partial(_worlds, large))
    for (few, side), (many, wide) in (((50, 25), (500, 79)), ((500, 79), (5000, 250))):
        label = f"{few:,} to {many:,} fish at one density"
        for kind, focal in (("all focal", None), ("infotaxis", 1)):
            sizes = partial(_fish, few, side, focal), partial(_fish, many, wide, focal)
            yield _row(f"{label}, {kind}", 13, *sizes)
    wide_rate, narrow_rate = rates_in_turn(_grid(250), _grid(25))
    yield "a grid of 25 to 250, per infotaxis move", "1", f"{narrow_rate / wide_rate:.1f}", ""
    few, many = (peak_bytes(partial(_evaluation, n)) - 18 * n for n in (30_000, 300_000))
    yield "30,000 to 300,000 episodes, beyond the results", "1", "", f"{many / few:.1f}"


def _row(what: str, limit: int, small: Callable[[], Burst], large: Callable[[], Burst]) -> Any:
    slow, fast = rates_in_turn(large(), small(), rounds=5)
    return what, str(limit), f"{fast / slow:.1f}", f"{peak_bytes(large) / peak_bytes(small):.1f}"


def _worlds(n_worlds: int) -> Burst:
    return _from_reset(gym.make_vec("Fishworld-v0", n_worlds), (n_worlds,))


def _fish(n_fish: int, side: int, n_focal: int | None) -> Burst:
    worlds = fishworld.Simulator(16, n_fish=n_fish, n_focal=n_focal or n_fish, size=side)
    return _from_reset(worlds, worlds.shape)


def _from_reset(env: Any, shape: tuple[int, ...]) -> Burst:
    """The first steps of an episode, while nearly every fish still searches."""
    actions = np.random.default_rng(0).integers(0, 4, (_FIRST_STEPS, *shape), np.int8)

    def burst() -> int:
        env.reset()
        for batch in actions:
            env.step(batch)
        return 1

    return burst


def _grid(side: int) -> Burst:
    return bursts.evaluation("infotaxis", 10_000_000 // side**2, n_fish=1, size=side)


def _evaluation(episodes: int) -> Burst:
    return bursts.evaluation("sweep", episodes, n_fish=1)
