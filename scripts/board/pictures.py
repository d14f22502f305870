"""The leaderboard's pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from fishworld import registry
from fishworld.evaluation.benchmarking.plot import draw_ranking
from fishworld.evaluation.results import Estimate
from fishworld.rendering import style

from .entries import Entry, reference_in, suites_of, times_better, title_of
from .protocol import PROTOCOL, PROTOCOLS, STANDARD_LEARNERS

_MAX_DRAWN = len(style.COLOURS)
_GAP_LABELS = ("best entry", *STANDARD_LEARNERS)
"""In the order of their colours, which the learning curves share."""


def draw_gaps(ranked: Mapping[str, Sequence[Entry]], path: Path) -> None:
    """For each environment, the standard learners' overall scores beside the best entry's."""
    with style.new_figure() as figure:
        figure.set_size_inches(8, 2.9)
        axes = figure.subplots()
        legend = {}
        for height, (env, entries) in enumerate(ranked.items()):
            shown = {"best entry": entries[0]}
            shown |= {entry.name: entry for entry in entries if entry.name in STANDARD_LEARNERS}
            means = [entry.overall[env].mean for entry in shown.values()]
            axes.plot([min(means), max(means)], [height, height], color="0.88", linewidth=9)
            for label, entry in shown.items():
                number = _GAP_LABELS.index(label)
                score = entry.overall[env]
                offset = (0, -0.12, 0.12)[number]
                look = style.look(number) | {"markersize": 6, "linestyle": "none", "capsize": 0}
                legend[label] = axes.errorbar(
                    score.mean, height + offset, xerr=score.stderr, **look
                )
                _mark_if_bound(axes, score, (score.mean, height + offset))
        axes.axvline(1, zorder=1, **style.REFERENCE)
        axes.set_yticks(range(len(ranked)), ranked)
        axes.set(xlim=(0, None), ylim=(len(ranked) - 0.5, -0.5))
        axes.set_xlabel("overall score (the reference has 1)")
        figure.legend(legend.values(), legend, loc="outside right upper")
        style.footnote(figure, style.ERROR_NOTE)
        style.save(figure, path)


def draw_scenarios(entries: Sequence[Entry], path: Path) -> None:
    """One environment's best entries and its standard learners, overall and in each scenario."""
    env = entries[0].env
    standard = [entry.name for entry in entries if entry.name in STANDARD_LEARNERS]
    others = [entry.name for entry in entries if entry.name not in (*standard, reference_in(env))]
    drawn = others[: _MAX_DRAWN - len(standard)] + standard

    rows = {}
    for suite, scenarios in suites_of(env).items():
        rows[title_of(suite, env)] = True
        rows |= dict.fromkeys(scenarios, False)
    ratios = {}
    for entry in entries:
        if entry.name in drawn:
            positive = {name: each for name, each in entry.scores.items() if each.score.mean > 0}
            by_scenario = {name: times_better(env, each) for name, each in positive.items()}
            by_suite = {title_of(suite, env): score for suite, score in entry.overall.items()}
            ratios[entry.name] = by_suite | by_scenario
    draw_ranking(ratios, rows, env, reference_in(env), path)


def draw_curves(entries: Sequence[Entry], path: Path) -> None:
    """One environment's learning curves, in a panel for each way in which entries were trained.

    `entries` are ranked, and at least one of them has a curve.
    """
    best, env = entries[0], entries[0].env
    metric = registry.game(env).metric
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.training and entry.training.curve:
            groups.setdefault(entry.training.trained_in, []).append(entry)

    others = [each.name for group in groups.values() for each in group]
    in_colour_order = list(dict.fromkeys([*_GAP_LABELS, *others]))

    with style.new_figure() as figure:
        figure.set_size_inches(max(4.2 * len(groups), 6), 3.2)
        panels = figure.subplots(1, len(groups), squeeze=False)[0]
        for axes, trained_in in zip(panels, sorted(groups, key=PROTOCOL.__ne__), strict=True):
            for entry in groups[trained_in]:
                _draw_curve(axes, entry, number=in_colour_order.index(entry.name))
            title = f"Trained in {trained_in}"
            if trained_in == PROTOCOL:
                scenario = PROTOCOLS[env].gain_scenarios[0]
                title = f"Under the protocol, tested in {scenario}"
                axes.axhline(best.scores[scenario].score.mean, label=best.name, **style.REFERENCE)
            if (
                metric.lower_is_better and trained_in == PROTOCOL
            ):  # An untrained fish is far slower.
                axes.set_yscale("log")
                axes.yaxis.set(
                    major_locator=LogLocator(subs=(1, 2, 3, 5, 7)),
                    major_formatter="{x:g}",
                    minor_formatter=NullFormatter(),
                )
            axes.set(xlabel="agent steps (millions)", ylabel=metric.name)
            axes.set_title(title, wrap=True)
            axes.legend()
        note = "(over seeds or over episodes, whichever is larger). ≥ marks a lower bound."
        style.footnote(figure, f"{style.ERROR_NOTE} {note}")
        style.save(figure, path)


def _draw_curve(axes: Axes, entry: Entry, number: int) -> None:
    millions = [steps / 1e6 for steps, _ in entry.training.curve]
    scores = [score for _, score in entry.training.curve]
    style.series(axes, millions, scores, number, label=entry.name)
    for x, score in zip(millions, scores, strict=True):
        _mark_if_bound(axes, score, (x, score.mean))


def _mark_if_bound(axes: Axes, score: Estimate, place: tuple[float, float]) -> None:
    if score.relation != "=":
        axes.annotate(score.relation, place, xytext=(3, 3), textcoords="offset points", fontsize=7)
