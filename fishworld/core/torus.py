"""Directions and distances on the torus."""

from typing import Any, NamedTuple

import numpy as np

from fishworld.core.compiler import as_int, inline

NORTH, EAST, SOUTH, WEST, NO_MOVE = range(5)
N_MOVES = 4
MOVE_NAMES = ("north", "east", "south", "west")
ROW_STEP = np.array([-1, 0, 1, 0, 0])
COLUMN_STEP = np.array([0, 1, 0, -1, 0])


class Torus(NamedTuple):
    rows: int
    columns: int
    reach: int
    """The sensor range."""


@inline
def sensed_side(torus: Torus) -> int:
    return 2 * torus.reach + 1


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
def sensed_index(torus: Torus, down: int, right: int) -> int:
    """Where a cell at this offset from a fish stands in its sensed square, or -1 outside it."""
    side = sensed_side(torus)
    row = wrap(down + torus.reach, torus.rows)
    column = wrap(right + torus.reach, torus.columns)
    return row * side + column if max(row, column) < side else -1


@inline
def strip_offset(torus: Torus, move: int, along: int) -> tuple[int, int]:
    """Cell `along` (-reach to reach) of the strip that `move` uncovers, seen before the move."""
    down, right = ROW_STEP[move], COLUMN_STEP[move]
    ahead = torus.reach + 1
    return down * ahead + right * along, right * ahead + down * along


@inline
def steps_to_sense(torus: Torus, down: Any, right: Any) -> Any:
    """The fewest moves after which a cell at this offset is sensed. Python may pass arrays."""
    vertical = np.minimum(down % torus.rows, -down % torus.rows)
    horizontal = np.minimum(right % torus.columns, -right % torus.columns)
    return np.maximum(vertical - torus.reach, 0) + np.maximum(horizontal - torus.reach, 0)
