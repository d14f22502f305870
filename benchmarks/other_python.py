"""Timing work in another Python, for the peers whose requirements clash with Fishworld's.

The two processes pass pickles through pipes: a function goes one way, and its result comes back.
`worker.py` is the other end. It sleeps between requests, so it takes no time from our turns.
"""

import contextlib
import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import timing
from benchmarks.timing import Burst, Timer

_timers: list[Timer] = []
"""In the worker, the timers that it has been asked to make."""


class OtherPython:
    """A running worker. Only functions that a module defines can be sent to it."""

    def __init__(self, worker: "subprocess.Popen[bytes]") -> None:
        self._worker = worker

    def timer(self, make: Callable[..., Burst], *arguments: Any, **keywords: Any) -> Timer:
        """A timer of the burst that `make` makes in the worker."""
        number = self._call(partial(_add_timer, partial(make, *arguments, **keywords)))
        return partial(self._call, partial(_take_turn, number))

    def _call(self, function: Callable[[], Any]) -> Any:
        pickle.dump((function, timing.SECONDS, timing.SCALE), self._worker.stdin)
        self._worker.stdin.flush()
        try:
            return pickle.load(self._worker.stdout)
        except EOFError:
            raise SystemExit(f"{self._worker.args[0]} stopped, with the error above") from None


def _add_timer(make: Callable[[], Burst]) -> int:
    _timers.append(timing.timer(make()))
    return len(_timers) - 1


def _take_turn(number: int) -> float:
    return _timers[number]()


@contextlib.contextmanager
def other_python(python: Path) -> Iterator[OtherPython]:
    """Start a worker that imports `benchmarks` and `fishworld` from this checkout."""
    with (
        tempfile.TemporaryDirectory() as scratch,  # PufferLib writes where it is run.
        subprocess.Popen(
            [python.absolute(), "-m", "benchmarks.worker"],
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": str(timing.ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as worker,
    ):
        try:
            yield OtherPython(worker)
        finally:
            worker.kill()  # PufferLib's trainer leaves a thread running.
