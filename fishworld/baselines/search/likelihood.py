"""P(a neighbour's last move | the food's offset from the cell that it moved into) (5.6)."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.memory import PolicyStates, is_unseen, memory_of, track
from fishworld.baselines.search.infotaxis import infotaxis_move
from fishworld.baselines.tables import OffsetMap, offsets
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, NO_MOVE, ROW_STEP, Torus, wrap
from fishworld.kernels.compiler import as_int, kernel
from fishworld.kernels.streams import below, draw

N_SEARCHES = 50_000
MAX_MOVES = 20_000_000
"""Large worlds stop here, short of `N_SEARCHES`."""
EXACT_DISTANCE = 16
"""Offsets this far beyond the sensed square share their counts, in bands that widen outwards."""
_BAND_GROWTH = 1.15
_PSEUDO_COUNT = 0.5
PROGRESS = np.dtype([(name, np.int64) for name in ("searches", "moves", "down", "right")])


@kernel
def count_infotaxis_moves(
    memories: PolicyStates, counts: NDArray[np.int64], progress: NDArray[Any], budget: int
) -> bool:
    """Count (move, offset after the move) over solo searches, the finding move included.

    Goes on from `progress` for `budget` moves, and returns whether the count is complete.
    """
    torus, memory, so_far = memories.torus, memory_of(memories, 0), progress[0]
    for _ in range(budget):
        if so_far.searches and is_unseen(memory, so_far.down, so_far.right):
            move = infotaxis_move(memory)
            track(memory, move)
            so_far.down = wrap(so_far.down - ROW_STEP[move], torus.rows)
            so_far.right = wrap(so_far.right - COLUMN_STEP[move], torus.columns)
            row = wrap(so_far.down + torus.rows // 2, torus.rows)
            counts[move, row, wrap(so_far.right + torus.columns // 2, torus.columns)] += 1
            so_far.moves += 1
        else:
            track(memory, as_int(NO_MOVE))
            so_far.down = below(draw(memory.record), torus.rows)
            so_far.right = below(draw(memory.record), torus.columns)
            so_far.searches += 1
        if so_far.searches > N_SEARCHES or so_far.moves == MAX_MOVES:
            return True
    return False


def pool_symmetries(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Add to [move, row, column] counts their mirror images and, on a square, their transposes."""
    _, rows, columns = counts.shape
    mirrored_rows = (2 * (rows // 2) - np.arange(rows)) % rows
    mirrored_columns = (2 * (columns // 2) - np.arange(columns)) % columns
    north, east, south, west = range(N_MOVES)
    counts = counts + counts[[south, east, north, west]][:, mirrored_rows]
    counts = counts + counts[[north, west, south, east]][:, :, mirrored_columns]
    if rows == columns:
        counts = counts + counts[[west, south, east, north]].transpose(0, 2, 1)
    return counts


def sensed_before_moving(torus: Torus) -> NDArray[np.bool_]:
    """[move, row, column]: the square around the cell that each move came from."""
    down, right = offsets(torus)
    square = np.maximum(abs(down), abs(right)) <= torus.sensor_range
    steps = zip(ROW_STEP[:N_MOVES], COLUMN_STEP[:N_MOVES], strict=True)
    return np.array([np.roll(square, (-down, -right), (0, 1)) for down, right in steps])


def likelihood_from_counts(torus: Torus, counts: NDArray[np.int64]) -> OffsetMap:
    """Normalise over the moves. Impossible offsets get 0, and merely unsampled ones do not."""
    smoothed: OffsetMap = counts.astype(np.float64) + _PSEUDO_COUNT
    for axis in (1, 2):
        smoothed = _share_within_bands(smoothed, axis, torus.sensor_range + EXACT_DISTANCE)
    smoothed[sensed_before_moving(torus)] = 0
    total = smoothed.sum(axis=0)
    return np.divide(smoothed, total, out=np.zeros_like(smoothed), where=total > 0)  # type: ignore[no-any-return]


def _share_within_bands(counts: OffsetMap, axis: int, exact: int) -> OffsetMap:
    offset = np.arange(counts.shape[axis]) - counts.shape[axis] // 2
    log_distance = functools.partial(np.emath.logn, _BAND_GROWTH)
    beyond = np.ceil(log_distance(np.maximum(abs(offset), exact) / exact))
    band = np.clip(offset, -exact, exact) + np.sign(offset) * beyond
    _, starts, widths = np.unique(band, return_index=True, return_counts=True)
    means = np.add.reduceat(counts, starts, axis) / np.expand_dims(widths, 2 - axis)
    return np.repeat(means, widths, axis)
