"""Training from one checkpoint to the next.

A segment depends on nothing but its checkpoint. So a run that was resumed, or that lost a Ray
worker, ends with the same weights as one that was left alone.
"""

import contextlib
import gc
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from fishworld.training.checkpoint import Checkpoint, Point
from fishworld.training.job import Job
from fishworld.training.learner import Learner, check_device
from fishworld.training.settings import TrainingSettings

Scalars = list[tuple[str, float, int]]
"""(name, value, step), for TensorBoard."""


class Segment(NamedTuple):
    checkpoint: Checkpoint
    scalars: Scalars


def spent(training: TrainingSettings, steps: int, seconds: float) -> list[float]:
    """The share that is used of each budget: the steps if there is a number, then the time."""
    budgets = (steps, training.steps), (seconds / 60, training.minutes)
    return [used / budget for used, budget in budgets if budget is not None]


def first_checkpoint(job: Job) -> Checkpoint:
    """Untrained learners. Making them also finds what cannot work, and compiles the kernels."""
    with _torch_set_up(job.training):
        learners = job.learners(0)
        for learner in learners.values():
            env = learner.model.get_env()
            env.step(learner.act(env.reset()))
        return _checkpoint_of(learners, [])


def train_segment(job: Job, start: Checkpoint) -> Segment:
    training, steps = job.training, start.steps
    origin = time.monotonic() - start.seconds
    scalars: Scalars = []
    if start.seconds > len(start.curve):  # Segments of under a second cannot have filled much.
        gc.collect()  # The last one's learners refer to one another, and may hold gigabytes.
    with _torch_set_up(training):
        learners = job.learners(steps)
        for role, learner in learners.items():
            learner.restore(start.snapshots[role])
        shares = spent(training, steps, start.seconds)  # So even a slow start makes one update.
        while steps < start.steps + training.checkpoint_steps and max(shares) < 1:
            for role, learner in learners.items():
                n_steps, losses = learner.learn_batch(progress=shares[0])
                steps += n_steps
                scalars += [(f"{role}/{name}", value, steps) for name, value in losses.items()]
            shares = spent(training, steps, time.monotonic() - origin)
    end = _checkpoint_of(learners, start.curve.copy())
    result = job.validate(end.actors)
    seconds = time.monotonic() - origin
    end.curve.append(
        Point(steps, seconds, result.mean, result.stderr, result.episodes, result.truncated)
    )
    return Segment(end, [*scalars, ("validation/mean", result.mean, steps)])


def _checkpoint_of(learners: dict[str, Learner], curve: list[Point]) -> Checkpoint:
    return Checkpoint(
        snapshots={role: learner.snapshot() for role, learner in learners.items()},
        actors={role: learner.actor_weights() for role, learner in learners.items()},
        curve=curve,
    )


@contextlib.contextmanager
def _torch_set_up(training: TrainingSettings) -> Iterator[None]:
    check_device(training.device)
    distribution = torch.distributions.Distribution
    threads, validating = torch.get_num_threads(), distribution._validate_args
    torch.set_num_threads(training.threads)
    distribution.set_default_validate_args(False)  # A tenth of the time.
    # Stable-Baselines3 draws from the global generators, which are the caller's.
    numpy_state, device = np.random.get_state(), torch.device(training.device).type  # noqa: NPY002
    devices = range(0 if device == "cpu" else torch.get_device_module(device).device_count())
    try:
        with torch.random.fork_rng(devices, device_type=device):
            yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        torch.set_num_threads(threads)
        distribution.set_default_validate_args(validating)
