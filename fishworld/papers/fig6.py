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
from fishworld.papers.comparison import Comparison, against, positive, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.rendering import palette, style
from fishworld.settings import Settled

Outcomes = dict[str, Analysis]

_TRIALS = 10_000


def tasks(sampling: Sampling) -> Tasks:
    return {
        "infotaxis": partial(analyse, Settled("infotaxis"), n_fish=1, **sampling.keywords(_TRIALS))
    }


def _shares(analysis: Analysis) -> OffsetMap:
    """[group, row, column]: independent maps whose mean is P(offset | north).

    Each group's departure is scaled by its size, which gives the error of a ratio of sums.
    """
    counts = np.array([pool_symmetries(group)[NORTH] for group in after_moving(analysis.counts)])
    sizes = counts.sum(axis=(1, 2), keepdims=True)
    overall = counts.sum(axis=0) / sizes.sum()
    return np.asarray(overall + (counts - overall * sizes) / sizes.mean())


def table(outcomes: Outcomes) -> list[Row]:
    analysis = outcomes["infotaxis"]
    shares, (down, right) = _shares(analysis), offsets(analysis.torus)
    estimates = map(Estimate.of, shares.reshape(len(shares), -1).T)
    return [
        {"north": -south, "east": east, "probability": share.mean, "stderr": share.stderr}
        for south, east, share in zip(down.flat, right.flat, estimates, strict=True)
    ]


def compare(outcomes: Outcomes) -> list[Comparison]:
    analysis = outcomes["infotaxis"]
    shares, sample = _shares(analysis), worlds(analysis.episodes)
    (down, right), sensor_range = offsets(analysis.torus), analysis.torus.sensor_range

    def mass(cells: Any) -> Any:
        return shares[:, cells].sum(axis=1)

    lead = Estimate.of(mass(down < 0) - mass(down > 0))
    behind = Estimate.of(mass((down > 0) & (down <= sensor_range) & (abs(right) <= sensor_range)))
    return [
        positive("P(food north) - P(food south), given north", lead, sample),
        against("P(food in the southern sensor range | north)", 0, behind, sample, about=True),
    ]


def draw(outcomes: Outcomes, figure: Any) -> None:
    analysis = outcomes["infotaxis"]
    percent, (down, _) = 100 * _shares(analysis), offsets(analysis.torus)
    figure.set_size_inches(7.6, 4.4)
    heat, profile = figure.subplots(1, 2, width_ratios=(2, 1), sharey=True)
    north = -down[:, 0]
    mesh = heat.pcolormesh(north[::-1], north, percent.mean(axis=0), cmap="viridis", vmin=0)
    figure.colorbar(mesh, label="P(food here | moved north) (%)")
    corners = (analysis.torus.sensor_range + 0.5) * np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
    heat.fill(*corners, fill=False, color=palette.WHITE)
    heat.plot(0, 0, "^", color=palette.WHITE, markersize=7)
    heat.set(title="Around the fish and its sensed square", xlabel="cells east of the fish")
    heat.set(ylabel="cells north of the fish", ylim=(north[-1] - 0.5, north[0] + 0.5))

    means, errors, _ = np.array([Estimate.of(cell) for cell in percent[..., len(north) // 2].T]).T
    profile.errorbar(means, north, xerr=errors, color=palette.BLUE, marker="o", elinewidth=1)
    profile.axvline(100 / down.size, label="uniform", **style.REFERENCE)
    profile.set(title="Along the fish's column", xlabel="probability (%)")
    profile.legend(loc="upper left", handlelength=1.3)
    sample = worlds(analysis.episodes)
    style.footnote(figure, f"Infotaxis, {sample}, symmetries pooled. {style.ERROR_NOTE}")
