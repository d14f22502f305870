"""Pictures of a benchmark: dots for scenarios, lines for a sweep, and a ranking."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator, NullLocator

from fishworld.evaluation.benchmarking.gains import Score
from fishworld.evaluation.benchmarking.scores import Benchmark, Cell
from fishworld.evaluation.results import Estimate
from fishworld.rendering import style

Scores = dict[Cell, Score]
Legend = dict[str, Any]
"""By label, what was drawn."""

_MAX_BANDS = 20
_MAX_SCENARIOS_IN_A_BAND = 60
_MAX_IN_LEGEND = 24
_LOG_SCALE_RATIO = 8
"""Search times that differ by more than this factor get a logarithmic axis."""
_LOWEST_RATIO_SHOWN = 0.3
"""A worse ratio stands at the edge with its value, or it would squeeze all the others together."""
_SWEEP_HEIGHT = 3.6


def draw(benchmark: Benchmark, path: Path) -> None:
    """Draw a band of panels for each environment or, in a sweep, for each scenario.

    The first panel of a band has the scores, and each of the others has one kind of gain.
    """
    is_sweep = any(point.values for point in benchmark.points.values())
    all_bands = _bands(benchmark, is_sweep)
    bands = all_bands[:_MAX_BANDS]
    heights = [_SWEEP_HEIGHT if is_sweep else _height_of_dots(scores) for _, scores in bands]
    measures = [_measures(score) for _, scores in bands for score in scores.values()]
    n_panels = max(map(len, measures))

    note = f"{style.ERROR_NOTE}. Seed {benchmark.seed}."
    if any(figure.relation != "=" for each in measures for figure in each.values()):
        note += " ≥, ≤ and ≈ mark bounds."
    if len(bands) < len(all_bands):
        note += f" Only the first {len(bands)} of {len(all_bands)} groups are drawn."

    draw_band = _draw_lines if is_sweep else _draw_dots
    with style.new_figure() as figure:
        figure.set_size_inches(max(2 + 2.8 * n_panels, 7), sum(heights) + 0.2)
        subfigures = figure.subfigures(len(bands), squeeze=False, height_ratios=heights).ravel()
        for subfigure, (title, scores) in zip(subfigures, bands, strict=True):
            subfigure.suptitle(title, x=0.01, ha="left", fontweight="bold")
            legend = draw_band(subfigure, benchmark, scores)
            labels = list(legend)[:_MAX_IN_LEGEND]
            handles = [legend[label] for label in labels]
            n_columns = min(n_panels + 2, 6)
            subfigure.legend(handles, labels, loc="outside lower center", ncols=n_columns)
        style.footnote(figure, note)
        style.save(figure, path)


def draw_ranking(
    ratios: Mapping[str, Mapping[str, Estimate]],
    rows: Mapping[str, bool],
    title: str,
    reference: str,
    path: Path,
) -> None:
    """Draw how many times better than `reference` each policy is, overall and in each scenario.

    `ratios` are by policy and row. `rows` says of each row whether it is a suite's overall score.
    """
    height_of = {row: height for height, row in enumerate(rows)}
    with style.new_figure() as figure:
        figure.set_size_inches(8, 1.4 + len(rows) * max(0.33, 0.05 * len(ratios)))
        axes = figure.subplots()
        legend = {}
        offsets = _offsets_in_a_row(len(ratios))
        for number, (policy, by_row) in enumerate(ratios.items()):
            heights = [height_of[row] + offsets[number] for row in by_row]
            shown = [
                _on_the_scale(axes, ratio, height)
                for ratio, height in zip(by_row.values(), heights, strict=True)
            ]
            legend[policy] = _dots(axes, shown, heights, number, markersize=5)

        axes.set_yticks(range(len(rows)), rows)
        for height, (row, label) in enumerate(zip(rows, axes.get_yticklabels(), strict=True)):
            axes.axhline(height + 0.5, color="0.9", linewidth=0.6, zorder=0)
            if rows[row]:
                label.set_fontweight("bold")
                axes.axhspan(height - 0.5, height + 0.5, color="0.92", zorder=0)
        axes.axvline(1, zorder=1, **style.REFERENCE)
        style.use_log_scale(axes, "x", multiples=(1, 1.5, 2, 3, 5, 7))
        axes.set(ylim=(len(rows) - 0.5, -0.5), title=title)
        axes.set_xlabel(f"times better than {reference}")
        axes.xaxis.set_minor_locator(NullLocator())
        if not _spans_more_than(axes.get_xlim(), 3):  # Too few of those multiples are in view.
            axes.xaxis.set_major_locator(MaxNLocator(7))
        figure.legend(legend.values(), legend, loc="outside right upper")
        style.footnote(figure, style.ERROR_NOTE)
        style.save(figure, path)


def _on_the_scale(axes: Axes, ratio: Estimate, height: float) -> Estimate:
    """The ratio itself or, if it is too low to show, a point at the edge that gets a label."""
    if ratio.mean >= _LOWEST_RATIO_SHOWN:
        return ratio
    axes.annotate(
        f"{ratio.mean:.2g}",
        (_LOWEST_RATIO_SHOWN, height),
        xytext=(6, 0),
        textcoords="offset points",
        va="center",
        fontsize=7,
    )
    return ratio.mapped(_LOWEST_RATIO_SHOWN, slope=0)


def _bands(benchmark: Benchmark, is_sweep: bool) -> list[tuple[str, Scores]]:
    """Each band's title and scores."""
    groups: dict[str, list[str]] = {}
    for name, point in benchmark.points.items():
        groups.setdefault(point.scenario if is_sweep else point.env, []).append(name)
    bands = []
    for title, names in groups.items():
        size = len(names) if is_sweep else _MAX_SCENARIOS_IN_A_BAND
        for start in range(0, len(names), size):
            if scores := benchmark.scores_in(names[start : start + size]):
                bands.append((title, scores))
    return bands


def _measures(score: Score) -> dict[str, Estimate]:
    """What the panels show of a score, by their titles."""
    gains = {name.replace("_", " "): gain for name, gain in score.gains.items()}
    if "move gain" in gains:
        del gains["social gain"]  # Its two parts are shown instead.
    return {score.seen.metric.name: score.seen.figure, **gains}


def _height_of_dots(scores: Scores) -> float:
    """In inches."""
    n_policies = len({policy for policy, _ in scores})
    n_scenarios = len({scenario for _, scenario in scores})
    row_height = min(max(0.25, 0.055 * n_policies), 1)
    return 1.5 + 0.04 * n_policies + n_scenarios * row_height


def _draw_dots(subfigure: SubFigure, benchmark: Benchmark, scores: Scores) -> Legend:
    """A row for each scenario, with a dot for each policy."""
    policies = list(dict.fromkeys(policy for policy, _ in scores))
    played = {scenario for _, scenario in scores}
    scenarios = [name for name in benchmark.scenarios if name in played]
    measures = {cell: _measures(score) for cell, score in scores.items()}
    titles = list(next(iter(measures.values())))
    offsets = _offsets_in_a_row(len(policies))

    panels = subfigure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
    score_panel, *gain_panels = panels
    for axes in gain_panels[1:]:
        axes.sharex(gain_panels[0])
    legend = {}
    for axes, title in zip(panels, titles, strict=True):
        for number, policy in enumerate(policies):
            rows = [row for row, scenario in enumerate(scenarios) if (policy, scenario) in scores]
            figures = [measures[policy, scenarios[row]][title] for row in rows]
            heights = [row + offsets[number] for row in rows]
            legend[policy] = _dots(axes, figures, heights, number)
        axes.set_xlabel(title)
        for row in range(0, len(scenarios), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)

    for axes in gain_panels:
        axes.axvline(0, **style.REFERENCE)
    search_times = [score.seen.mean for score in scores.values() if score.search_time is not None]
    if search_times and _spans_more_than(search_times, _LOG_SCALE_RATIO):
        style.use_log_scale(score_panel, "x", multiples=(1, 3))
    score_panel.set_yticks(range(len(scenarios)), scenarios)
    score_panel.set_ylim(len(scenarios) - 0.5, -0.5)
    return legend


def _draw_lines(subfigure: SubFigure, benchmark: Benchmark, scores: Scores) -> Legend:
    """The first setting that varies runs along the axis. Policies and other values get lines."""
    setting, *_ = next(iter(benchmark.points.values())).values
    values = list(dict.fromkeys(point.values[setting] for point in benchmark.points.values()))
    is_numeric = all(type(value) in (int, float) for value in values)
    x_of = {value: value if is_numeric else number for number, value in enumerate(values)}

    lines: dict[str, dict[float, dict[str, Estimate]]] = {}
    for (policy, scenario), score in scores.items():
        other_values = dict(benchmark.points[scenario].values)
        x = x_of[other_values.pop(setting)]
        label = ", ".join([policy, *(f"{name}={value}" for name, value in other_values.items())])
        lines.setdefault(label, {})[x] = _measures(score)

    titles = list(_measures(next(iter(scores.values()))))
    panels = subfigure.subplots(1, len(titles), sharex=True, squeeze=False)[0]
    gain_panels = panels[1:]
    for axes in gain_panels[1:]:
        axes.sharey(gain_panels[0])
    legend = {}
    for axes, title in zip(panels, titles, strict=True):
        for number, (label, measures_at) in enumerate(lines.items()):
            xs = [x for x in sorted(measures_at) if title in measures_at[x]]
            figures = [measures_at[x][title] for x in xs]
            style.series(axes, xs, figures, number, linestyle="-" if is_numeric else ":")
            legend[label] = axes.containers[-1]
            _mark_bounds(axes, xs, [figure.mean for figure in figures], figures)
        axes.set(title=title, xlabel=setting)
        if not is_numeric:
            axes.set_xticks(range(len(values)), map(str, values), rotation=30, ha="right")
        elif _spans_more_than(values, _LOG_SCALE_RATIO**3):
            style.use_log_scale(axes, "x")
        elif all(type(value) is int for value in values):
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))

    for axes in gain_panels:
        axes.axhline(0, **style.REFERENCE)
    return legend


def _offsets_in_a_row(n_policies: int) -> list[float]:
    """How far from the middle of a row each policy's dot stands, so that none overlap."""
    return [float(offset) for offset in np.linspace(-0.5, 0.5, n_policies + 2)[1:-1]]


def _dots(
    axes: Axes, figures: Sequence[Estimate], heights: Sequence[float], number: int, **options: Any
) -> Any:
    """Draw one policy's figures along the x axis, and return the handle for a legend."""
    means = [figure.mean for figure in figures]
    errors = [figure.stderr for figure in figures]
    _mark_bounds(axes, means, heights, figures)
    look = style.look(number) | options
    return axes.errorbar(means, heights, xerr=errors, linestyle="none", capsize=0, **look)


def _spans_more_than(values: Iterable[float], ratio: float) -> bool:
    """Whether all values are positive, and the largest is over `ratio` times the smallest."""
    ordered = sorted(values)
    return 0 < ratio * ordered[0] < ordered[-1]


def _mark_bounds(
    axes: Axes, xs: Iterable[float], ys: Iterable[float], figures: Iterable[Estimate]
) -> None:
    for x, y, figure in zip(xs, ys, figures, strict=True):
        if figure.relation != "=":
            axes.annotate(figure.relation, (x, y), (-9, -2), textcoords="offset points", fontsize=6)
