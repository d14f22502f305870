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
from fishworld.papers.comparison import Comparison, against, sample_text, search_time
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.policies.named import Named
from fishworld.rendering import style

Outcomes = dict[str, Result]
"""By the name of the policy."""

_TRIALS = 50_000
_BIN = 5
"""The moves in each bar of the histogram."""
_LAST_BINNED = 250
_LAST_SHOWN = 1_500
"""The longest search times in the histogram, and in the plot of the long searches."""


def tasks(sampling: Sampling) -> Tasks:
    return {
        name: partial(evaluate, Named(name), n_fish=1, **sampling.keywords(_TRIALS))
        for name in ("infotaxis", "random", "sweep")
    }


def random_walk_time(settings: WorldSettings) -> float:
    """The exact mean search time of a random walk.

    From an offset at which the food is not sensed, the expected time is one move, plus the mean of
    the expected times from the four offsets beside it. That is a linear system.
    """
    down, right = offsets(torus_of(settings))
    distances = np.maximum(abs(down), abs(right)).ravel()
    is_searching = distances > settings.sensor_range
    n_cells = is_searching.size

    starts = np.eye(n_cells).reshape(n_cells, *settings.shape)
    ends = [np.roll(starts, shift, axis) for shift in (-1, 1) for axis in (1, 2)]
    transitions = np.mean(ends, axis=0).reshape(n_cells, n_cells)
    while_searching = transitions[np.ix_(is_searching, is_searching)]

    n_searching = len(while_searching)
    times = np.linalg.solve(np.eye(n_searching) - while_searching, np.ones(n_searching))
    return float(times.sum() / n_cells)


def _counts(result: Result) -> NDArray[np.intp]:
    """[search time]: how many searches took that long."""
    return np.bincount(result.samples.astype(np.int64), minlength=_LAST_SHOWN + 1)


def _stderr(share: NDArray[np.float64], result: Result) -> NDArray[np.float64]:
    """The standard error of a share of the result's episodes."""
    return np.sqrt(share * (1 - share) / result.episodes)


def table(results: Outcomes) -> list[Row]:
    return [
        {"policy": name, "search_time": time, "searches": int(count), "worlds": result.episodes}
        for name, result in results.items()
        for time, count in enumerate(_counts(result))
        if count
    ]


def compare(results: Outcomes) -> list[Comparison]:
    infotaxis = results["infotaxis"]
    settings = WorldSettings()
    at_once = Estimate.of(infotaxis.samples == 0)
    sample = sample_text(infotaxis.episodes)
    return [
        search_time("infotaxis (moves)", 76, infotaxis, _TRIALS, about=True),
        against("share found without a move", 0.04, at_once, sample, about=True),
        search_time("random walk (moves)", 450, results["random"], _TRIALS, about=True),
        against("random walk, solved (moves)", 450, random_walk_time(settings), about=True),
        against("best non-social search (moves)", 57.6, non_social_bound(settings)),
    ]


def draw(results: Outcomes, figure: Any) -> None:
    figure.set_size_inches(9, 3.8)
    histogram, tails = figure.subplots(1, 2)
    _draw_histogram(histogram, results)
    _draw_tails(tails, results)
    sample = sample_text(results["infotaxis"].episodes)
    style.footnote(figure, f"{sample} for each policy. Bars and bands: ± 1 standard error")


def _draw_histogram(axes: Any, results: Outcomes) -> None:
    """The searches that take no move have a bar of their own."""
    edges = np.array([0, *range(1, _LAST_BINNED + 2, _BIN)]) - 0.5
    widths = np.diff(edges)

    def share_in_each_bin(result: Result) -> NDArray[np.float64]:
        counts, _ = np.histogram(result.samples, edges)
        return np.asarray(counts / result.episodes)

    infotaxis = results["infotaxis"]
    shares = share_in_each_bin(infotaxis)
    heights = 100 * shares / widths
    axes.bar(
        edges[:-1],
        heights,
        widths,
        yerr=100 * _stderr(shares, infotaxis) / widths,
        align="edge",
        label="infotaxis",
        color=style.COLOURS[0],
        error_kw={"elinewidth": 0.7, "capsize": 0},
    )
    axes.stairs(
        100 * share_in_each_bin(results["sweep"])[1:] / _BIN,
        edges[1:],
        label="sweep, the best non-social search",
        color=style.COLOURS[2],
        linestyle="--",
        linewidth=1.4,
        baseline=None,
    )
    axes.set(title="Search times", xlabel="search time (moves)", xlim=(-5, _LAST_BINNED))
    axes.set_ylabel("searches that take this time (%)")
    axes.annotate("food sensed from the start", (4, heights[0]), va="top", fontsize=8)
    axes.legend(loc="center right")


def _draw_tails(axes: Any, results: Outcomes) -> None:
    """For each time, the share of the searches that take longer."""
    times = np.arange(_LAST_SHOWN + 1)
    lines = ("-", "-.", "--")
    for colour, line, (name, result) in zip(style.COLOURS, lines, results.items(), strict=False):
        n_finished = _counts(result).cumsum()[times]
        share = 1 - n_finished / result.episodes
        error = _stderr(share, result)
        axes.plot(times, share, line, color=colour, label=f"{name}: mean {result}")
        axes.fill_between(times, share - error, share + error, color=colour, alpha=0.3, lw=0)
    axes.set(title="The long searches", xlabel="time (moves)", ylabel="share still searching")
    style.use_log_scale(axes, "y")
    axes.set(xlim=(0, _LAST_SHOWN), ylim=(1e-4, 8))
    axes.legend(loc="upper right")
