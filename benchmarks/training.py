"""Training: the rate at which a learner gets through frames, and whole calls of `train`."""

import tempfile
import time
from functools import partial
from typing import Any, NamedTuple

import torch

import fishworld
from benchmarks import timing
from benchmarks.timing import Burst, scaled
from fishworld.registry import DEFAULT_ID, settings_for
from fishworld.training.assignment import job_for
from fishworld.training.settings import TrainingSettings

RECURRENT = {"algorithm": "ippo", "hidden": 128, "precision": "float32"}
"""The settings of a learner that is as wide and as precise as PufferLib's recurrent one."""

_WARMING_STEPS = 300_000
"""Untrained fish search for long, which makes their episodes unlike those of a whole run."""
_EPISODES = 50_000


class DefaultRun(NamedTuple):
    seconds: float
    """Of CPU time."""
    search_time: float
    """The trained fish's mean, over fresh episodes."""


def batches(**settings: Any) -> Burst:
    """One rollout and update in `Fishworld-v0`, as `snake.training` has for PufferLib.

    Counts frames. There is no validation, and no checkpoint.
    """
    training = TrainingSettings(**settings)
    torch.distributions.Distribution.set_default_validate_args(False)  # As `train` does.
    use_its_threads = partial(torch.set_num_threads, training.threads)
    use_its_threads()
    learner = job_for(settings_for(DEFAULT_ID), training).learners(0)["fish"]

    def run() -> int:
        n_frames, _ = learner.learn_batch(progress=0.0)
        return n_frames

    def warm_up() -> None:
        n_frames = 0
        while n_frames < scaled(_WARMING_STEPS):
            n_frames += run()

    return Burst(run, use_its_threads, warm_up)


def whole_run(steps: int, **settings: Any) -> Burst:
    """A call of `train`, with its setting up, validation and checkpoints. Counts frames."""
    train = partial(_count_frames, **settings)
    return Burst(partial(train, steps=scaled(steps)), warm_up=partial(train, steps=1))


def _count_frames(**settings: Any) -> int:
    """Train in a folder that is thrown away, and return how many frames were learned from."""
    points = []
    with tempfile.TemporaryDirectory() as folder:
        fishworld.train(folder, callback=lambda _, point: points.append(point), **settings)
    return points[-1].steps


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
