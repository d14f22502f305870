"""Fig. 7: search time against the number of social fish (5.8-5.10)."""

from functools import partial
from typing import Any

from fishworld.envs.search.bounds import non_social_bound
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Estimate, Result
from fishworld.grid.settings import WorldSettings
from fishworld.papers.comparison import (
    N_ERRORS,
    Comparison,
    difference,
    positive,
    search_time,
    worlds,
)
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.rendering import style
from fishworld.settings import Settled

Outcomes = dict[int, Result]

_POPULATIONS = (1, 5, 10, 25, 50, 75, 95, 120, 150, 175, 200)
_SEARCHES = 80_000
"""At each population. Every fish is measured, where the paper measures one in each world."""
_PAPERS_TRIALS = 10_000
_PRINTED = {1: 76, 10: 65, 95: 48.9}


def tasks(sampling: Sampling) -> Tasks:
    return {
        n: partial(
            evaluate, Settled("social"), n_fish=n, n_focal=n, **sampling.keywords(_SEARCHES // n)
        )
        for n in _POPULATIONS
    }


def _times(results: Outcomes) -> dict[int, Estimate]:
    return {n_fish: result.figure for n_fish, result in results.items()}


def table(results: Outcomes) -> list[Row]:
    return [
        {"n_fish": n_fish, **columns("search_time", time), "worlds": time.count}
        for n_fish, time in _times(results).items()
    ]


def compare(results: Outcomes) -> list[Comparison]:
    times, most = _times(results), max(results)
    best = min(times, key=lambda n_fish: times[n_fish].mean)
    lag, least = difference(times[95], times[best]), times[best]
    gain = least._replace(mean=non_social_bound(WorldSettings()) - least.mean)
    tried = f"{len(times)} populations"
    timed = partial(search_time, trials=_PAPERS_TRIALS)
    return [
        timed("10 social fish (moves)", _PRINTED[10], results[10], about=True),
        timed("95 social fish (moves)", _PRINTED[95], results[95]),
        Comparison(
            "fastest population", "95", best, None, tried, lag.mean <= N_ERRORS * lag.stderr
        ),
        positive("its gain on the best non-social search (moves)", gain, worlds(least.count)),
        positive(
            f"rise from there to {most} fish (moves)",
            difference(times[most], least),
            worlds(least.count, times[most].count),
        ),
    ]


def draw(results: Outcomes, figure: Any) -> None:
    axes, bound = figure.subplots(), non_social_bound(WorldSettings())
    style.series(axes, list(results), _times(results).values(), 0, label="social fish")
    look = {"color": style.COLOURS[1], "markerfacecolor": "none", "markersize": 7}
    axes.plot(list(_PRINTED), list(_PRINTED.values()), "s", label="values in the paper", **look)
    axes.axhline(bound, label=f"best without social information, {bound:.2f}", **style.REFERENCE)
    axes.set(xlabel="number of fish, all social", ylabel="mean search time (moves)")
    handles, labels = axes.get_legend_handles_labels()
    axes.legend(handles[::-1], labels[::-1])
    searches = results[1].episodes
    style.footnote(figure, f"About {searches:,} searches a point. {style.ERROR_NOTE}, over worlds")
