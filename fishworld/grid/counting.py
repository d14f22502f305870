"""The quickest views of a crowd: count all fish on planes, and copy a square of those for each.

The planes repeat their first rows and columns after their last, so that no square wraps.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.observation import FIRST_MOVE_PLANE, MAX_COUNT, Observation, plane_start
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE, Torus, sensed_side, wrap
from fishworld.grid.world import Numbers, School
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record
from fishworld.kernels.vectors import load_eight, store_eight

Counts = NDArray[np.uint8]
"""[row, last move, column], flat. It is empty where the planes cannot be used."""

_WORD = 8
_N_PLANES = NO_MOVE + 1
_WIDTH = 192
"""Fixed, so that a square's lines lie at constant offsets. Powers of two collide in the cache."""


def new_counts(settings: WorldSettings) -> Counts:
    (rows, columns), side = settings.shape, 2 * settings.sensor_range + 1
    same_for_all = settings.neighbours == "moves" and settings.observe_prob == 1
    usable = same_for_all and 1 < side <= _WORD and columns + side <= _WIDTH
    return np.zeros(_index(0, rows + side, 0) if usable else 0, np.uint8)


@inline
def _index(move: int, row: int, column: int) -> int:
    return _WORD + (row * _N_PLANES + move) * _WIDTH + column


@inline
def _write(torus: Torus, counts: Counts, fish: Record, added: int, kept: int) -> int:
    move, row, column = as_int(fish.last_move), as_int(fish.row), as_int(fish.column)
    total = as_int(counts[np.uint64(_index(move, row, column))]) * kept + added
    # A cell that is not repeated is written again on a spare line, which spares a branch.
    for each_row in (row, torus.rows + min(row, 2 * torus.sensor_range)):
        for each_column in (column, torus.columns + min(column, 2 * torus.sensor_range)):
            counts[np.uint64(_index(move, each_row, each_column))] = total & MAX_COUNT
    return total


@inline
def count(torus: Torus, counts: Counts, school: School, present: Numbers) -> bool:
    """Count these fish. Gives up, and returns False, if a count would overflow."""
    for place in range(len(present)):
        fish = school[present[place]]
        if _write(torus, counts, fish, 1 - fish.hidden, 1) > MAX_COUNT:
            clear(torus, counts, school, present)
            return False
    return True


@inline
def clear(torus: Torus, counts: Counts, school: School, present: Numbers) -> None:
    for place in range(len(present)):
        _write(torus, counts, school[present[place]], 0, 0)


@inline
def copy_square(torus: Torus, counts: Counts, viewer: Record, view: Observation) -> None:
    side, first = sensed_side(torus), plane_start(torus, FIRST_MOVE_PLANE)
    top = wrap(viewer.row - torus.sensor_range, torus.rows)
    left = wrap(viewer.column - torus.sensor_range, torus.columns)
    corner = _index(0, top, left) - _index(0, 0, 0)
    # Each line is copied as the word that ends with it. Going backwards, the next line overwrites
    # the excess, and at last the end of the food's plane is put back.
    kept = load_eight(view, first - _WORD)
    for move in range(NO_MOVE, -1, -1):
        for line in range(side - 1, -1, -1):
            word = load_eight(counts, corner + _index(move, line, side - _WORD))
            store_eight(view, first + (move * side + line + 1) * side - _WORD, word)
    store_eight(view, first - _WORD, kept)
    itself = plane_start(torus, FIRST_MOVE_PLANE + viewer.last_move) + first // 2
    view[np.uint64(itself)] -= 1 - viewer.hidden
