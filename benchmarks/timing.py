"""How work is timed. Two things take turns, so that the machine's noise falls on both alike."""

import math
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
ROUNDS = 7
"""The most turns that each side takes."""
SECONDS = 0.1
"""The least length of a turn."""
SCALE = 1.0
"""A factor on the steps and episodes in every burst."""
REHEARSAL = 1, 0, 0.01
"""Rounds, seconds and a scale that only show whether every row runs."""

Timer = Callable[[], float]
"""Works for one turn, and returns the work done in a second."""


class Burst(NamedTuple):
    """A piece of work that can be repeated."""

    run: Callable[[], float]
    """Does the work, and returns how much it was: so many moves, frames or episodes."""
    rewind: Callable[[], object] = lambda: None
    """Comes before each run, and is not timed."""
    warm_up: Callable[[], object] | None = None
    """Compiles what `run` needs. By default, one untimed run does that."""


def scaled(count: int) -> int:
    return math.ceil(count * SCALE)


def timer(burst: Burst, clock: Callable[[], float] = time.process_time) -> Timer:
    """Warm a burst up, and return a function that times it. The usual clock counts CPU time."""

    def rate(least_seconds: float) -> float:
        work = seconds = 0.0
        while seconds <= least_seconds:
            burst.rewind()
            start = clock()
            work += burst.run()
            seconds += clock() - start
        return work / seconds

    if burst.warm_up is None:
        rate(0)
    else:
        burst.warm_up()
    return partial(rate, SECONDS)


def in_turn(ours: Timer, theirs: Timer, rounds: int | None = None) -> list[tuple[float, float]]:
    """The two rates in each round, sorted by their ratio."""
    n_rounds = min(rounds or ROUNDS, ROUNDS)
    pairs = [(ours(), theirs()) for _ in range(n_rounds)]
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])


def median_round(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    """The middle one of the rounds that `in_turn` returns."""
    return pairs[len(pairs) // 2]


def peak_bytes(make: Callable[[], Burst]) -> int:
    """The most memory held while a burst is made and run.

    Kernels allocate nothing, so Python sees all of it.
    """
    tracemalloc.start()
    try:
        burst = make()
        burst.rewind()
        burst.run()
        _, peak = tracemalloc.get_traced_memory()
        return peak
    finally:
        tracemalloc.stop()
