"""Directions and distances on the torus: a grid whose opposite edges are joined.

Rows count downwards, to the south, and columns to the right. A fish senses the square of cells
within `sensor_range` of its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import as_int, compile_in, inline

NORTH, EAST, SOUTH, WEST, NO_MOVE = range(5)
N_MOVES = 4
STAY = NO_MOVE
"""One code serves both for staying, and for a fish that has not yet moved."""
ROW_STEP = np.array([-1, 0, 1, 0, 0])
COLUMN_STEP = np.array([0, 1, 0, -1, 0])
LINE_WIDTH = len(ROW_STEP)


class Torus(NamedTuple):
    """The size of the grid, and how far a fish senses."""

    rows: int
    columns: int
    sensor_range: int


class _UsualTorus(Torus):
    """One with the default sensor range. Its kernels are quicker, since their loops unroll."""


_USUAL_RANGE = 2
compile_in(_UsualTorus, sensor_range=_USUAL_RANGE)


def new_torus(shape: tuple[int, int], sensor_range: int) -> Torus:
    return (_UsualTorus if sensor_range == _USUAL_RANGE else Torus)(*shape, sensor_range)


def next_lines(torus: Torus) -> NDArray[Any]:
    """A table of where moves lead, which is quicker to read than it is to `wrap`.

    Entry `LINE_WIDTH * line + move` has the `row` that the move reaches from the row of that
    number, and the `column` that it reaches from the column of that number.
    """
    lines = np.arange(max(torus.rows, torus.columns))[:, None]
    table = np.zeros((len(lines), LINE_WIDTH), [("row", np.uint16), ("column", np.uint16)])
    table["row"] = (lines + ROW_STEP) % torus.rows
    table["column"] = (lines + COLUMN_STEP) % torus.columns
    return table.ravel()


@inline
def sensed_side(torus: Torus) -> int:
    """The side of the square that a fish senses."""
    return 2 * torus.sensor_range + 1


@inline
def opposite(move: int) -> int:
    return (move + 2) % N_MOVES


@inline
def wrap(position: int, size: int) -> int:
    """`position % size` for a position less than one lap outside, without a slow division."""
    # As unsigned numbers the wrong candidates are larger, and the compiler learns that the
    # result is not negative, which spares a check wherever it is an index.
    candidates = np.uint32(position), np.uint32(position + size), np.uint32(position - size)
    return as_int(min(candidates))


@inline
def shortest_way(torus: Torus, down: int, right: int) -> tuple[int, int]:
    """An offset of less than a lap, the short way round. Ties go north and west."""
    up = torus.rows // 2
    left = torus.columns // 2
    return wrap(down + up, torus.rows) - up, wrap(right + left, torus.columns) - left


@inline
def is_sensed(torus: Torus, down: int, right: int) -> bool:
    """Whether a fish senses the cell at this offset, which is at most a lap away."""
    # The unsensed distances form one range, and an unsigned comparison tests both its ends.
    side = sensed_side(torus)
    beyond = torus.sensor_range + 1
    in_rows = np.uint64(abs(down) - beyond) >= np.uint64(torus.rows - side)
    in_columns = np.uint64(abs(right) - beyond) >= np.uint64(torus.columns - side)
    return in_rows & in_columns  # type: ignore[return-value]


@inline
def sensed_index(torus: Torus, down: int, right: int) -> int:
    """Where a sensed cell at this offset from a fish stands in its square."""
    row = wrap(down + torus.sensor_range, torus.rows)
    column = wrap(right + torus.sensor_range, torus.columns)
    return row * sensed_side(torus) + column


@inline
def strip_offset(torus: Torus, move: int, along: int) -> tuple[int, int]:
    """The offset, before a move, of one cell in the strip that the move brings into the square.

    `along` counts the strip's cells from its middle.
    """
    down = ROW_STEP[move]
    right = COLUMN_STEP[move]
    ahead = torus.sensor_range + 1
    return down * ahead + right * along, right * ahead + down * along


@inline
def steps_to_sense(torus: Torus, down: Any, right: Any) -> Any:
    """The fewest moves after which a cell at this offset is sensed. Python may pass arrays."""
    rows_away = np.minimum(down % torus.rows, torus.rows - down % torus.rows)
    columns_away = np.minimum(right % torus.columns, torus.columns - right % torus.columns)
    vertical_moves = np.maximum(rows_away - torus.sensor_range, 0)
    horizontal_moves = np.maximum(columns_away - torus.sensor_range, 0)
    return vertical_moves + horizontal_moves
