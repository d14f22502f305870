"""A run's learning curve, as CSV and as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.files import write_csv
from fishworld.policies.named import Named
from fishworld.rendering import style
from fishworld.training.checkpoint import Checkpoint, Point
from fishworld.training.job import Job

_DASHES = (0, (6, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2))


def write_curve(folder: Path, curve: Sequence[Point]) -> None:
    write_csv(folder / "curve.csv", [point._asdict() for point in curve])


def draw_curve(folder: Path, job: Job, checkpoint: Checkpoint) -> None:
    """The baselines play the same validation episodes as the learner."""
    curves, training = checkpoint.team_curves or {"learner": checkpoint.curve}, job.training
    baselines = {name: job.validation(Named(name)) for name in job.baselines}
    metric = job.settings.game.metric
    title = f"{job.settings.env}: {training.algorithm}, seed {training.seed}"
    with style.new_figure() as figure:
        figure.set_figwidth(8)
        axes = figure.subplots()
        for number, (name, curve) in enumerate(curves.items()):
            steps, _, means, errors, *_ = np.array(curve).T
            axes.errorbar(steps / 1e6, means, errors, **style.look(number), label=name)
        lines: list[tuple[float, str, dict[str, Any]]] = []
        for number, (name, result) in enumerate(baselines.items()):
            colour = style.look(len(curves) + number)["color"]
            look = {"color": colour, "linestyle": _DASHES[number % len(_DASHES)], "linewidth": 1}
            lines.append((result.mean, f"{name}, {result}", look))
        if job.bound is not None:
            lines.append((job.bound, f"non-social bound, {job.bound:.2f}", style.REFERENCE))
        _draw_lines(axes, lines, metric.lower_is_better)
        axes.set(xlabel="agent steps (millions)", ylabel=metric.name, xlim=(0, None))
        axes.set_title(title + (f", {training.inputs} input" if training.inputs else ""))
        figure.legend(loc="outside right center")
        episodes = checkpoint.curve[-1].episodes
        style.footnote(figure, f"Means ± 1 standard error, on {episodes:,} validation episodes")
        style.save(figure, folder / "curve.png")


def _draw_lines(
    axes: Any, lines: list[tuple[float, str, dict[str, Any]]], lower_is_better: bool
) -> None:
    """From the best to the worst. One so poor that it would flatten the curve is only listed."""
    lines = sorted(lines, key=lambda line: line[0], reverse=not lower_is_better)
    for number, (level, label, look) in enumerate(lines):
        low, high = axes.dataLim.intervaly
        shortfall = level - high if lower_is_better else low - level
        if number and shortfall > 2 * (high - low):
            axes.plot([], [], " ", label=f"{label} (off the scale)")
        else:
            axes.update_datalim([(0, level)])
            axes.axhline(level, label=label, **look)
    axes.autoscale_view()
