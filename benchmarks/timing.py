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
"""Of the steps and episodes in a burst."""
REHEARSAL = 1, 0, 0.01
"""Rounds, seconds and a scale that only show whether every row runs."""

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


def median_round(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    """Of what `in_turn` returns."""
    return pairs[len(pairs) // 2]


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


class Elsewhere:
    """A worker. Only what a module defines can be sent to it."""

    def __init__(self, worker: "subprocess.Popen[bytes]") -> None:
        self._worker = worker

    def __call__(self, make: Callable[..., Burst], *arguments: Any, **keywords: Any) -> Timer:
        """A timer of the burst that `make` makes there. It discards the last."""
        self.call(_keep_timer, partial(make, *arguments, **keywords))
        return partial(self.call, _kept_rate)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        pickle.dump((partial(function, *arguments), SECONDS, SCALE), self._worker.stdin)
        self._worker.stdin.flush()
        try:
            return pickle.load(self._worker.stdout)
        except EOFError:
            raise SystemExit(f"{self._worker.args[0]} stopped, with the error above") from None


_kept: list[Timer] = []


def _keep_timer(make: Callable[[], Burst]) -> None:
    _kept[:] = [timer(make())]


def _kept_rate() -> float:
    return _kept[0]()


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
        try:
            yield Elsewhere(worker)
        finally:
            worker.kill()  # PufferLib's trainer leaves a thread running.
