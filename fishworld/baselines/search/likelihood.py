"""The social fish's model of its neighbours (paragraph 5.6), fitted on simulated searches.

The model is P(a neighbour's last move | the food's offset from the cell that it moved into). It is
estimated by letting one infotaxis fish search many times, and counting its moves.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import new_memories
from fishworld.baselines.decide import decisions_per_call
from fishworld.baselines.memory import PolicyStates, is_unseen, memory_of, track
from fishworld.baselines.search.infotaxis import INFOTAXIS, infotaxis_move
from fishworld.baselines.tables import OffsetMap, offsets
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import (
    COLUMN_STEP,
    EAST,
    N_MOVES,
    NO_MOVE,
    NORTH,
    ROW_STEP,
    SOUTH,
    WEST,
    Torus,
    wrap,
)
from fishworld.kernels.compiler import as_int, kernel
from fishworld.kernels.interpreter import never_interpreted
from fishworld.kernels.streams import FITTING, below, draw, streams_for

N_SEARCHES = 50_000
MAX_MOVES = 20_000_000
"""On a large torus, counting stops after this many moves, short of `N_SEARCHES`."""
EXACT_DISTANCE = 16
"""Offsets this far beyond the sensed square share their counts, in bands that widen outwards."""
_BAND_GROWTH = 1.15
_PSEUDO_COUNT = 0.5
_PROGRESS = np.dtype([(name, np.int64) for name in ("searches", "moves", "down", "right")])
"""How many searches and moves have been counted, and the food's offset in the current search."""


@functools.lru_cache(maxsize=16)
@never_interpreted
def infotaxis_likelihood(torus: Torus) -> OffsetMap:
    """[move, row, column]: the table that social fish use by default, fitted with a fixed seed."""
    alone = WorldSettings((torus.rows, torus.columns), torus.sensor_range, n_fish=1)
    memories, _ = new_memories(alone, [INFOTAXIS], 1)
    memories.records["stream"] = streams_for(FITTING, 0, 0, 1)
    counts = np.zeros((N_MOVES, torus.rows, torus.columns), np.int64)
    progress = np.zeros(1, _PROGRESS)
    budget = decisions_per_call(torus, None, 1)
    while not _count_moves(memories, counts, progress, budget):
        pass
    likelihood = likelihood_from_counts(torus, pool_symmetries(counts))
    likelihood.flags.writeable = False
    return likelihood


@kernel
def _count_moves(
    memories: PolicyStates, counts: NDArray[np.int64], progress: NDArray[Any], budget: int
) -> bool:
    """Count (move, food's offset after the move) over solo searches, the finding move included.

    Goes on from `progress` for `budget` moves, and returns whether the count is complete.
    """
    torus, memory, so_far = memories.torus, memory_of(memories, 0), progress[0]
    for _ in range(budget):
        is_searching = so_far.searches and is_unseen(memory, so_far.down, so_far.right)
        if is_searching:
            move = infotaxis_move(memory)
            track(memory, move)
            so_far.down = wrap(so_far.down - ROW_STEP[move], torus.rows)
            so_far.right = wrap(so_far.right - COLUMN_STEP[move], torus.columns)
            row = wrap(so_far.down + torus.rows // 2, torus.rows)
            column = wrap(so_far.right + torus.columns // 2, torus.columns)
            counts[move, row, column] += 1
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
    counts = counts + counts[[SOUTH, EAST, NORTH, WEST]][:, mirrored_rows]
    counts = counts + counts[[NORTH, WEST, SOUTH, EAST]][:, :, mirrored_columns]
    if rows == columns:
        counts = counts + counts[[WEST, SOUTH, EAST, NORTH]].transpose(0, 2, 1)
    return counts


def sensed_before_moving(torus: Torus) -> NDArray[np.bool_]:
    """[move, row, column]: the square around the cell that each move came from."""
    down, right = offsets(torus)
    square = np.maximum(abs(down), abs(right)) <= torus.sensor_range
    return np.array(
        [np.roll(square, (-ROW_STEP[move], -COLUMN_STEP[move]), (0, 1)) for move in range(N_MOVES)]
    )


def likelihood_from_counts(torus: Torus, counts: NDArray[np.int64]) -> OffsetMap:
    """Smooth the counts, and normalise them over the moves.

    Offsets that are impossible get 0, but those that were merely never sampled do not.
    """
    smoothed: OffsetMap = counts.astype(np.float64) + _PSEUDO_COUNT
    for axis in (1, 2):
        smoothed = _average_within_bands(smoothed, axis, torus.sensor_range + EXACT_DISTANCE)
    smoothed[sensed_before_moving(torus)] = 0
    total = smoothed.sum(axis=0)
    likelihood = np.zeros_like(smoothed)
    np.divide(smoothed, total, out=likelihood, where=total > 0)
    return likelihood


def _average_within_bands(counts: OffsetMap, axis: int, exact: int) -> OffsetMap:
    """Along one axis, replace the counts more than `exact` cells away by their band's mean."""
    offset = np.arange(counts.shape[axis]) - counts.shape[axis] // 2
    relative_distance = np.maximum(abs(offset), exact) / exact
    n_bands_beyond = np.ceil(np.emath.logn(_BAND_GROWTH, relative_distance))
    band = np.clip(offset, -exact, exact) + np.sign(offset) * n_bands_beyond
    _, starts, widths = np.unique(band, return_index=True, return_counts=True)
    means = np.add.reduceat(counts, starts, axis) / np.expand_dims(widths, 2 - axis)
    return np.repeat(means, widths, axis)
