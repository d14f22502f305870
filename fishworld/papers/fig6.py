"""Fig. 6: where the food is, given that a fish has just moved north (5.6)."""

from functools import partial
from typing import Any

import numpy as np

from fishworld.baselines.search.likelihood import pool_symmetries
from fishworld.baselines.tables import OffsetMap, offsets
from fishworld.evaluation.analyse import analyse
from fishworld.evaluation.move_information import Analysis, after_moving
from fishworld.evaluation.results import Estimate
from fishworld.grid.torus import NORTH
from fishworld.papers.comparison import Comparison, against, positive, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.policies.named import Named
from fishworld.rendering import palette, style

Outcomes = dict[str, Analysis]

_TRIALS = 10_000


def tasks(sampling: Sampling) -> Tasks:
    keywords = sampling.keywords(_TRIALS)
    return {"infotaxis": partial(analyse, Named("infotaxis"), n_fish=1, **keywords)}


def _shares(analysis: Analysis) -> OffsetMap:
    """[group, row, column]: a map for each group of episodes. Their mean is P(offset | north).

    The groups are independent, so they also give its standard error. Each one's departure from the
    mean is weighted by its number of moves, as the error of a ratio of sums requires.
    """
    groups = after_moving(analysis.counts)
    counts = np.array([pool_symmetries(group)[NORTH] for group in groups])
    sizes = counts.sum(axis=(1, 2), keepdims=True)
    overall = counts.sum(axis=0) / sizes.sum()
    departures = (counts - overall * sizes) / sizes.mean()
    return np.asarray(overall + departures)


def table(outcomes: Outcomes) -> list[Row]:
    analysis = outcomes["infotaxis"]
    shares = _shares(analysis)
    down, right = offsets(analysis.torus)
    by_cell = shares.reshape(len(shares), -1).T
    estimates = [Estimate.of(cell) for cell in by_cell]
    return [
        {"north": -south, "east": east, "probability": share.mean, "stderr": share.stderr}
        for south, east, share in zip(down.flat, right.flat, estimates, strict=True)
    ]


def compare(outcomes: Outcomes) -> list[Comparison]:
    analysis = outcomes["infotaxis"]
    shares = _shares(analysis)
    down, right = offsets(analysis.torus)
    is_sensed = np.maximum(abs(down), abs(right)) <= analysis.torus.sensor_range

    north = shares[:, down < 0].sum(axis=1)
    south = shares[:, down > 0].sum(axis=1)
    sensed_south = shares[:, (down > 0) & is_sensed].sum(axis=1)
    lead = Estimate.of(north - south)
    behind = Estimate.of(sensed_south)
    sample = sample_text(analysis.episodes)
    return [
        positive("P(food north) - P(food south), given north", lead, sample),
        against("P(food in the southern sensor range | north)", 0, behind, sample, about=True),
    ]


def draw(outcomes: Outcomes, figure: Any) -> None:
    analysis = outcomes["infotaxis"]
    percent = 100 * _shares(analysis)
    down, _ = offsets(analysis.torus)
    north = -down[:, 0]
    figure.set_size_inches(7.6, 4.4)
    heat, profile = figure.subplots(1, 2, width_ratios=(2, 1), sharey=True)

    east = north[::-1]  # The grid is square.
    mesh = heat.pcolormesh(east, north, percent.mean(axis=0), cmap="viridis", vmin=0)
    figure.colorbar(mesh, label="P(food here | moved north) (%)")
    corners = (analysis.torus.sensor_range + 0.5) * np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
    heat.fill(*corners, fill=False, color=palette.WHITE)
    heat.plot(0, 0, "^", color=palette.WHITE, markersize=7)
    heat.set(title="Around the fish and its sensed square", xlabel="cells east of the fish")
    heat.set(ylabel="cells north of the fish", ylim=(north[-1] - 0.5, north[0] + 0.5))

    own_column = percent[:, :, len(east) // 2]
    estimates = [Estimate.of(cell) for cell in own_column.T]
    means = [estimate.mean for estimate in estimates]
    errors = [estimate.stderr for estimate in estimates]
    profile.errorbar(means, north, xerr=errors, color=palette.BLUE, marker="o", elinewidth=1)
    profile.axvline(100 / down.size, label="uniform", **style.REFERENCE)
    profile.set(title="Along the fish's column", xlabel="probability (%)")
    profile.legend(loc="upper left", handlelength=1.3)
    sample = sample_text(analysis.episodes)
    style.footnote(figure, f"Infotaxis, {sample}, symmetries pooled. {style.ERROR_NOTE}")
