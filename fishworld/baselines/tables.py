"""Maps of offsets from a fish, and how they are laid out as the rows of `Beliefs.tables`."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import padded_width
from fishworld.grid.torus import Torus

OffsetMap = NDArray[np.float64]
"""[..., row, column] of the food, with the fish at `(rows // 2, columns // 2)`."""


def offsets(torus: Torus) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How far down and right of the fish each cell of an offset map lies."""
    down, right = np.indices((torus.rows, torus.columns))
    return down - torus.rows // 2, right - torus.columns // 2


def table_length(torus: Torus) -> int:
    """The number of cells in a table: the torus, a margin on each side, and one spare line.

    The spare line is for the slice that a neighbour in the top left corner needs.
    """
    return (torus.rows + 2 * torus.sensor_range + 1) * padded_width(torus)


def around_neighbour(torus: Torus, maps: OffsetMap) -> OffsetMap:
    """Each map as a table with a wrapped margin, so that it can be centred on any sensed cell."""
    margin = torus.sensor_range
    padded = np.pad(maps, ((0, 0), (margin, margin + 1), (margin, margin)), "wrap")
    return padded.reshape(len(maps), -1)


def around_self(torus: Torus, maps: OffsetMap) -> OffsetMap:
    """Each map as a table whose cells line up with those of a belief."""
    padding = 2 * torus.sensor_range
    padded = np.pad(maps, ((0, 0), (0, padding + 1), (0, padding)))
    return padded.reshape(len(maps), -1)
