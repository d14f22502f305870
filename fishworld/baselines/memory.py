"""What a scripted fish remembers: its own path, and the cells that it has sensed.

A fish knows no absolute position. The centre of its map is the cell where its episode began.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, sensed_side, wrap
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record

NO_BELIEF = -1
WORD_BITS = 32

POLICY_RECORD = np.dtype(
    [
        ("stream", np.uint64),
        ("moves_made", np.int32),
        ("belief", np.int32),  # Its row of `Beliefs.cells`, or NO_BELIEF.
        ("row", np.uint16),
        ("column", np.uint16),
        ("target_row", np.uint16),  # Where `lookahead` is heading across explored ground.
        ("target_column", np.uint16),
        ("policy", np.uint8),  # Its code in a table of scripts.
        ("has_map", np.uint8),
        ("observes", np.uint8),  # It reads more of its observation than its own last move.
        ("awake", np.uint8),  # It has seen an observation.
        ("aimless", np.uint8),  # No move offered any gain at its last choice.
    ],
    align=True,
)
WINDOW = np.dtype([("word", np.uint32), ("bits", np.uint32)])


class PolicyStates(NamedTuple):
    """The memories of many fish."""

    torus: Torus
    records: NDArray[Any]
    seen: NDArray[np.uint32]
    """[fish, row, word]: one bit for each column."""
    windows: NDArray[Any]
    """[column, piece]: the bits of a row that a fish in that column senses."""


class PolicyState(NamedTuple):
    """One fish's part of `PolicyStates`."""

    torus: Torus
    record: Record
    seen: NDArray[np.uint32]
    windows: NDArray[Any]


def words_in_row(torus: Torus) -> int:
    return -(-torus.columns // WORD_BITS)


def sensed_windows(torus: Torus) -> NDArray[Any]:
    columns = np.arange(torus.columns)
    sensed = np.zeros((torus.columns, words_in_row(torus) * WORD_BITS), np.bool_)
    for right in range(-torus.sensor_range, torus.sensor_range + 1):
        sensed[columns, (columns + right) % torus.columns] = True
    bits = np.packbits(sensed, axis=1, bitorder="little").view("<u4")
    n_pieces = np.count_nonzero(bits, axis=1).max()
    windows = np.zeros((torus.columns, n_pieces), WINDOW)
    windows["word"] = np.argsort(bits == 0, axis=1, kind="stable")[:, :n_pieces]
    windows["bits"] = np.take_along_axis(bits, windows["word"], axis=1)
    return windows


@functools.partial(helper, inline="always")  # A compiled call cannot return a record.
def memory_of(memories: PolicyStates, who: int) -> PolicyState:
    return PolicyState(memories.torus, memories.records[who], memories.seen[who], memories.windows)


@inline
def _count_bits(bits: np.uint32) -> int:
    count = 0
    while bits:  # The compiler knows this loop, and makes it one instruction.
        bits = np.uint32(bits & (bits - 1))
        count += 1
    return count


@inline
def _seen_bit(memory: PolicyState, row: int, column: int) -> int:
    return as_int(memory.seen[row, column // WORD_BITS]) >> column % WORD_BITS & 1


@inline
def is_unseen(memory: PolicyState, down: int, right: int) -> bool:
    """Whether the fish has never sensed the cell at this offset, at most a lap away."""
    row = wrap(memory.record.row + down, memory.torus.rows)
    return not _seen_bit(memory, row, wrap(memory.record.column + right, memory.torus.columns))


@inline
def unseen_in_strips(memory: PolicyState, row: int, column: int) -> tuple[int, int, int, int]:
    """How many unseen cells each move would uncover from a cell."""
    rows, columns, sensor_range = memory.torus
    north = east = south = west = sensed_side(memory.torus)
    above, below = wrap(row - sensor_range - 1, rows), wrap(row + sensor_range + 1, rows)
    for piece in range(memory.windows.shape[1]):
        window = memory.windows[column, piece]
        if not window.bits:
            break
        north -= _count_bits(np.uint32(memory.seen[above, window.word] & window.bits))
        south -= _count_bits(np.uint32(memory.seen[below, window.word] & window.bits))
    left, right = wrap(column - sensor_range - 1, columns), wrap(column + sensor_range + 1, columns)
    for down in range(-sensor_range, sensor_range + 1):
        east -= _seen_bit(memory, wrap(row + down, rows), right)
        west -= _seen_bit(memory, wrap(row + down, rows), left)
    return north, east, south, west


@inline
def track(memory: PolicyState, last_move: int) -> None:
    """Follow the fish's own last move, and mark its square. `NO_MOVE` begins a new episode."""
    (rows, columns, sensor_range), record = memory.torus, memory.record
    if last_move == NO_MOVE:
        record.row = record.target_row = rows // 2
        record.column = record.target_column = columns // 2
        # Only rows near the start can be marked, so a short episode is cheap on any grid.
        farthest = record.moves_made + sensor_range
        memory.seen[max(rows // 2 - farthest, 0) : rows // 2 + farthest + 1] = 0
        record.moves_made = -1
    row = record.row = wrap(record.row + ROW_STEP[last_move], rows)
    column = record.column = wrap(record.column + COLUMN_STEP[last_move], columns)
    record.moves_made += 1
    for piece in range(memory.windows.shape[1]):
        word, bits = memory.windows[column, piece].word, memory.windows[column, piece].bits
        for down in range(-sensor_range, sensor_range + 1):
            memory.seen[wrap(row + down, rows), word] |= bits
