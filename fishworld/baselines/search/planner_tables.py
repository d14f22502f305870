"""The planner's constants: its model of its neighbours, and how distant food attracts it.

The numbers were tuned on schools of 10 and of 95 planners on the default torus, and nowhere else.
"""

from typing import NamedTuple

import numpy as np

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.belief import Cells
from fishworld.baselines.tables import (
    OffsetMap,
    around_neighbour,
    around_self,
    offsets,
    table_length,
)
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, NO_MOVE, ROW_STEP, Torus, steps_to_sense

# The tables come in groups, with one table for each move. So a table's row is `group + move`.
LURE = 0
"""What the food on each cell is worth after one of the fish's own moves."""
NEWCOMER = LURE + N_MOVES
"""The likelihood of a neighbour that was not seen a step ago. NO_MOVE has a table too."""
KEPT_COURSE = NEWCOMER + NO_MOVE + 1
TURNED = KEPT_COURSE + N_MOVES
_N_TABLES = TURNED + N_MOVES

MISSED, TRUST, READS_MOVES, N_PLANNER_PARAMETERS = range(4)
"""The places of the numbers that `planner_parameters` gives, and their count."""

LEAST_DOUBT = 1e-4
"""No inference from a neighbour is held as certain."""
_LURE, _LURE_DECAY = 0.25, 0.58
"""Unsensed mass is worth `_LURE * _LURE_DECAY ** steps`, against 1 for mass uncovered now."""
_FAINT_LURE = 4e-4
"""A lure that falls only with the square of the steps, and so leads across any explored ground."""
_WAKE_LENGTH = 3.2
_CUE_LENGTH = 5.0
"""Cues fall by a factor of e over this many steps between the neighbour and the food."""


class Cues(NamedTuple):
    """Log-likelihoods of a neighbour's move, for food that is near it."""

    approached: float
    """The move brought the neighbour nearer to the food. Moving away counts as much against."""
    wake: float
    """The food is straight behind the neighbour, where it has probably been."""
    flank: float
    """The food is level with the neighbour, on either side."""


_NEIGHBOURS_IN_VIEW = (0.4, 3.8)
_CUES = {
    NEWCOMER: (Cues(0.4, -1.8, 0.55), Cues(0.65, -2.3, 0.0)),
    KEPT_COURSE: (Cues(0.18, -0.1, 0.0), Cues(0.09, 0.0, 0.0)),
    TURNED: (Cues(0.45, -0.5, -0.3), Cues(0.05, -0.45, -0.3)),
}
"""Among few neighbours and among many. In a crowd they echo each other, so each tells less."""


def usual_trust(settings: GridSettings) -> float:
    """The share of neighbours that seek the same food as the fish."""
    return 1 - settings.decoy_share


def planner_parameters(settings: GridSettings, trust: float | None = None) -> list[float]:
    """The probability of missing a neighbour, the trust in one, and whether its move is shown."""
    trust = usual_trust(settings) if trust is None else trust
    return [1 - settings.observe_prob, trust, settings.neighbours == "moves"]


def planner_tables(settings: GridSettings, trust: float | None = None) -> Cells:
    """[table, cell], for a fish that takes this share of its neighbours to seek its own food."""
    torus = torus_of(settings)
    trust = usual_trust(settings) if trust is None else trust
    tables = np.zeros((_N_TABLES, table_length(torus)), np.float32)
    tables[LURE : LURE + N_MOVES] = around_self(torus, _lure(torus))

    # How many steps the neighbour is from sensing each cell: now, and before each move.
    now = steps_to_sense(torus, *offsets(torus))
    before = _steps_after_moving(torus, -1)
    regions = _regions_of_cues(torus, now, before)
    n_in_view = (settings.n_fish - 1) * settings.observe_prob * (now == 0).mean()
    # A neighbour that senses the food vanishes, so one that is visible rules out its square.
    doubt = max(1 - trust, LEAST_DOUBT)
    in_either_square = (now == 0) | (before == 0)
    newly_sensed = (now == 0) & (before > 0)  # Enough for one that was seen a step ago.
    for group, (sparse, crowded) in _CUES.items():
        pairs = zip(sparse, crowded, strict=True)
        cues = [np.interp(n_in_view, _NEIGHBOURS_IN_VIEW, pair) for pair in pairs]
        likelihood = np.exp(trust**2 * np.tensordot(cues, regions, 1))
        ruled_out = in_either_square if group == NEWCOMER else newly_sensed
        likelihood = np.where(ruled_out, doubt, likelihood)
        tables[group : group + N_MOVES] = around_neighbour(torus, likelihood)
    standing = np.where(now == 0, doubt, 1.0)
    tables[NEWCOMER + NO_MOVE] = around_neighbour(torus, standing[None])
    return tables


def _steps_after_moving(torus: Torus, direction: int) -> OffsetMap:
    """[move, row, column]: the steps to sense each cell after that move or, for -1, before it."""
    down, right = offsets(torus)
    down = down - direction * ROW_STEP[:N_MOVES, None, None]
    right = right - direction * COLUMN_STEP[:N_MOVES, None, None]
    return np.asarray(steps_to_sense(torus, down, right))


def _lure(torus: Torus) -> OffsetMap:
    steps = _steps_after_moving(torus, 1)
    return np.asarray(_LURE * _LURE_DECAY ** np.minimum(steps, 40) + _FAINT_LURE / (1 + steps) ** 2)


def _regions_of_cues(torus: Torus, now: OffsetMap, before: OffsetMap) -> OffsetMap:
    """[cue, move, row, column]: how strongly each of the `Cues` applies to food on each cell."""
    down, right = offsets(torus)
    row_step = ROW_STEP[:N_MOVES, None, None]
    column_step = COLUMN_STEP[:N_MOVES, None, None]
    ahead = down * row_step + right * column_step
    aside = abs(down * column_step + right * row_step)
    approached = (before - now) * np.exp(-now / _CUE_LENGTH)
    wake = ((aside <= torus.sensor_range) & (ahead < 0)) * np.exp(-now / _WAKE_LENGTH)
    flank = (abs(ahead) <= torus.sensor_range) * np.exp(-now / _CUE_LENGTH)
    return np.array([approached, wake, flank])
