"""A run's learning curve, as CSV and as a picture."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fishworld.baselines.learned.run_folder import write_atomically
from fishworld.evaluation.bounds import non_social_bound
from fishworld.grid.settings import WorldSettings
from fishworld.training.checkpoint import Point
from fishworld.training.job import Job


def write_curve(folder: Path, curve: Sequence[Point]) -> None:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([Point._fields, *curve])
    write_atomically(folder / "curve.csv", table.getvalue().encode())


def draw_curve(folder: Path, job: Job, curve: Sequence[Point]) -> None:
    steps, _, means, errors, episodes, _ = np.array(curve).T
    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    label = f"mean ± standard error, {episodes[-1]:,.0f} validation episodes"
    axes.errorbar(steps / 1e6, means, errors, marker="o", markersize=3, capsize=2, label=label)
    axes.set(xlabel="agent steps (millions)", ylabel="return", xlim=(0, None))
    title = f"{job.env}: {job.training.algorithm}, seed {job.training.seed}"
    if isinstance(job.settings, WorldSettings):
        bound = non_social_bound(job.settings)
        label = f"best without social information, {bound:.2f}"
        axes.axhline(bound, color="black", linestyle="--", linewidth=1, label=label)
        axes.set(ylabel="search time (moves)")
        title += f", {job.training.inputs} input"
    axes.set_title(title)
    axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    write_atomically(folder / "curve.png", picture.getvalue())
