"""A run's learning curve, as CSV and as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fishworld.files import write_csv
from fishworld.rendering import style
from fishworld.training.checkpoint import Point
from fishworld.training.job import Job


def write_curve(folder: Path, curve: Sequence[Point]) -> None:
    write_csv(folder / "curve.csv", [point._asdict() for point in curve])


def draw_curve(folder: Path, job: Job, curve: Sequence[Point]) -> None:
    steps, _, means, errors, episodes, _ = np.array(curve).T
    title = f"{job.settings.env}: {job.training.algorithm}, seed {job.training.seed}"
    with style.new_figure() as figure:
        axes = figure.subplots()
        label = f"mean ± standard error, {episodes[-1]:,.0f} validation episodes"
        axes.errorbar(steps / 1e6, means, errors, **style.look(0), label=label)
        axes.set(
            xlabel="agent steps (millions)", ylabel=job.settings.game.metric.name, xlim=(0, None)
        )
        if job.bound is not None:
            label = f"best without social information, {job.bound:.2f}"
            axes.axhline(job.bound, label=label, **style.REFERENCE)
        if job.training.inputs:
            title += f", {job.training.inputs} input"
        axes.set_title(title)
        axes.legend()
        style.save(figure, folder / "curve.png")
