"""Rates and memory. A burst is a function that does some work, and returns how much."""

import statistics
import time
import tracemalloc
from collections.abc import Callable

Burst = Callable[[], int]


def rate(burst: Burst, seconds: float = 0.2) -> float:
    """Work per CPU second."""
    work, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < seconds or not work:
        work += burst()
    return work / elapsed


def steady_rate(burst: Burst) -> float:
    burst()  # Compiles.
    return statistics.median(rate(burst, 0.1) for _ in range(3))


def rates_in_turn(ours: Burst, theirs: Burst, rounds: int = 7) -> tuple[float, float]:
    """The median round of each in turn, so that a busy machine slows both alike."""
    for burst in (ours, theirs):
        burst()
        rate(burst, 0.5)  # Until episodes no longer run in step.
    pairs = sorted(((rate(ours), rate(theirs)) for _ in range(rounds)), key=lambda p: p[0] / p[1])
    return pairs[rounds // 2]


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_bytes(make: Callable[[], Burst]) -> int:
    """Of making and running a burst. Kernels allocate nothing, so Python sees it all."""
    tracemalloc.start()
    try:
        make()()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
