"""Directions and distances on the torus."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import as_int, compile_in, inline

NORTH, EAST, SOUTH, WEST, NO_MOVE = range(5)
N_MOVES = 4
STAY = NO_MOVE
ROW_STEP = np.array([-1, 0, 1, 0, 0])
COLUMN_STEP = np.array([0, 1, 0, -1, 0])
LINE_WIDTH = len(ROW_STEP)


class Torus(NamedTuple):
    rows: int
    columns: int
    sensor_range: int


class _UsualTorus(Torus):
    """Has kernels of its own, which are quicker because their loops over a square unroll."""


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
    up, left = torus.rows // 2, torus.columns // 2
    return wrap(down + up, torus.rows) - up, wrap(right + left, torus.columns) - left


@inline
def is_sensed(torus: Torus, down: int, right: int) -> bool:
    """Whether a fish senses the cell at this offset, which is at most a lap away."""
    # The unsensed distances form one range, and an unsigned comparison tests both its ends.
    side, beyond = sensed_side(torus), torus.sensor_range + 1
    in_rows = np.uint64(abs(down) - beyond) >= np.uint64(torus.rows - side)
    return in_rows & (np.uint64(abs(right) - beyond) >= np.uint64(torus.columns - side))  # type: ignore[return-value]


@inline
def sensed_index(torus: Torus, down: int, right: int) -> int:
    """Where a sensed cell at this offset from a fish stands in its square."""
    row = wrap(down + torus.sensor_range, torus.rows)
    return row * sensed_side(torus) + wrap(right + torus.sensor_range, torus.columns)


@inline
def strip_offset(torus: Torus, move: int, along: int) -> tuple[int, int]:
    """Cell `along` (0 in the middle) of the strip that `move` uncovers, seen before the move."""
    down, right = ROW_STEP[move], COLUMN_STEP[move]
    ahead = torus.sensor_range + 1
    return down * ahead + right * along, right * ahead + down * along


@inline
def steps_to_sense(torus: Torus, down: Any, right: Any) -> Any:
    """The fewest moves after which a cell at this offset is sensed. Python may pass arrays."""
    down, right = down % torus.rows, right % torus.columns
    vertical = np.minimum(down, torus.rows - down)
    horizontal = np.minimum(right, torus.columns - right)
    return np.maximum(vertical - torus.sensor_range, 0) + np.maximum(
        horizontal - torus.sensor_range, 0
    )
