"""What ten times the work costs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym

import fishworld
from benchmarks import bursts
from benchmarks.timing import Burst, peak_bytes, rates_in_turn

HEADER = ("Growth", "Time", "Memory")


def rows() -> Iterator[tuple[str, ...]]:
    for small, large in ((160, 1600), (1600, 16_000)):
        label = f"{small:,} to {large:,} worlds"
        yield _row(label, partial(_worlds, small), partial(_worlds, large))
    for (few, side), (many, wide) in (((50, 25), (500, 79)), ((500, 79), (5000, 250))):
        label = f"{few:,} to {many:,} fish at one density"
        for kind in ("focal", "random", "infotaxis"):
            sizes = partial(_fish, few, side, kind), partial(_fish, many, wide, kind)
            yield _row(f"{label}, {kind}", *sizes)
    wide_rate, narrow_rate = rates_in_turn(_grid(250), _grid(25))
    yield (
        "a grid of 25 to one of 250, for each infotaxis move",
        f"{narrow_rate / wide_rate:.1f}",
        "",
    )
    few, many = (peak_bytes(partial(_evaluation, n)) for n in (100_000, 1_000_000))
    yield "each further episode of `evaluate`", "", f"{(many - few) / 900_000:.0f} bytes"


def _row(what: str, small: Callable[[], Burst], large: Callable[[], Burst]) -> Any:
    slow, fast = rates_in_turn(large(), small(), rounds=5)
    return what, f"{fast / slow:.1f}", f"{peak_bytes(large) / peak_bytes(small):.1f}"


def _worlds(n_worlds: int) -> Burst:
    return bursts.from_reset(gym.make_vec("Fishworld-v0", n_worlds), (n_worlds,))


def _fish(n_fish: int, side: int, kind: str) -> Burst:
    others: dict[str, Any] = {} if kind == "focal" else {"n_focal": 1, "others": kind}
    worlds = fishworld.Simulator(16, n_fish=n_fish, size=side, **others)
    return bursts.from_reset(worlds, worlds.shape)


def _grid(side: int) -> Burst:
    return bursts.evaluation("infotaxis", 10_000_000 // side**2, n_fish=1, size=side)


def _evaluation(episodes: int) -> Burst:
    return bursts.evaluation("sweep", episodes, n_fish=1)
