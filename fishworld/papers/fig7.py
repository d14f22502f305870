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
    sample_text,
    search_time,
)
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.policies.named import Named
from fishworld.rendering import style

Outcomes = dict[int, Result]
"""By the number of fish."""

_POPULATIONS = (1, 5, 10, 25, 50, 75, 95, 120, 150, 175, 200)
_SEARCHES = 80_000
"""At each population. Every fish is measured, where the paper measures one in each episode."""
_PAPERS_TRIALS = 10_000
_PRINTED = {1: 76, 10: 65, 95: 48.9}
"""The search times in the paper's text, by the number of fish."""


def tasks(sampling: Sampling) -> Tasks:
    def all_social(n_fish: int) -> partial[Result]:
        keywords = sampling.keywords(_SEARCHES // n_fish)
        return partial(evaluate, Named("social"), n_fish=n_fish, n_focal=n_fish, **keywords)

    return {n_fish: all_social(n_fish) for n_fish in _POPULATIONS}


def _times(results: Outcomes) -> dict[int, Estimate]:
    return {n_fish: result.figure for n_fish, result in results.items()}


def table(results: Outcomes) -> list[Row]:
    return [
        {"n_fish": n_fish, **columns("search_time", time), "worlds": time.count}
        for n_fish, time in _times(results).items()
    ]


def compare(results: Outcomes) -> list[Comparison]:
    times = _times(results)
    fastest = min(times, key=lambda n_fish: times[n_fish].mean)
    largest = max(times)
    best_time = times[fastest]

    # The paper finds 95 fish the fastest. We agree unless another number is clearly faster.
    lag = difference(times[95], best_time)
    is_95_as_fast = lag.mean <= N_ERRORS * lag.stderr
    tried = f"{len(times)} populations"

    gain = non_social_bound(WorldSettings()) - best_time
    rise = difference(times[largest], best_time)
    return [
        search_time(
            "10 social fish (moves)", _PRINTED[10], results[10], _PAPERS_TRIALS, about=True
        ),
        search_time("95 social fish (moves)", _PRINTED[95], results[95], _PAPERS_TRIALS),
        Comparison("fastest population", "95", fastest, None, tried, is_95_as_fast),
        positive(
            "its gain on the best non-social search (moves)", gain, sample_text(best_time.count)
        ),
        positive(
            f"rise from there to {largest} fish (moves)",
            rise,
            sample_text(best_time.count, times[largest].count),
        ),
    ]


def draw(results: Outcomes, figure: Any) -> None:
    axes = figure.subplots()
    bound = non_social_bound(WorldSettings())
    style.series(axes, list(results), _times(results).values(), 0, label="social fish")
    look = {"color": style.COLOURS[1], "markerfacecolor": "none", "markersize": 7}
    axes.plot(list(_PRINTED), list(_PRINTED.values()), "s", label="values in the paper", **look)
    axes.axhline(bound, label=f"best without social information, {bound:.2f}", **style.REFERENCE)
    axes.set(xlabel="number of fish, all social", ylabel="mean search time (moves)")
    handles, labels = axes.get_legend_handles_labels()
    axes.legend(handles[::-1], labels[::-1])
    searches = results[1].episodes
    note = f"About {searches:,} searches a point. {style.ERROR_NOTE}, over episodes"
    style.footnote(figure, note)
