"""Training from one checkpoint to the next.

A segment depends on nothing but its checkpoint. So a run that was resumed, or that lost a Ray
worker, ends with the same weights as one that was left alone.
"""

import contextlib
import gc
import time
from collections.abc import Iterator
from typing import NamedTuple

import torch

from fishworld.evaluation.results import Result
from fishworld.training.checkpoint import Checkpoint, Logs, Point
from fishworld.training.job import N_CURVE_INTERVALS, Job, Learners
from fishworld.training.learner import Tensors, check_device, global_generators_borrowed
from fishworld.training.settings import TrainingSettings
from fishworld.training.warm_start import warm_start


class Segment(NamedTuple):
    checkpoint: Checkpoint
    logs: Logs


def spent(training: TrainingSettings, steps: int, seconds: float) -> list[float]:
    """The share that is used of each budget: the steps if there is a number, then the time."""
    budgets = (steps, training.steps), (seconds / 60, training.minutes)
    return [used / budget for used, budget in budgets if budget is not None]


def first_checkpoint(job: Job) -> Checkpoint:
    """New learners. Making and trying them also finds what cannot work, and compiles kernels."""
    with _set_up_for(job):
        return _new_learners(job)


def _new_learners(job: Job) -> Checkpoint:
    learners = job.learners(0)
    for role, learner in learners.items():
        if job.training.init:
            warm_start(job, role, learner)
        elif job.training.signalling:
            learner.begin_words()
    checkpoint = Checkpoint(_snapshots(learners), _actors(learners), curve=[])
    for learner in learners.values():
        learner.rehearse()
    return checkpoint


def train_segment(job: Job, start: Checkpoint) -> Segment:
    with _set_up_for(job):
        return _Segment(job, start).run()


class _Segment:
    """Learns until a checkpoint is due, and measures the learning curve on the way."""

    def __init__(self, job: Job, start: Checkpoint) -> None:
        self._job = job
        self._start = start
        self._steps = start.steps
        self._curve = list(start.curve)
        self._team_curves = {team: list(curve) for team, curve in start.team_curves.items()}
        self._logs: Logs = {}
        if not self._curve:
            self._add_point(job.validate(start.actors), seconds=0.0)
        self._origin = time.monotonic() - start.seconds

    def run(self) -> Segment:
        job, training = self._job, self._job.training
        shares = spent(training, self._steps, self._start.seconds)  # A slow start still updates.
        warming_up = shares[0] < training.warm_up
        learners = job.learners(self._steps, warming_up)
        for role, learner in learners.items():
            learner.restore(self._start.snapshots[role])

        is_over = False
        while not is_over:
            intervals_before = int(N_CURVE_INTERVALS * max(shares))
            self._learn(learners, progress=shares[0])
            shares = spent(training, self._steps, self._seconds())
            has_warmed_up = warming_up and shares[0] >= training.warm_up
            is_over = max(shares) >= 1 or has_warmed_up or self._checkpoint_is_due(learners)
            if has_warmed_up and training.signalling and max(shares) < 1:
                for learner in learners.values():
                    learner.begin_words()
            if is_over or int(N_CURVE_INTERVALS * max(shares)) > intervals_before:
                actors = _actors(learners)
                self._add_point(job.validate(actors), self._seconds())
        checkpoint = Checkpoint(_snapshots(learners), actors, self._curve, self._team_curves)
        return Segment(checkpoint, self._logs)

    def _seconds(self) -> float:
        return time.monotonic() - self._origin

    def _learn(self, learners: Learners, progress: float) -> None:
        """Let each learner learn from one batch."""
        batches = {role: learner.learn_batch(progress) for role, learner in learners.items()}
        self._steps += self._job.steps_in([n_steps for n_steps, _ in batches.values()])
        self._logs[self._steps] = {
            f"{role}/{name}": float(value)
            for role, (_, losses) in batches.items()
            for name, value in losses.items()
        }

    def _checkpoint_is_due(self, learners: Learners) -> bool:
        interval = self._job.training.checkpoint_steps
        is_time = self._steps // interval > self._start.steps // interval
        return is_time and all(map(self._job.has_met_whole_episodes, learners.values()))

    def _add_point(self, result: Result, seconds: float) -> None:
        def point(of: Result) -> Point:
            return Point(self._steps, seconds, of.mean, of.stderr, of.episodes, of.truncated)

        logs = self._logs.setdefault(self._steps, {})
        self._curve.append(point(result))
        logs["validation/mean"] = result.mean
        for team, its_result in result.groups.items():
            self._team_curves.setdefault(team, []).append(point(its_result))
            logs[f"validation/{team}"] = its_result.mean


def _snapshots(learners: Learners) -> dict[str, Tensors]:
    return {role: learner.snapshot() for role, learner in learners.items()}


def _actors(learners: Learners) -> dict[str, Tensors]:
    return {role: learner.actor_weights() for role, learner in learners.items()}


@contextlib.contextmanager
def _set_up_for(job: Job) -> Iterator[None]:
    """Set torch up for a job, and afterwards leave the process as it was."""
    training = job.training
    check_device(training.device)
    with contextlib.ExitStack() as stack:
        if job.uses_global_generators:
            stack.enter_context(global_generators_borrowed(training.device))
        if not training.is_ours:  # Checking their arguments takes a tenth of the time.
            distribution = torch.distributions.Distribution
            stack.callback(distribution.set_default_validate_args, distribution._validate_args)
            distribution.set_default_validate_args(False)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(training.threads)
        # Learners refer to one another, and may hold gigabytes. A search of all objects is slow.
        gc.freeze()
        stack.callback(gc.unfreeze)
        yield
        gc.collect()
