"""A benchmark as a picture: dots for scenarios, lines for a sweep, or a game's ranking."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator, ScalarFormatter

from fishworld.evaluation.benchmarking.scores import HELD_OUT, Benchmark, Cell, Score
from fishworld.evaluation.results import Estimate
from fishworld.rendering import style

_MAX_BANDS, _MAX_ROWS, _MAX_IN_LEGEND = 20, 60, 24
_LOG_RATIO = 8
_MAX_RANKED = len(style.COLOURS)
_LEAST_SHOWN = 0.3
"""A worse ratio stands at the edge with its value, or it would squeeze all the others together."""


def draw(benchmark: Benchmark, path: Path) -> None:
    """A band of panels for each environment or, in a sweep, for each scenario."""
    is_sweep = any(point.values for point in benchmark.points.values())
    groups: dict[str, list[str]] = {}
    for name, point in benchmark.points.items():
        groups.setdefault(point.scenario if is_sweep else point.env, []).append(name)
    bands = [
        (title, benchmark.scores_in(names[part : part + size]))
        for title, names in groups.items()
        for size in [len(names) if is_sweep else _MAX_ROWS]
        for part in range(0, len(names), size)
    ]
    bands = [band for band in bands if band[1]]
    shown = bands[:_MAX_BANDS]
    heights = [3.6 if is_sweep else _height_of_dots(scores) for _, scores in shown]
    n_panels = max(len(_measures(score)) for _, scores in shown for score in scores.values())
    with style.new_figure() as figure:
        figure.set_size_inches(max(2 + 2.8 * n_panels, 7), sum(heights) + 0.2)
        parts = figure.subfigures(len(shown), squeeze=False, height_ratios=heights).ravel()
        for part, (title, scores) in zip(parts, shown, strict=True):
            part.suptitle(title, x=0.01, ha="left", fontweight="bold")
            handles = (_lines if is_sweep else _dots)(part, benchmark, scores)
            labels = list(handles)[:_MAX_IN_LEGEND]
            legend = [handles[label] for label in labels], labels
            part.legend(*legend, loc="outside lower center", ncols=min(n_panels + 2, 6))
        note = f"{style.ERROR_NOTE}. Seed {benchmark.seed}."
        drawn = (each for score in benchmark.scores.values() for each in _measures(score).values())
        if any(each.relation != "=" for each in drawn):
            note += " ≥, ≤ and ≈ mark bounds."
        if len(shown) < len(bands):
            note += f" Only the first {len(shown)} of {len(bands)} groups are drawn."
        style.footnote(figure, note)
        style.save(figure, path)


def draw_ranking(benchmark: Benchmark, suites: list[str], path: Path) -> None:
    """The best policies of one game against its reference: overall, and in each scenario."""
    ranked = list(benchmark.ranking(suites[0]))
    rows: dict[str, list[str]] = {}
    for suite in suites:
        rows["Held out" if suite.endswith(HELD_OUT) else "Overall"] = benchmark.suites[suite]
        rows |= {name: [name] for name in benchmark.suites[suite]}
    policies = ranked[:_MAX_RANKED]
    shifts = np.linspace(-0.45, 0.45, len(policies) + 2)[1:-1]
    with style.new_figure() as figure:
        figure.set_size_inches(7.5, 1.4 + 0.33 * len(rows))
        axes, handles = figure.subplots(), []
        for number, policy in enumerate(policies):
            scores = enumerate(benchmark.times_better(policy, each) for each in rows.values())
            ys, figures = zip(*((y + shifts[number], at) for y, at in scores if at), strict=True)
            means, errors, _ = np.array(figures).T
            for mean, y in zip(means, ys, strict=True):
                if mean < _LEAST_SHOWN:
                    place = {"textcoords": "offset points", "va": "center", "fontsize": 8}
                    axes.annotate(
                        f"off the scale, at {mean:.2g}", (_LEAST_SHOWN, y), (6, 0), **place
                    )
            means, errors = np.maximum(means, _LEAST_SHOWN), errors * (means >= _LEAST_SHOWN)
            options = {"linestyle": "none", "capsize": 0, "markersize": 5, **style.look(number)}
            handles.append(axes.errorbar(means, ys, xerr=errors, **options))
            _mark_bounds(axes, means, ys, figures)
        axes.set_yticks(range(len(rows)), rows)
        for y, (name, label) in enumerate(zip(rows, axes.get_yticklabels(), strict=True)):
            axes.axhline(y + 0.5, color="0.9", linewidth=0.6, zorder=0)
            if name not in benchmark.points:
                label.set_fontweight("bold")
                axes.axhspan(y - 0.5, y + 0.5, color="0.92", zorder=0)
        axes.axvline(1, zorder=1, **style.REFERENCE)
        axes.set(xscale="log", ylim=(len(rows) - 0.5, -0.5), title=suites[0])
        axes.set_xlabel(f"times better than {benchmark.reference_of(suites[0])}")
        is_wide = _is_wide(axes.get_xlim(), 3)
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 1.5, 2, 3, 5, 7)) if is_wide else MaxNLocator(7),
            major_formatter="{x:g}",
            minor_locator=NullLocator(),
        )
        figure.legend(handles, policies, loc="outside right upper")
        more = f". The best {len(policies)} of {len(ranked)} policies" * (policies != ranked)
        style.footnote(figure, style.ERROR_NOTE + more)
        style.save(figure, path)


def _measures(score: Score) -> dict[str, Estimate]:
    gains = {name.replace("_", " "): gain for name, gain in score.gains.items()}
    if score.move_gain:
        del gains["social gain"]  # Its two parts are shown.
    return {score.seen.metric.name: score.seen.figure, **gains}


def _distinct(items: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def _height_of_dots(scores: dict[Cell, Score]) -> float:
    n_policies, n_scenarios = (len(set(part)) for part in zip(*scores, strict=True))
    return 1.5 + 0.04 * n_policies + n_scenarios * min(max(0.25, 0.055 * n_policies), 1)


def _dots(part: Any, benchmark: Benchmark, scores: dict[Cell, Score]) -> dict[str, Any]:
    policies, played = (_distinct(each) for each in zip(*scores, strict=True))
    scenarios = [name for name in benchmark.scenarios if name in played]
    measures = {cell: _measures(score) for cell, score in scores.items()}
    names, handles = list(next(iter(measures.values()))), {}
    panels = part.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes in panels[2:]:
        axes.sharex(panels[1])
    shifts = np.linspace(-0.5, 0.5, len(policies) + 2)[1:-1]
    for (axes, name), (number, policy) in itertools.product(
        zip(panels, names, strict=True), enumerate(policies)
    ):
        rows = [row for row, each in enumerate(scenarios) if (policy, each) in scores]
        figures = [measures[policy, scenarios[row]][name] for row in rows]
        (means, errors, _), ys = np.array(figures).T, np.add(rows, shifts[number])
        options = {"linestyle": "none", "capsize": 0, **style.look(number)}
        handles[policy] = axes.errorbar(means, ys, xerr=errors, **options)
        _mark_bounds(axes, means, ys, figures)

    for axes, name in zip(panels, names, strict=True):
        axes.set_xlabel(name)
        for row in range(0, len(scenarios), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        if axes is not panels[0]:
            axes.axvline(0, **style.REFERENCE)
    if next(iter(scores.values())).search_time and _is_wide(s.seen.mean for s in scores.values()):
        panels[0].set_xscale("log")
        panels[0].xaxis.set(
            major_locator=LogLocator(subs=(1, 3)),
            major_formatter=ScalarFormatter(),
            minor_formatter=NullFormatter(),
        )
    panels[0].set_yticks(range(len(scenarios)), scenarios)
    panels[0].set_ylim(len(scenarios) - 0.5, -0.5)
    return handles


def _lines(part: Any, benchmark: Benchmark, scores: dict[Cell, Score]) -> dict[str, Any]:
    """The first setting that varies runs along the axis, and each of the rest has its own line."""
    lines: dict[str, dict[Any, dict[str, Estimate]]] = {}
    for (policy, scenario), score in scores.items():
        (key, x), *rest = benchmark.points[scenario].values.items()
        label = ", ".join([policy, *(f"{name}={value}" for name, value in rest)])
        lines.setdefault(label, {})[x] = _measures(score)
    values = _distinct(point.values[key] for point in benchmark.points.values())
    is_number = all(type(value) in (int, float) for value in values)
    places = {value: value if is_number else place for place, value in enumerate(values)}
    names, handles = list(_measures(score)), {}
    panels = part.subplots(1, len(names), sharex=True, squeeze=False)[0]
    for axes in panels[2:]:
        axes.sharey(panels[1])
    for axes, name in zip(panels, names, strict=True):
        for number, (label, points) in enumerate(lines.items()):
            xs, figures = zip(
                *sorted((places[x], at[name]) for x, at in points.items()), strict=True
            )
            style.series(axes, xs, figures, number, linestyle="-" if is_number else ":")
            handles[label] = axes.containers[-1]
            _mark_bounds(axes, xs, [each.mean for each in figures], figures)
        axes.set(title=name, xlabel=key)
        if axes is not panels[0]:
            axes.axhline(0, **style.REFERENCE)
        if not is_number:
            axes.set_xticks(range(len(values)), map(str, values), rotation=30, ha="right")
        elif _is_wide(values, _LOG_RATIO**3):
            axes.set_xscale("log")
        elif all(type(value) is int for value in values):
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return handles


def _is_wide(values: Iterable[float], ratio: float = _LOG_RATIO) -> bool:
    ordered = sorted(values)
    return 0 < ratio * ordered[0] < ordered[-1]


def _mark_bounds(axes: Any, xs: Any, ys: Any, figures: Iterable[Estimate]) -> None:
    for x, y, figure in zip(xs, ys, figures, strict=True):
        if figure.relation != "=":
            axes.annotate(figure.relation, (x, y), (-9, -2), textcoords="offset points", fontsize=6)
