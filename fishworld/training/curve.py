"""Learning curves: as CSV, as a picture in the run folder, and on a user's own axes."""

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.run_folder import RunFolder, read_bytes
from fishworld.checks import import_extra
from fishworld.errors import BadValueError
from fishworld.evaluation.results import Result
from fishworld.files import write_csv
from fishworld.rendering import style
from fishworld.training.checkpoint import Point
from fishworld.training.folders import runs_in
from fishworld.training.job import Job

CURVE = "curve.csv"
_DASHES = (0, (6, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2))

Folder = str | os.PathLike[str]


def write_curve(folder: Path, curve: Sequence[Point]) -> None:
    write_csv(folder / CURVE, [point._asdict() for point in curve])


def read_curve(folder: Path) -> list[Point]:
    rows = csv.DictReader(read_bytes(folder / CURVE).decode("utf-8-sig").splitlines())
    try:
        return [Point.of([float(row[name]) for name in Point._fields]) for row in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise BadValueError(f"{folder / CURVE} is no learning curve: {error!r}") from error


def combined(curves: Sequence[Sequence[Point]]) -> list[Point]:
    """The mean of several seeds' curves, at the first one's steps, as far as all of them go.

    All seeds are validated on the same episodes, so their spread says nothing of those episodes'
    luck. The error is the larger of the one across seeds, and their mean error over episodes.
    """
    if len(curves) == 1:
        return list(curves[0])
    tables = [np.array(curve) for curve in curves]
    n_points = min(map(len, tables))
    last = min(table[-1, 0] for table in tables)
    in_step = all(len(table) == n_points for table in tables)
    steps = np.mean([table[:, 0] for table in tables], axis=0) if in_step else tables[0][:, 0]
    points = []
    for step in steps if in_step else steps[steps <= last]:
        rows = [[np.interp(step, table[:, 0], column) for column in table.T] for table in tables]
        mean = Point.of(np.mean(rows, axis=0))
        across_seeds = np.std([Point.of(row).mean for row in rows], ddof=1) / len(rows) ** 0.5
        points.append(
            mean._replace(steps=round(step), stderr=max(float(across_seeds), mean.stderr))
        )
    return points


def plot_curves(runs: Folder | Iterable[Folder] | Mapping[str, Folder], axes: Any = None) -> Any:
    """Plot the learning curves of run folders or folders of seeds, and return the axes.

    `runs` is one folder, a list, or a mapping from labels to folders. `axes` are Matplotlib's, by
    default the current ones. Bands are one standard error wide on each side. A hollow marker means
    that episodes were truncated, so that the point is only a lower bound.
    """
    if isinstance(runs, str | os.PathLike):
        runs = [runs]
    labelled = runs.items() if isinstance(runs, Mapping) else [(str(run), run) for run in runs]
    curves, metrics = {}, set()
    for label, source in labelled:
        seeds = [RunFolder.open(path) for path in _seeds_in(source)]
        metrics.add(registry.game(seeds[0].env).metric.name)
        suffix = f" ({len(seeds)} seeds)" if len(seeds) > 1 else ""
        curves[f"{label}{suffix}"] = combined([read_curve(seed.path) for seed in seeds])
    if len(metrics) != 1:
        raise BadValueError(f"plot_curves needs runs with one metric, not {sorted(metrics)}")
    if axes is None:
        axes = import_extra("matplotlib.pyplot", "plot").gca()
    lines = [_plot(axes, curve, label) for label, curve in curves.items()]
    axes.set(xlabel="agent steps (millions)", ylabel=metrics.pop())
    handles = dict.fromkeys([*axes.get_legend_handles_labels()[0], *lines])
    legend = axes.legend(list(handles), [each.get_label() for each in handles])
    for text in legend.get_texts():
        text.set_parse_math(False)  # A folder's name stays text.
    return axes


def _seeds_in(source: Folder) -> Sequence[Folder]:
    folder = Path(source).expanduser()
    return runs_in(folder) if folder.exists() else [source]  # Or a shipped policy's name.


def _plot(axes: Any, curve: Sequence[Point], label: str, **look: Any) -> Any:
    steps, _, means, errors, _, truncated = np.array(curve).T
    millions = steps / 1e6
    [line] = axes.plot(millions, means, label=label, **{"marker": "o", "markersize": 4} | look)
    colour = line.get_color()
    axes.fill_between(millions, means - errors, means + errors, color=colour, alpha=0.2, lw=0)
    bounds = truncated > 0
    hollow = {"marker": line.get_marker(), "markersize": 4, "mfc": "white", "color": colour}
    axes.plot(millions[bounds], means[bounds], linestyle="none", **hollow)
    return line


def draw_curve(folder: Path, job: Job, curves: Mapping[str, Sequence[Point]], seeds: str) -> None:
    """Write `curve.png`, with the baselines' scores on the same episodes."""
    training, metric = job.training, job.settings.game.metric
    levels = _levels(job, job.baseline_scores())
    with style.new_figure() as figure:
        figure.set_figwidth(8)
        axes = figure.subplots()
        handles = []
        for number, (name, curve) in enumerate(curves.items()):
            handles.append(_plot(axes, curve, name, color=style.look(number)["color"]))
        for number, (level, label) in enumerate(levels):
            colour = style.look(len(curves) + number)["color"]
            dashes = _DASHES[number % len(_DASHES)]
            handles.append(axes.axhline(level, label=label, c=colour, ls=dashes, linewidth=1))
            axes.update_datalim([(0, level)])
        if metric.lower_is_better and axes.dataLim.ymin > 0:  # An untrained search is very long.
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:e}"[0] in "2357" else "")
        axes.autoscale_view()
        axes.set(xlabel="agent steps (millions)", ylabel=metric.name, xlim=(0, None))
        inputs = f", {training.inputs} input" if training.inputs else ""
        axes.set_title(f"{job.settings.env}: {training.algorithm}, {seeds}{inputs}")
        figure.legend(handles, [each.get_label() for each in handles], loc="outside right center")
        note = f"Means ± 1 standard error, on {training.validation_episodes:,} validation episodes"
        if any(point.truncated for curve in curves.values() for point in curve):
            note += ". Hollow points are lower bounds"
        style.footnote(figure, note)
        style.save(figure, folder / "curve.png")


def _levels(job: Job, results: Mapping[str, Result]) -> list[tuple[float, str]]:
    """The baselines' scores and the bound, with labels, from the best to the worst."""
    levels = [(result.mean, f"{name}, {result}") for name, result in results.items()]
    if job.bound is not None:
        levels.append((job.bound, f"non-social bound, {job.bound:.2f}"))
    return sorted(levels, reverse=not job.settings.game.metric.lower_is_better)
