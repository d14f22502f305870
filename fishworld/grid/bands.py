"""Finding a fish's neighbours with bit masks.

Each row and each column of the torus has a mask, with a bit set for every fish that is on it. The
fish in a viewer's square are those that are both in its band of rows and in its band of columns.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import Torus, sensed_side
from fishworld.grid.world import Numbers, School
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record

Bands = NDArray[np.uint64]
"""[group of 64 fish, entry]: the mask of the first row, that of the first column, and so on.

`sensor_range` lines from the far side are repeated at each end, so that no band has to wrap.
"""

_ROW, _COLUMN = range(2)
_GROUP = 64
_MOST_FISH = 4 * _GROUP
"""A viewer reads every group's masks, so with more fish it is quicker to look in each cell."""
_MOST_WIPED = 512
"""Up to this many masks, zeroing all of them is quicker than finding those that were used."""


def new_bands(settings: WorldSettings) -> Bands:
    """Empty masks, or none at all if there are too many fish for them."""
    n_groups = -(-settings.n_fish // _GROUP) if settings.n_fish <= _MOST_FISH else 0
    n_lines = max(settings.shape) + 2 * settings.sensor_range
    return np.zeros((n_groups, 2 * n_lines), np.uint64)


@inline
def _entry(axis: int, line: int) -> np.uint64:
    """Where the mask of a row or a column is kept. Lines count from the first repeated one."""
    return np.uint64(2 * line + axis)


@inline
def toggle(torus: Torus, bands: Bands, school: School, present: Numbers) -> None:
    """Enter these fish in the masks, or take them out again."""
    margin = torus.sensor_range
    for place in range(len(present)):
        number = present[place]
        masks = bands[np.uint64(number // _GROUP)]
        bit = np.uint64(1) << np.uint64(number % _GROUP)
        row_entry = _entry(_ROW, margin + school[number].row)
        column_entry = _entry(_COLUMN, margin + school[number].column)
        masks[row_entry] ^= bit
        masks[column_entry] ^= bit
    for group in range(len(bands)):
        masks = bands[group]
        for axis, size in ((_ROW, torus.rows), (_COLUMN, torus.columns)):
            for line in range(margin):
                masks[_entry(axis, line)] = masks[_entry(axis, size + line)]
                masks[_entry(axis, size + margin + line)] = masks[_entry(axis, margin + line)]


@inline
def clear(torus: Torus, bands: Bands, school: School, present: Numbers) -> None:
    """Undo the `toggle` that entered these fish."""
    if bands.size <= _MOST_WIPED:
        for group in range(len(bands)):
            for entry in range(bands.shape[1]):
                bands[group, entry] = 0
    else:
        toggle(torus, bands, school, present)


@inline
def _place_of_bit(bit: np.uint64) -> int:
    """Which bit is the only one that is set. As a float, the number has that as its exponent."""
    return as_int((np.float64(bit).view(np.int64) >> 52) - 1023)


@inline
def list_square(torus: Torus, bands: Bands, viewer: Record, nearby: Numbers) -> int:
    """List in `nearby` the other fish in a viewer's square. Returns how many there are."""
    n_nearby = 0
    for group in range(len(bands)):
        in_rows = in_columns = np.uint64(0)
        for line in range(sensed_side(torus)):
            in_rows |= bands[group, _entry(_ROW, viewer.row + line)]
            in_columns |= bands[group, _entry(_COLUMN, viewer.column + line)]
        itself = np.uint64(group == viewer.number // _GROUP) << np.uint64(viewer.number % _GROUP)
        near = in_rows & in_columns & ~itself
        while near:
            without_lowest = near & (near - np.uint64(1))
            nearby[np.uint64(n_nearby)] = _GROUP * group + _place_of_bit(near ^ without_lowest)
            n_nearby += 1
            near = without_lowest
    return n_nearby
