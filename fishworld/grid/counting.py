"""The quickest way to show a crowd its neighbours, where all fish see one another alike.

All fish are counted once, on a plane of the whole torus for each last move. A viewer's planes of
neighbours are then a square that is copied out of those, less the viewer itself.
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
"""[row, last move, column], flat. It is empty where the planes cannot be used.

The first rows and columns are repeated after the last, so that no square has to wrap.
"""

_WORD = 8
"""The bytes that are copied at once."""
_N_PLANES = NO_MOVE + 1
_WIDTH = 192
"""Fixed, so that a square's lines lie at constant offsets. Powers of two collide in the cache."""


def new_counts(settings: WorldSettings) -> Counts:
    """Empty planes, or none at all if this method does not suit the settings."""
    rows, columns = settings.shape
    side = 2 * settings.sensor_range + 1
    is_same_for_all = settings.neighbours == "moves" and settings.observe_prob == 1
    is_usable = is_same_for_all and 1 < side <= _WORD and columns + side <= _WIDTH
    return np.zeros(_index(0, rows + side, 0) if is_usable else 0, np.uint8)


@inline
def _index(move: int, row: int, column: int) -> int:
    """Where a count is kept. One spare word comes first, since words are read by their ends."""
    return _WORD + (row * _N_PLANES + move) * _WIDTH + column


@inline
def _count_at(counts: Counts, fish: Record) -> int:
    """How many fish on this one's cell have made the same last move."""
    index = _index(as_int(fish.last_move), as_int(fish.row), as_int(fish.column))
    return as_int(counts[np.uint64(index)])


@inline
def _set_count(torus: Torus, counts: Counts, fish: Record, count: int) -> None:
    """Write the count of this fish's cell and last move, wherever that cell is repeated too."""
    move = as_int(fish.last_move)
    row = as_int(fish.row)
    column = as_int(fish.column)
    # A cell that is not repeated is written again on a spare line, which spares a branch.
    for each_row in (row, torus.rows + min(row, 2 * torus.sensor_range)):
        for each_column in (column, torus.columns + min(column, 2 * torus.sensor_range)):
            counts[np.uint64(_index(move, each_row, each_column))] = count


@inline
def count(torus: Torus, counts: Counts, school: School, present: Numbers) -> bool:
    """Count these fish, unless hidden. Gives up, and returns False, if a count would overflow."""
    for place in range(len(present)):
        fish = school[present[place]]
        total = _count_at(counts, fish) + 1 - fish.hidden
        if total > MAX_COUNT:
            clear(torus, counts, school, present)
            return False
        _set_count(torus, counts, fish, total)
    return True


@inline
def clear(torus: Torus, counts: Counts, school: School, present: Numbers) -> None:
    """Undo `count`."""
    for place in range(len(present)):
        _set_count(torus, counts, school[present[place]], 0)


@inline
def copy_square(torus: Torus, counts: Counts, viewer: Record, view: Observation) -> None:
    """Overwrite a viewer's planes of neighbours, and erase its plane of food."""
    side = sensed_side(torus)
    first = plane_start(torus, FIRST_MOVE_PLANE)
    top = wrap(viewer.row - torus.sensor_range, torus.rows)
    left = wrap(viewer.column - torus.sensor_range, torus.columns)
    corner = _index(0, top, left) - _index(0, 0, 0)
    own_entry = plane_start(torus, FIRST_MOVE_PLANE + viewer.last_move) + side * side // 2
    others_here = _count_at(counts, viewer) - (1 - viewer.hidden)
    # Each line is copied as the word that ends with it. Going backwards, the next line overwrites
    # the excess, and that of the very first falls on the plane of food.
    for move in range(NO_MOVE, -1, -1):
        for line in range(side - 1, -1, -1):
            word = load_eight(counts, corner + _index(move, line, side - _WORD))
            store_eight(view, first + (move * side + line + 1) * side - _WORD, word)
    for entry in range(first):
        view[entry] = 0
    view[np.uint64(own_entry)] = others_here
