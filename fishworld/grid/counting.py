"""The quickest views of a crowd: count all fish on planes, and copy a square of those for each.

The planes repeat their first rows and columns after their last, so that no square wraps.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.fish import Numbers, School
from fishworld.grid.observation import FIRST_MOVE_PLANE, Observation, plane_start
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE, Torus, sensed_side, wrap
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record
from fishworld.kernels.vectors import load_eight, store_eight

Counts = NDArray[np.uint8]
"""[row, column, last move] as `_index` lays them out. Empty if fish see other than the truth."""

_WORD = 8
_N_PLANES = NO_MOVE + 1
_MAX_BYTES = 2**18
"""Larger planes would not stay in the processor's cache."""


def new_counts(settings: WorldSettings) -> Counts:
    side = 2 * settings.sensor_range + 1
    length = _WORD + _N_PLANES * (settings.shape[0] + side) * (settings.shape[1] + side)
    truthful = settings.neighbours == "moves" and settings.observe_prob == 1
    return np.zeros(length if truthful and 1 < side <= _WORD and length < _MAX_BYTES else 0, np.uint8)


@inline
def _index(torus: Torus, move: int, row: int, column: int) -> int:
    side = sensed_side(torus)
    return _WORD + (move * (torus.rows + side) + row) * (torus.columns + side) + column


@inline
def add(torus: Torus, counts: Counts, school: School, present: Numbers, keep: int) -> None:
    """Count these fish, or if not `keep`, clear their cells again."""
    for place in range(len(present)):
        fish = school[present[place]]
        move, row, column = as_int(fish.last_move), as_int(fish.row), as_int(fish.column)
        # A fish that is not repeated is counted again on a spare line, which spares a branch.
        down = min(torus.rows, torus.rows + 2 * torus.sensor_range - row) * (torus.columns + sensed_side(torus))
        right = min(torus.columns, torus.columns + 2 * torus.sensor_range - column)
        index = _index(torus, move, row, column)
        count = (counts[np.uint64(index)] + 1 - fish.hidden) * keep
        counts[np.uint64(index)] = counts[np.uint64(index + right)] = count
        counts[np.uint64(index + down)] = counts[np.uint64(index + down + right)] = count


@inline
def copy_square(torus: Torus, counts: Counts, viewer: Record, view: Observation) -> None:
    side, first = sensed_side(torus), plane_start(torus, FIRST_MOVE_PLANE)
    top = wrap(viewer.row - torus.sensor_range, torus.rows)
    left = wrap(viewer.column - torus.sensor_range, torus.columns)
    # Each line is copied as the word that ends with it. Going backwards, the next line overwrites
    # the excess, and at last the end of the food's plane is put back.
    kept = load_eight(view, first - _WORD)
    for move in range(NO_MOVE, -1, -1):
        for line in range(side - 1, -1, -1):
            word = load_eight(counts, _index(torus, move, top + line, left + side - _WORD))
            store_eight(view, first + (move * side + line + 1) * side - _WORD, word)
    store_eight(view, first - _WORD, kept)
    itself = plane_start(torus, FIRST_MOVE_PLANE + viewer.last_move) + first // 2
    view[np.uint64(itself)] -= 1 - viewer.hidden
