"""Driving run folders to their end, and keeping each segment as it arrives."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from pathlib import Path
from typing import Any

from torch.utils.tensorboard.writer import SummaryWriter

from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError, team_folders
from fishworld.baselines.learned.stored_settings import absolute, copy_into
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.progress import progress_bar
from fishworld.policies.mixture import Mixture
from fishworld.settings import each_policy
from fishworld.training.assignment import job_in
from fishworld.training.checkpoint import Checkpoint, LoggedPoint, Logs, Point
from fishworld.training.curve import combined, draw_curve, write_curve
from fishworld.training.job import Job
from fishworld.training.network import Network
from fishworld.training.report import discard_report
from fishworld.training.segment import Segment, spent, train_segment

KEPT = "checkpoints"
Callback = Callable[[Path, LoggedPoint], object]


@dataclasses.dataclass
class Run:
    """A run in progress: its folder, its job, and its latest checkpoint."""

    folder: RunFolder
    job: Job
    checkpoint: Checkpoint

    @classmethod
    def read(cls, folder: RunFolder, network: type[Network] | None = None) -> "Run":
        checkpoint = Checkpoint.read(folder)
        job = job_in(folder, network)
        if checkpoint.curve:  # A curve keeps its sample, which older formats did not record.
            job = job.replace(validation_episodes=checkpoint.curve[-1].episodes)
        if checkpoint.snapshots.keys() != set(job.roles):
            raise RunFolderError(f"{folder.path} holds the checkpoint of another run")
        return cls(folder, job, checkpoint)

    @property
    def progress(self) -> float:
        shares = spent(self.job.training, self.checkpoint.steps, self.checkpoint.seconds)
        return min(max(shares), 1)

    @property
    def curves(self) -> dict[str, list[Point]]:
        return self.checkpoint.team_curves or {"learner": self.checkpoint.curve}

    @property
    def policies(self) -> list[Path]:
        """The run folders that users play."""
        teams = team_folders(len(self.job.training.teams or ()))
        return [self.folder.path / team for team in teams] or [self.folder.path]

    def describe(self) -> None:
        """Write `run.json`. From now on the run plays among its own copies of other runs."""
        copied = partial(_copied_into, self.folder.path)
        job = self.job = self.job.with_policies(copied)
        self.folder = job.folder_for(self.folder, self.folder.path, job.settings)
        self.job.publish(self.folder, self.checkpoint.actors)
        self.folder.describe()

    def keep(self, checkpoint: Checkpoint) -> None:
        """Write a checkpoint, with the policies and curves that come from it."""
        if checkpoint is not self.checkpoint:
            discard_report(self.folder.path)
        self.checkpoint = checkpoint
        for write in (self._write_weights, self._write_curves):
            try:
                write()
            except PermissionError as error:  # On Windows, while another program has a file open.
                if self.progress >= 1 and write == self._write_weights:  # The last chance.
                    raise
                message = f"{error.filename2 or self.folder.path} is out of date: {error.strerror}"
                warnings.warn(message, stacklevel=1)

    def _write_weights(self) -> None:
        job, checkpoint = self.job, self.checkpoint
        checkpoint.write(self.folder)
        if job.training.keep_checkpoints:
            path = self.folder.path / KEPT / f"step-{checkpoint.steps:012}"
            kept = job.folder_for(self.folder, path, job.settings)
            path.mkdir(parents=True, exist_ok=True)
            job.publish(kept, checkpoint.actors)
            kept.describe()
        job.publish(self.folder, checkpoint.actors)

    def _write_curves(self) -> None:
        path, checkpoint = self.folder.path, self.checkpoint
        write_curve(path, checkpoint.curve)
        for team, curve in checkpoint.team_curves.items():
            write_curve(path / team, curve)
        (path / "curve.png").unlink(missing_ok=True)
        if self.progress >= 1:
            draw_curve(path, self.job, self.curves, f"seed {self.job.training.seed}")


def _copied_into(run: Path, policy: str | Mixture) -> str:
    if isinstance(policy, Mixture):
        return copy_into(run, each_policy(policy.shares, lambda member: absolute(member.name)))
    return copy_into(run, policy)


def drive(runs: Sequence[Run], workers: Workers, progress: bool, callback: Callback | None) -> None:
    """Train each run to the end of its budget, side by side on the workers."""
    with contextlib.ExitStack() as stack:
        submit = stack.enter_context(workers.open(len(runs), processes=True))
        show = stack.enter_context(progress_bar("training", len(runs), progress))
        boards = {}
        for run in runs:
            if run.checkpoint.curve:  # A kill may have come between a checkpoint and its copies.
                run.keep(run.checkpoint)
            board = SummaryWriter(str(run.folder.path / "tensorboard"))
            boards[run.folder.path] = stack.enter_context(board)

        running: dict[Future[Segment], Run] = {}
        waiting = [run for run in runs if run.progress < 1]
        while waiting or running:
            show(sum(run.progress for run in runs))
            if waiting:
                run = waiting.pop(0)
                running[submit(partial(train_segment, run.job, run.checkpoint))] = run
            done, _ = wait(running, 0 if waiting else None, FIRST_COMPLETED)
            for future in done:
                run, segment = running.pop(future), future.result()
                run.keep(segment.checkpoint)
                _log(boards[run.folder.path], segment.logs)
                if callback is not None:
                    point = LoggedPoint(*run.checkpoint.curve[-1])
                    point.logs = segment.logs
                    callback(run.folder.path, point)
                if run.progress < 1:
                    waiting.append(run)
        show(len(runs))
    if len(runs) > 1:
        _write_combined_curve(runs)


def _log(board: Any, logs: Logs) -> None:
    for step, numbers in logs.items():
        for name, value in numbers.items():
            board.add_scalar(name, value, step)
    board.flush()


def _write_combined_curve(runs: Sequence[Run]) -> None:
    """The mean over seeds, in the folder that holds them."""
    out = runs[0].folder.path.parent
    write_curve(out, combined([run.checkpoint.curve for run in runs]))
    curves = {name: combined([run.curves[name] for run in runs]) for name in runs[0].curves}
    draw_curve(out, runs[0].job, curves, f"{len(runs)} seeds")
