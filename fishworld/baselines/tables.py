"""The rows of `Beliefs.tables`, and how a map of offsets is laid out in one."""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import N_MOVES, NO_MOVE, Torus

# Each group holds one table for each move, so a row is `group + move`.
SOCIAL_MOVE = 0
LURE = SOCIAL_MOVE + N_MOVES
NEWCOMER = LURE + N_MOVES
KEPT_COURSE = NEWCOMER + NO_MOVE + 1
TURNED = KEPT_COURSE + N_MOVES
N_TABLES = TURNED + N_MOVES
WITHIN_A_KIND = N_TABLES
"""For a discerning fish, they all come again as if no neighbour were a decoy."""
AGREEMENT = WITHIN_A_KIND + N_TABLES
"""Its two entries are the chances that the decoy is on the food's cell, and on a given other."""

OffsetMap = NDArray[np.float64]
"""[..., row, column] of the food, with the fish at `(rows // 2, columns // 2)`."""


def offsets(torus: Torus) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How far down and right of the fish each cell of an offset map lies."""
    down, right = np.indices((torus.rows, torus.columns))
    return down - torus.rows // 2, right - torus.columns // 2


def table_length(torus: Torus) -> int:
    # One spare row, for the slice that a neighbour in the top left corner needs.
    return (torus.rows + 2 * torus.sensor_range + 1) * (torus.columns + 2 * torus.sensor_range)


def around_neighbour(torus: Torus, maps: OffsetMap) -> OffsetMap:
    """Wrap a margin around each map, so that `belief.weigh` can centre it on any sensed cell."""
    sensor_range = torus.sensor_range
    return np.pad(
        maps, ((0, 0), (sensor_range, sensor_range + 1), (sensor_range, sensor_range)), "wrap"
    ).reshape(len(maps), -1)


def around_self(torus: Torus, maps: OffsetMap) -> OffsetMap:
    """Lay each map out like a belief."""
    margin = 2 * torus.sensor_range
    return np.pad(maps, ((0, 0), (0, margin + 1), (0, margin))).reshape(len(maps), -1)
