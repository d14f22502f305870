"""The quickest way to name a fish's neighbours in a crowd: a bit for each fish, on each line.

The neighbours are in both the band of rows and the band of columns that cross at its square.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import Torus, sensed_side, wrap
from fishworld.grid.world import Numbers, School
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record

Bands = NDArray[np.uint64]
"""[word of fish, row or column, axis]. The first lines come again after the last, so none wraps."""

_WORD = 64
_MOST_FISH = 4 * _WORD
"""A viewer reads every word, so with more fish it is quicker to look in each cell."""


def new_bands(settings: WorldSettings) -> Bands:
    n_words = -(-settings.n_fish // _WORD) if settings.n_fish <= _MOST_FISH else 0
    return np.zeros((n_words, max(settings.shape) + 2 * settings.sensor_range, 2), np.uint64)


@inline
def toggle(torus: Torus, bands: Bands, school: School, present: Numbers) -> None:
    """Enter these fish, or take them out again."""
    for number in present:
        lines, bit = bands[np.uint64(number // _WORD)], np.uint64(1) << np.uint64(number % _WORD)
        row, column = school[number].row, school[number].column
        lines[row, 0] ^= bit
        lines[column, 1] ^= bit
    for lines in bands:
        for line in range(2 * torus.sensor_range):
            lines[np.uint64(torus.rows + line), 0] = lines[line, 0]
            lines[np.uint64(torus.columns + line), 1] = lines[line, 1]


@inline
def list_square(torus: Torus, bands: Bands, viewer: Record, nearby: Numbers) -> int:
    """List the other fish in a viewer's square. Returns how many."""
    top = wrap(viewer.row - torus.sensor_range, torus.rows)
    left, n_nearby = wrap(viewer.column - torus.sensor_range, torus.columns), 0
    for word in range(len(bands)):
        in_rows = in_columns = np.uint64(0)
        for line in range(sensed_side(torus)):
            in_rows |= bands[word, np.uint64(top + line), 0]
            in_columns |= bands[word, np.uint64(left + line), 1]
        itself = np.uint64(word == viewer.number // _WORD) << np.uint64(viewer.number % _WORD)
        near = in_rows & in_columns & ~itself
        while near:
            rest = near & (near - np.uint64(1))
            exponent = (np.float64(near ^ rest).view(np.int64) >> 52) - 1023  # Of the lowest bit.
            nearby[np.uint64(n_nearby)] = _WORD * word + exponent
            near, n_nearby = rest, n_nearby + 1
    return n_nearby
