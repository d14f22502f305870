"""What ten times the work costs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fishworld
from benchmarks import bursts
from benchmarks.timing import Burst, in_turn, peak_bytes, scaled, timer

HEADER = ("Growth", "Times the time", "Times the memory")


def rows() -> Iterator[tuple[str, ...]]:
    for small, large in ((160, 1600), (1600, 16_000)):
        sizes = (partial(bursts.early_vector, scaled(n)) for n in (small, large))
        yield _row(f"{small:,} to {large:,} worlds", *sizes)
    for (few, side), (many, wide) in (((50, 25), (500, 79)), ((500, 79), (5000, 250))):
        for kind in ("focal", "random", "infotaxis"):
            sizes = partial(_fish, few, side, kind), partial(_fish, many, wide, kind)
            yield _row(f"{few:,} to {many:,} fish at one density, {kind}", *sizes)


def _row(what: str, small: Callable[[], Burst], large: Callable[[], Burst]) -> tuple[str, ...]:
    pairs = in_turn(*(timer(_as_one(make())) for make in (small, large)), rounds=3)
    fast, slow = pairs[len(pairs) // 2]
    return what, f"{fast / slow:.1f}", f"{peak_bytes(large) / peak_bytes(small):.1f}"


def _as_one(burst: Burst) -> Burst:
    return burst._replace(run=lambda: bool(burst.run()))


def _fish(n_fish: int, side: int, kind: str) -> Burst:
    others: dict[str, Any] = {} if kind == "focal" else {"n_focal": 1, "others": kind}
    worlds = fishworld.Simulator(scaled(8), n_fish=n_fish, size=side, **others)
    return bursts.first_steps(worlds, worlds.shape)
