"""Whole calls of `fishworld.train`. Setting up, validation and checkpoints are all timed too."""

import tempfile
import time
from functools import partial
from typing import Any, NamedTuple

import fishworld
from benchmarks import timing
from benchmarks.timing import Burst, scaled

_RECURRENT_STEPS = 2_000_000
_EPISODES = 50_000


class DefaultRun(NamedTuple):
    seconds: float
    """Of CPU time."""
    search_time: float
    """The trained fish's mean, over fresh episodes."""


def _count_frames(**settings: Any) -> int:
    """Train in a folder that is thrown away, and return how many frames were learned from."""
    points = []
    with tempfile.TemporaryDirectory() as folder:
        fishworld.train(folder, callback=lambda _, point: points.append(point), **settings)
    return points[-1].steps


def run(steps: int, **settings: Any) -> Burst:
    """A run in `Fishworld-v0`. Counts frames."""
    train = partial(_count_frames, **settings)
    return Burst(partial(train, steps=scaled(steps)), warm_up=partial(train, steps=1))


def recurrent_run(threads: int = 1) -> Burst:
    """The same with the recurrent learner, as wide and as precise as PufferLib's."""
    network = {"algorithm": "ippo", "hidden": 128, "precision": "float32"}
    return run(_RECURRENT_STEPS, threads=threads, **network)


def default_run(seed: int) -> DefaultRun:
    """`fishworld.train` with all its defaults, once its kernels are compiled."""
    budget = {"steps": 1} if timing.SCALE < 1 else {}
    _count_frames(steps=1)
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        [trained] = fishworld.train(folder, seed=seed, **budget)
        seconds = time.process_time() - start
        result = fishworld.evaluate(trained, episodes=scaled(_EPISODES), workers=1)
    return DefaultRun(seconds, result.mean)
