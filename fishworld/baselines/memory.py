"""What a scripted fish remembers: its own path, and the cells that it has sensed.

A fish knows no absolute position. The centre of its map is the cell where its episode began.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.settings import MAX_SIDE
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, sensed_side
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record

NO_BELIEF = -1
WORD_BITS = 32

POLICY_RECORD = np.dtype(
    [
        ("stream", np.uint64),
        ("moves_made", np.int32),
        ("belief", np.int32),  # Its row of `Beliefs.cells`, or NO_BELIEF.
        ("start", np.int32),  # Of the part of an observation that its script `reads`.
        ("stop", np.int32),
        ("row", np.uint16),
        ("column", np.uint16),
        ("target_row", np.uint16),  # Where `lookahead` is heading across explored ground.
        ("target_column", np.uint16),
        ("policy", np.uint8),  # Its code in a table of scripts.
        ("has_map", np.uint8),
        ("observes", np.uint8),  # It reads more of its observation than its own last move.
        ("awake", np.uint8),  # It has seen an observation.
        ("aimless", np.uint8),  # No move offered any gain at its last choice.
        ("knows_patch", np.uint8),  # A forager's target is then the patch.
        ("phase", np.uint8),  # Where `peeker` is in its cycle.
    ],
    align=True,
)
WINDOW = np.dtype([("word", np.uint32), ("bits", np.uint32)])


class PolicyStates(NamedTuple):
    """The memories of many fish."""

    torus: Torus
    records: NDArray[Any]
    seen: NDArray[np.uint32]
    """[fish, word, row]: one bit for each column."""
    windows: NDArray[Any]
    """[column, piece]: the bits of a row that a fish in that column senses."""
    wrapped: NDArray[np.uint16]
    """[2 * (MAX_SIDE + position) + axis]: the row or column there, quicker than `wrap`."""


class PolicyState(NamedTuple):
    """One fish's part of `PolicyStates`."""

    torus: Torus
    record: Record
    seen: NDArray[np.uint32]
    windows: NDArray[Any]
    wrapped: NDArray[np.uint16]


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


def wrapped_positions(torus: Torus) -> NDArray[np.uint16]:
    positions = np.arange(-MAX_SIDE, 2 * MAX_SIDE)[:, None]
    return (positions % (torus.rows, torus.columns)).astype(np.uint16).ravel()


@functools.partial(helper, inline="always")  # A compiled call cannot return a record.
def memory_of(memories: PolicyStates, who: int | np.uint64) -> PolicyState:
    torus, records, seen, windows, wrapped = memories
    return PolicyState(torus, records[who], seen[who], windows, wrapped)


@inline
def _count_bits(bits: np.uint32) -> int:
    count = 0
    while bits:  # The compiler knows this loop, and makes it one instruction.
        bits = np.uint32(bits & (bits - 1))
        count += 1
    return count


@inline
def _row(memory: PolicyState, position: int) -> int:
    return as_int(memory.wrapped[np.uint64(2 * (MAX_SIDE + position))])


@inline
def _column(memory: PolicyState, position: int) -> int:
    return as_int(memory.wrapped[np.uint64(2 * (MAX_SIDE + position) + 1)])


@inline
def is_unseen(memory: PolicyState, down: int, right: int) -> bool:
    """Whether the fish has never sensed the cell at this offset, at most a lap away."""
    row, column = (
        _row(memory, memory.record.row + down),
        _column(memory, memory.record.column + right),
    )
    return not as_int(memory.seen[column // WORD_BITS, row]) >> column % WORD_BITS & 1


@inline
def unseen_in_strips(memory: PolicyState, row: int, column: int) -> tuple[int, int, int, int]:
    """How many unseen cells each move would uncover from a cell."""
    sensor_range, seen, side = memory.torus.sensor_range, memory.seen, sensed_side(memory.torus)
    above, below = _row(memory, row - sensor_range - 1), _row(memory, row + sensor_range + 1)
    left, right = (
        _column(memory, column - sensor_range - 1),
        _column(memory, column + sensor_range + 1),
    )
    north = east = south = west = 0
    for piece in range(memory.windows.shape[1]):
        window = memory.windows[column, piece]
        if not window.bits:
            break
        north += _count_bits(np.uint32(seen[window.word, above] & window.bits))
        south += _count_bits(np.uint32(seen[window.word, below] & window.bits))
    for down in range(-sensor_range, sensor_range + 1):
        line = _row(memory, row + down)
        east += as_int(seen[right // WORD_BITS, line]) & 1 << right % WORD_BITS
        west += as_int(seen[left // WORD_BITS, line]) & 1 << left % WORD_BITS
    east, west = east >> right % WORD_BITS, west >> left % WORD_BITS
    return side - north, side - east, side - south, side - west


@inline
def track(memory: PolicyState, last_move: int) -> None:
    """Follow the fish's own last move, and mark its square. `NO_MOVE` begins a new episode."""
    (rows, columns, sensor_range), record = memory.torus, memory.record
    if last_move == NO_MOVE:
        record.row = record.target_row = rows // 2
        record.column = record.target_column = columns // 2
        # Only rows near the start can be marked, so a short episode is cheap on any grid.
        farthest = record.moves_made + sensor_range
        memory.seen[:, max(rows // 2 - farthest, 0) : rows // 2 + farthest + 1] = 0
        record.moves_made, record.knows_patch = -1, False
    row = record.row = _row(memory, record.row + ROW_STEP[last_move])
    column = record.column = _column(memory, record.column + COLUMN_STEP[last_move])
    record.moves_made += 1
    for piece in range(memory.windows.shape[1]):
        word, bits = memory.windows[column, piece].word, memory.windows[column, piece].bits
        if not bits:
            break
        for down in range(-sensor_range, sensor_range + 1):
            memory.seen[word, _row(memory, row + down)] |= bits
