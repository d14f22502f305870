"""The table of what ten times the instances, or ten times the fish, cost in time and memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fishworld
from benchmarks import bursts
from benchmarks.rows import Row, compare
from benchmarks.timing import Burst, Timer, peak_bytes, scaled, timer

HEADER = ("Growth", "Times the time", "Times the memory")

_SIDES = {50: 25, 500: 79, 5000: 250}
"""For each number of fish, the side of a grid that gives them the same density."""


def rows() -> Iterator[Row]:
    for few, many in ((160, 1600), (1600, 16_000)):
        small = partial(bursts.early_vector, scaled(few))
        large = partial(bursts.early_vector, scaled(many))
        yield _row(f"{few:,} to {many:,} instances", small, large)
    for few, many in ((50, 500), (500, 5000)):
        for kind in ("focal", "random", "infotaxis"):
            small = partial(_school, few, kind)
            large = partial(_school, many, kind)
            yield _row(f"{few:,} to {many:,} fish at one density, {kind}", small, large)


def _row(what: str, small: Callable[[], Burst], large: Callable[[], Burst]) -> Row:
    time_ratio = compare(_runs_a_second(small()), _runs_a_second(large()), rounds=3).median
    memory_ratio = peak_bytes(large) / peak_bytes(small)
    return what, f"{time_ratio:.1f}", f"{memory_ratio:.1f}"


def _runs_a_second(burst: Burst) -> Timer:
    """A timer that counts each run as one, however much work it is."""

    def run() -> int:
        burst.run()
        return 1

    return timer(burst._replace(run=run))


def _school(n_fish: int, kind: str) -> Burst:
    """Eight instances whose fish are all focal, or else one focal fish among those of a script."""
    others: dict[str, Any] = {} if kind == "focal" else {"n_focal": 1, "others": kind}
    simulator = fishworld.Simulator(scaled(8), n_fish=n_fish, size=_SIDES[n_fish], **others)
    return bursts.first_steps(simulator, simulator.shape)
