"""Fig. 4: the distribution of a lone fish's search times (4.10, 4.11)."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.tables import offsets
from fishworld.envs.search.bounds import non_social_bound
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Estimate, Result
from fishworld.grid.settings import WorldSettings
from fishworld.papers.comparison import Comparison, against, search_time, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.rendering import style
from fishworld.settings import Settled

Outcomes = dict[str, Result]

_TRIALS = 50_000
_BIN = 5
_LAST_BINNED = 250
_LAST_SHOWN = 1_500


def tasks(sampling: Sampling) -> Tasks:
    return {
        name: partial(evaluate, Settled(name), n_fish=1, **sampling.keywords(_TRIALS))
        for name in ("infotaxis", "random", "sweep")
    }


def random_walk_time(settings: WorldSettings) -> float:
    """The exact mean: from any offset outside the sensed square, one move and then the rest."""
    down, right = offsets(torus_of(settings))
    searching = (np.maximum(abs(down), abs(right)) > settings.sensor_range).ravel()
    cells = np.eye(searching.size).reshape(-1, *settings.shape)
    step = sum(np.roll(cells, way, axis) for way in (-1, 1) for axis in (1, 2)) / 4
    step = np.reshape(step, (searching.size, -1))[np.ix_(searching, searching)]
    times = np.linalg.solve(np.eye(len(step)) - step, np.ones(len(step)))
    return float(times.sum() / searching.size)


def _counts(result: Result) -> NDArray[np.intp]:
    return np.bincount(result.samples.astype(np.int64), minlength=_LAST_SHOWN + 1)


def _stderr(share: NDArray[np.float64], result: Result) -> NDArray[np.float64]:
    return np.sqrt(share * (1 - share) / result.episodes)


def table(results: Outcomes) -> list[Row]:
    return [
        {"policy": name, "search_time": time, "searches": int(count), "worlds": result.episodes}
        for name, result in results.items()
        for time, count in enumerate(_counts(result))
        if count
    ]


def compare(results: Outcomes) -> list[Comparison]:
    infotaxis, world = results["infotaxis"], WorldSettings()
    at_once, sample = Estimate.of(infotaxis.samples == 0), worlds(infotaxis.episodes)
    return [
        search_time("infotaxis (moves)", 76, infotaxis, _TRIALS, about=True),
        against("share found without a move", 0.04, at_once, sample, about=True),
        search_time("random walk (moves)", 450, results["random"], _TRIALS, about=True),
        against("random walk, solved (moves)", 450, random_walk_time(world), about=True),
        against("best non-social search (moves)", 57.6, non_social_bound(world)),
    ]


def draw(results: Outcomes, figure: Any) -> None:
    figure.set_size_inches(9, 3.8)
    histogram, tails = figure.subplots(1, 2)
    _draw_histogram(histogram, results)
    for colour, line, (name, result) in zip(
        style.COLOURS, ("-", "-.", "--"), results.items(), strict=False
    ):
        share = 1 - _counts(result).cumsum()[: _LAST_SHOWN + 1] / result.episodes
        error, times = _stderr(share, result), np.arange(len(share))
        tails.plot(times, share, line, color=colour, label=f"{name}: mean {result}")
        tails.fill_between(times, share - error, share + error, color=colour, alpha=0.3, lw=0)
    tails.set(title="The long searches", xlabel="time (moves)", ylabel="share still searching")
    tails.set(yscale="log", xlim=(0, _LAST_SHOWN), ylim=(1e-4, 8), yticks=np.logspace(-4, 0, 5))
    tails.legend(loc="upper right")
    sample = worlds(results["infotaxis"].episodes)
    style.footnote(figure, f"{sample} for each policy. Bars and bands: ± 1 standard error")


def _draw_histogram(axes: Any, results: Outcomes) -> None:
    edges = np.r_[0, 1 : _LAST_BINNED + 2 : _BIN] - 0.5
    widths, infotaxis = np.diff(edges), results["infotaxis"]
    share, best = (
        np.histogram(result.samples, edges)[0] / result.episodes
        for result in (infotaxis, results["sweep"])
    )
    errors = 100 * _stderr(share, infotaxis) / widths
    look = {"color": style.COLOURS[0], "error_kw": {"elinewidth": 0.7, "capsize": 0}}
    heights = 100 * share / widths
    axes.bar(edges[:-1], heights, widths, yerr=errors, align="edge", label="infotaxis", **look)
    line = {"color": style.COLOURS[2], "linestyle": "--", "linewidth": 1.4, "baseline": None}
    axes.stairs(100 * best[1:] / _BIN, edges[1:], label="sweep, the best non-social search", **line)
    axes.set(title="Search times", xlabel="search time (moves)", xlim=(-5, _LAST_BINNED))
    axes.set_ylabel("searches that take this time (%)")
    axes.annotate("food sensed from the start", (4, heights[0]), va="top", fontsize=8)
    axes.legend(loc="center right")
