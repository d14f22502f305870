"""What every scripted fish remembers: its own path, and the cells that it has sensed.

A fish knows no absolute position. It counts its moves from the centre of its own map, which is the
cell where its search began. The map has one bit for each cell, so that a whole row of the sensed
square can be marked or counted at once.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.settings import MAX_SIDE
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, sensed_side
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record

NO_BELIEF = np.iinfo(np.int32).max
"""The row of a fish that has none. Unlike -1, it is out of bounds if a script uses it."""
WORD_BITS = 32

POLICY_RECORD = np.dtype(
    [
        ("stream", np.uint64),  # Its random numbers.
        ("moves_made", np.int32),  # Since its search began.
        ("belief", np.int32),  # Its first row of `Beliefs`, or NO_BELIEF.
        ("start", np.int32),  # The ends of the part of an observation that its script `reads`.
        ("stop", np.int32),
        ("row", np.uint16),  # Where it is on its own map.
        ("column", np.uint16),
        ("target_row", np.uint16),  # An unseen cell that it may head for, across seen ones.
        ("target_column", np.uint16),
        ("policy", np.uint16),  # Its script's code, which is its place in the table.
        ("has_map", np.uint8),
        ("observes", np.uint8),  # It reads more of its observation than its own last move.
        ("awake", np.uint8),  # It has seen an observation.
        ("aimless", np.uint8),  # No move offered any gain at its last choice.
    ],
    align=True,
)
WINDOW = np.dtype([("word", np.uint32), ("bits", np.uint32)])
"""Some cells of one row of a map: a word of that row, and a mask of its bits."""


class PolicyStates(NamedTuple):
    """The memories of many fish, and the constants that they share."""

    torus: Torus
    records: NDArray[Any]
    """[fish]: a `POLICY_RECORD`."""
    seen: NDArray[np.uint32]
    """[fish, word, row]: one bit for each column."""
    windows: NDArray[Any]
    """[column, piece]: the cells of a row that a fish in that column senses, as `WINDOW`s."""
    wrapped: NDArray[np.uint16]
    """[2 * (MAX_SIDE + position) + axis]: the row or column there. It is quicker than `wrap`."""
    layout: NDArray[Any]
    """One record, of where each part of an observation starts."""


class PolicyState(NamedTuple):
    """The `memory` that a script is given: one fish's part of `PolicyStates`."""

    torus: Torus
    """Its `rows`, `columns` and `sensor_range`."""
    record: Record
    """The owner of the fish's random numbers, with the fields of `POLICY_RECORD`.

    `row` and `column` are where it is on its own map, and `target_row` and `target_column` are
    where `explore` is heading. `start` and `stop` are the ends of the part that it `reads`.
    `belief` is its row of `beliefs.notes`, and `policy` its row of `beliefs.parameters`.
    """
    seen: NDArray[np.uint32]
    windows: NDArray[Any]
    wrapped: NDArray[np.uint16]
    layout: Record
    """Where each part of the observation starts, by name, as in `memory.layout.food`."""


def words_in_row(torus: Torus) -> int:
    return math.ceil(torus.columns / WORD_BITS)


def sensed_windows(torus: Torus) -> NDArray[Any]:
    """`PolicyStates.windows`. Pieces with no bits come last."""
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
    """`PolicyStates.wrapped`."""
    positions = np.arange(-MAX_SIDE, 2 * MAX_SIDE)[:, None]
    return (positions % (torus.rows, torus.columns)).astype(np.uint16).ravel()


@functools.partial(helper, inline="always")  # A compiled call cannot return a record.
def memory_of(memories: PolicyStates, who: int | np.uint64) -> PolicyState:
    return PolicyState(
        memories.torus,
        memories.records[who],
        memories.seen[who],
        memories.windows,
        memories.wrapped,
        memories.layout[0],
    )


@inline
def _count_bits(bits: np.uint32) -> int:
    count = 0
    while bits:  # The compiler knows this loop, and makes it one instruction.
        bits = np.uint32(bits & (bits - 1))
        count += 1
    return count


@inline
def _wrapped_row(memory: PolicyState, position: int) -> int:
    return as_int(memory.wrapped[np.uint64(2 * (MAX_SIDE + position))])


@inline
def _wrapped_column(memory: PolicyState, position: int) -> int:
    return as_int(memory.wrapped[np.uint64(2 * (MAX_SIDE + position) + 1)])


@inline
def is_unseen(memory: PolicyState, down: int, right: int) -> bool:
    """Whether the fish has never sensed the cell at this offset, which is at most a lap away."""
    row = _wrapped_row(memory, memory.record.row + down)
    column = _wrapped_column(memory, memory.record.column + right)
    word = as_int(memory.seen[column // WORD_BITS, row])
    bit = (word >> (column % WORD_BITS)) & 1
    return bit == 0


@inline
def unseen_in_strips(memory: PolicyState, row: int, column: int) -> tuple[int, int, int, int]:
    """How many unseen cells a move north, east, south and west from this cell would uncover."""
    sensor_range, seen = memory.torus.sensor_range, memory.seen

    # The strips to the north and south are each part of one row.
    above = _wrapped_row(memory, row - sensor_range - 1)
    below = _wrapped_row(memory, row + sensor_range + 1)
    north = south = 0
    for piece in range(memory.windows.shape[1]):
        window = memory.windows[column, piece]
        if not window.bits:
            break
        north += _count_bits(np.uint32(seen[window.word, above] & window.bits))
        south += _count_bits(np.uint32(seen[window.word, below] & window.bits))

    # Those to the east and west have one bit in each row. The bits are added where they stand,
    # and the sum is shifted down once.
    left = _wrapped_column(memory, column - sensor_range - 1)
    right = _wrapped_column(memory, column + sensor_range + 1)
    left_word, left_bit = left // WORD_BITS, left % WORD_BITS
    right_word, right_bit = right // WORD_BITS, right % WORD_BITS
    east = west = 0
    for down in range(-sensor_range, sensor_range + 1):
        line = _wrapped_row(memory, row + down)
        east += as_int(seen[right_word, line]) & (1 << right_bit)
        west += as_int(seen[left_word, line]) & (1 << left_bit)
    east >>= right_bit
    west >>= left_bit

    side = sensed_side(memory.torus)
    return side - north, side - east, side - south, side - west


@inline
def _begin_search(memory: PolicyState) -> None:
    """Put the fish back in the centre of an empty map."""
    torus, record = memory.torus, memory.record
    middle = torus.rows // 2
    record.row = record.target_row = middle
    record.column = record.target_column = torus.columns // 2
    # Only rows near the start can have been marked, so a short search is cheap on any torus.
    farthest = record.moves_made + torus.sensor_range
    memory.seen[:, max(middle - farthest, 0) : middle + farthest + 1] = 0
    record.moves_made = -1  # `track` counts the beginning as it counts a move.


@inline
def track(memory: PolicyState, last_move: int) -> None:
    """Follow the fish's own last move, and mark its square as seen. NO_MOVE begins a search."""
    sensor_range, record = memory.torus.sensor_range, memory.record
    if last_move == NO_MOVE:
        _begin_search(memory)
    row = _wrapped_row(memory, record.row + ROW_STEP[last_move])
    column = _wrapped_column(memory, record.column + COLUMN_STEP[last_move])
    record.row = row
    record.column = column
    record.moves_made += 1
    for piece in range(memory.windows.shape[1]):
        window = memory.windows[column, piece]
        word, bits = window.word, window.bits
        if not bits:
            break
        for down in range(-sensor_range, sensor_range + 1):
            memory.seen[word, _wrapped_row(memory, row + down)] |= bits
