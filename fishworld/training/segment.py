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

from fishworld.evaluation.results import Result
from fishworld.training.checkpoint import Checkpoint, Point
from fishworld.training.job import Job
from fishworld.training.learner import Learner, check_device
from fishworld.training.settings import TrainingSettings
from fishworld.training.warm_start import warm_start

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
    """New learners. Making them also finds what cannot work, and compiles the kernels."""
    with _torch_set_up(job.training), _garbage_collected():
        return _begin(job)


def _begin(job: Job) -> Checkpoint:
    learners = job.learners(0)
    for role, learner in learners.items() if job.training.init else ():
        warm_start(job, role, learner)
    for learner in learners.values():
        env = learner.model.get_env()
        env.step(learner.act(env.reset()))
    return _checkpoint_of(learners)


def train_segment(job: Job, start: Checkpoint) -> Segment:
    origin = time.monotonic() - start.seconds
    with _torch_set_up(job.training), _garbage_collected():
        end, steps, scalars = _learn(job, start, origin)
    result = job.validate(end.actors)
    seconds = time.monotonic() - origin

    def point(result: Result) -> Point:
        return Point(steps, seconds, result.mean, result.stderr, result.episodes, result.truncated)

    end.curve.extend([*start.curve, point(result)])
    scalars.append(("validation/mean", result.mean, steps))
    for team, its_result in result.groups.items():
        end.team_curves[team] = [*start.team_curves.get(team, []), point(its_result)]
        scalars.append((f"validation/{team}", its_result.mean, steps))
    return Segment(end, scalars)


def _learn(job: Job, start: Checkpoint, origin: float) -> tuple[Checkpoint, int, Scalars]:
    training, steps, learners = job.training, start.steps, job.learners(start.steps)
    scalars: Scalars = []
    for role, learner in learners.items():
        learner.restore(start.snapshots[role])
    shares = spent(training, steps, start.seconds)  # So even a slow start makes one update.
    while max(shares) < 1 and not (
        steps >= start.steps + training.checkpoint_steps
        and all(map(job.has_met_whole_episodes, learners.values()))
    ):
        batches = {role: each.learn_batch(progress=shares[0]) for role, each in learners.items()}
        steps += job.steps_in([n_steps for n_steps, _ in batches.values()])
        for role, (_, losses) in batches.items():
            scalars += [(f"{role}/{name}", value, steps) for name, value in losses.items()]
        shares = spent(training, steps, time.monotonic() - origin)
    return _checkpoint_of(learners), steps, scalars


def _checkpoint_of(learners: dict[str, Learner]) -> Checkpoint:
    return Checkpoint(
        snapshots={role: learner.snapshot() for role, learner in learners.items()},
        actors={role: learner.actor_weights() for role, learner in learners.items()},
        curve=[],
    )


@contextlib.contextmanager
def _garbage_collected() -> Iterator[None]:
    """Learners refer to one another, and may hold gigabytes. A search of all objects is slow."""
    gc.freeze()
    try:
        yield
        gc.collect()
    finally:
        gc.unfreeze()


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
