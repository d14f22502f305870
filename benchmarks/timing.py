"""Rates of two things in turn, in this process or another."""

import contextlib
import math
import os
import pickle
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
ROUNDS = 7
SECONDS = 0.1
SCALE = 1.0
"""Of the steps and episodes in a burst. The tests shrink it."""

Timer = Callable[[], float]
"""Works for a moment, and returns the work done in a second."""


class Burst(NamedTuple):
    run: Callable[[], float]
    """Does some work, and returns how much."""
    rewind: Callable[[], object] = lambda: None
    """Comes before each run, and is not timed."""


def scaled(count: int) -> int:
    return math.ceil(count * SCALE)


def timer(burst: Burst, clock: Callable[[], float] = time.process_time) -> Timer:
    def rate(least_seconds: float) -> float:
        work = seconds = 0.0
        while seconds <= least_seconds:
            burst.rewind()
            start = clock()
            work += burst.run()
            seconds += clock() - start
        return work / seconds

    rate(0)  # Compiles.
    return partial(rate, SECONDS)


def in_turn(ours: Timer, theirs: Timer, rounds: int | None = None) -> list[tuple[float, float]]:
    """Their rates in each round, by rising ratio. Taking turns spreads any noise over both."""
    pairs = [(ours(), theirs()) for _ in range(min(rounds or ROUNDS, ROUNDS))]
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])


def peak_bytes(make: Callable[[], Burst]) -> int:
    """Of making and running a burst. Kernels allocate nothing, so Python sees it all."""
    tracemalloc.start()
    try:
        burst = make()
        burst.rewind()
        burst.run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


Elsewhere = Callable[..., Timer]
"""Takes a function that makes a burst, and its arguments. Timing one discards the last."""


@contextlib.contextmanager
def elsewhere(python: Path, checkout: Path = ROOT) -> Iterator[Elsewhere]:
    """Another Python, with the `fishworld` of `checkout`, that sleeps until it is asked."""
    command = [python.absolute(), "-m", "benchmarks.worker", checkout.absolute()]
    with (
        tempfile.TemporaryDirectory() as scratch,  # PufferLib writes where it is run.
        subprocess.Popen(
            command,
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as worker,
    ):

        def ask(request: Any) -> Any:
            pickle.dump(request, worker.stdin)
            worker.stdin.flush()
            try:
                return pickle.load(worker.stdout)
            except EOFError:
                raise SystemExit(f"{python} stopped, with the error above") from None

        def start(make: Callable[..., Burst], *arguments: Any, **keywords: Any) -> Timer:
            ask((partial(make, *arguments, **keywords), SECONDS, SCALE))
            return partial(ask, None)

        try:
            yield start
        finally:
            worker.kill()  # PufferLib's trainer leaves a thread running.
