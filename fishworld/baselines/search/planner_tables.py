"""The planner's model of its neighbours, and how distant food attracts it.

The numbers were tuned on 10 and on 95 planners in the default world, and nowhere else.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines import tables
from fishworld.baselines.belief import Habits
from fishworld.baselines.search.planner import LEAST_DOUBT
from fishworld.baselines.tables import around_neighbour, around_self, offsets
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, NO_MOVE, ROW_STEP, Torus, steps_to_sense

_MOMENTUM = 0.25
_LURE, _LURE_DECAY = 0.25, 0.58
"""Unsensed mass is worth `_LURE * _LURE_DECAY ** steps`, against 1 for mass uncovered now."""
_FAINT_LURE = 4e-4
"""Falls only with the square of the steps, and so leads across any explored ground."""
_WAKE_LENGTH = 3.2
_CUE_LENGTH = 5.0


class Cues(NamedTuple):
    """Log-likelihoods of a neighbour's move, for food that is near it."""

    approached: float
    """The move brought the neighbour nearer to the food. Moving away counts as much against."""
    wake: float
    """The food is straight behind the neighbour, where it has probably been."""
    flank: float
    """The food is level with the neighbour, on either side."""


# Among few neighbours and among many. In a crowd they echo each other, so each move tells less.
_NEIGHBOURS_IN_VIEW = (0.4, 3.8)
_CUES = {
    tables.NEWCOMER: (Cues(0.4, -1.8, 0.55), Cues(0.65, -2.3, 0.0)),
    tables.KEPT_COURSE: (Cues(0.18, -0.1, 0.0), Cues(0.09, 0.0, 0.0)),
    tables.TURNED: (Cues(0.45, -0.5, -0.3), Cues(0.05, -0.45, -0.3)),
}


def habits(settings: WorldSettings) -> Habits:
    return Habits(
        momentum=_MOMENTUM,
        missed=1 - settings.observe_prob,
        trust=1 - settings.decoy_share,
        reads_moves=settings.neighbours == "moves",
        trust_in_talk=settings.trust,
    )


def fill_discerning_tables(torus: Torus, settings: Any, out: NDArray[np.float32]) -> None:
    fill_planner_tables(torus, settings, 1.0, out[tables.WITHIN_A_KIND :])
    n_elsewhere = max(torus.rows * torus.columns - 1, 1)
    out[tables.AGREEMENT, :2] = settings.similarity, (1 - settings.similarity) / n_elsewhere


def fill_planner_tables(
    torus: Torus, settings: WorldSettings, trust: float, out: NDArray[np.float32]
) -> None:
    down, right = offsets(torus)
    row_step, column_step = ROW_STEP[:N_MOVES, None, None], COLUMN_STEP[:N_MOVES, None, None]
    now = steps_to_sense(torus, down, right)
    before = steps_to_sense(torus, down + row_step, right + column_step)
    after = steps_to_sense(torus, down - row_step, right - column_step)
    lure = _LURE * _LURE_DECAY ** np.minimum(after, 40) + _FAINT_LURE / (1 + after) ** 2
    out[tables.LURE : tables.LURE + N_MOVES] = around_self(torus, lure)

    ahead, aside = down * row_step + right * column_step, abs(down * column_step + right * row_step)
    regions = (
        (before - now) * np.exp(-now / _CUE_LENGTH),
        ((aside <= torus.sensor_range) & (ahead < 0)) * np.exp(-now / _WAKE_LENGTH),
        (abs(ahead) <= torus.sensor_range) * np.exp(-now / _CUE_LENGTH),
    )
    # A neighbour that senses the food vanishes, so one that is visible rules out its square.
    doubt = max(1 - trust, LEAST_DOUBT)
    in_view = (settings.n_fish - 1) * settings.observe_prob * (now == 0).mean()
    for group, (sparse, crowded) in _CUES.items():
        cues = [
            np.interp(in_view, _NEIGHBOURS_IN_VIEW, pair)
            for pair in zip(sparse, crowded, strict=True)
        ]
        likelihood = np.exp(trust**2 * np.tensordot(cues, regions, 1))
        is_news = (
            (now == 0) | (before == 0) if group == tables.NEWCOMER else (now == 0) & (before > 0)
        )
        out[group : group + N_MOVES] = around_neighbour(torus, np.where(is_news, doubt, likelihood))
    standing = np.where(now == 0, doubt, 1.0)
    out[tables.NEWCOMER + NO_MOVE] = around_neighbour(torus, standing[None])
