"""A run's learning curve, as CSV and as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fishworld.evaluation.results import Result
from fishworld.files import write_csv
from fishworld.rendering import style
from fishworld.training.checkpoint import Checkpoint, Point
from fishworld.training.job import Job

_DASHES = (0, (6, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2))


def write_curve(folder: Path, curve: Sequence[Point]) -> None:
    write_csv(folder / "curve.csv", [point._asdict() for point in curve])


def draw_curve(folder: Path, job: Job, checkpoint: Checkpoint) -> None:
    curves, training = checkpoint.team_curves or {"learner": checkpoint.curve}, job.training
    metric, baselines = job.settings.game.metric, job.baseline_scores()
    title = f"{job.settings.env}: {training.algorithm}, seed {training.seed}"
    with style.new_figure() as figure:
        figure.set_figwidth(8)
        axes = figure.subplots()
        handles = []
        for number, (name, curve) in enumerate(curves.items()):
            steps, _, means, errors, *_ = np.array(curve).T
            handles += [axes.errorbar(steps / 1e6, means, errors, **style.look(number), label=name)]
        for number, (level, label) in enumerate(_levels(job, baselines)):
            low, high = axes.dataLim.intervaly
            shortfall = level - high if metric.lower_is_better else low - level
            if number and shortfall > 2 * (high - low):  # Its line would flatten the curve.
                handles += axes.plot([], [], " ", label=f"{label} (off the scale)")
                continue
            look = style.look(len(curves) + number)["color"], _DASHES[number % len(_DASHES)]
            handles += [axes.axhline(level, label=label, c=look[0], ls=look[1], linewidth=1)]
            axes.update_datalim([(0, level)])
        axes.autoscale_view()
        axes.set(xlabel="agent steps (millions)", ylabel=metric.name, xlim=(0, None))
        axes.set_title(title + (f", {training.inputs} input" if training.inputs else ""))
        figure.legend(handles, [each.get_label() for each in handles], loc="outside right center")
        note = f"Means ± 1 standard error, on {checkpoint.curve[-1].episodes:,} validation episodes"
        fewer = {each.episodes for each in baselines.values()} - {checkpoint.curve[-1].episodes}
        style.footnote(figure, note + "".join(f"; baselines on the first {n:,}" for n in fewer))
        style.save(figure, folder / "curve.png")


def _levels(job: Job, results: Mapping[str, Result]) -> list[tuple[float, str]]:
    """The baselines' scores and the bound, with labels, from the best to the worst."""
    levels = [(result.mean, f"{name}, {result}") for name, result in results.items()]
    if job.bound is not None:
        levels.append((job.bound, f"non-social bound, {job.bound:.2f}"))
    return sorted(levels, reverse=not job.settings.game.metric.lower_is_better)
