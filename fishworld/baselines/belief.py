"""A belief about the food's position, kept centred on the fish.

Rows are padded with zeros to the width of the tables, so that Bayes' rule is one flat product
of a belief and a slice of a table, whichever cell the neighbour is on.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.memory import PolicyState, is_unseen
from fishworld.grid.observation import (
    Observation,
    sensed_food,
)
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, wrap
from fishworld.kernels.compiler import helper, inline
from fishworld.kernels.vectors import copy, total

Cells = NDArray[np.float32]

_FLOOR = np.float32(1e-20)
"""A possible cell keeps at least this mass: it must not underflow to impossible, or to a slow
denormal number."""
_PRODUCTS_BEFORE_UNDERFLOW = 6


class Habits(NamedTuple):
    """The planner's few numbers that are not in a table."""

    momentum: float
    missed: float
    """The chance of not noticing a neighbour that is there."""
    trust: float
    """The share of neighbours that seek the same food."""
    reads_moves: bool
    trust_in_talk: float


class Beliefs(NamedTuple):
    """The beliefs of many fish, and the constant tables that they consult."""

    cells: Cells
    """[believer, cell], laid out by `belief_index`."""
    scratch: Cells
    last_seen: NDArray[np.uint8]
    """[believer, entry]: a planner's previous observation."""
    notes: NDArray[np.int16]
    """[believer, note]: whatever else a script remembers. It clears them itself."""
    tables: Cells
    """[table, cell]: see `tables`."""
    habits: Habits
    talk: Any
    """The `TalkBeliefs` of `talkers` in a world with talk, and otherwise None."""


@inline
def padded_width(torus: Torus) -> int:
    return torus.columns + 2 * torus.sensor_range


@inline
def belief_index(torus: Torus, down: int, right: int) -> int:
    """Where the cell at this offset from the fish (at most a lap away) stands in a belief."""
    row = wrap(torus.rows // 2 + down, torus.rows)
    return row * padded_width(torus) + wrap(torus.columns // 2 + right, torus.columns)


@helper
def _spread_over_unseen(memory: PolicyState, belief: Cells) -> None:
    torus = memory.torus
    for row in range(torus.rows):
        for column in range(torus.columns):
            unseen = is_unseen(memory, row - torus.rows // 2, column - torus.columns // 2)
            belief[row * padded_width(torus) + column] = unseen


@inline
def _shift(torus: Torus, belief: Cells, scratch: Cells, move: int) -> None:
    """Slide the belief against `move`, so that the fish stays in its centre."""
    width, size = padded_width(torus), len(belief)
    shift = wrap(ROW_STEP[move] * width + COLUMN_STEP[move], size)
    copy(belief, scratch)
    copy(scratch[shift:], belief)
    copy(scratch[:shift], belief[size - shift :])
    if COLUMN_STEP[move]:
        # The column that left on one side has slid into the padding, and belongs on the other.
        leaving, entering = (0, torus.columns - 1) if shift == 1 else (torus.columns - 1, 0)
        for start in range(0, size, width):
            belief[wrap(start + leaving - COLUMN_STEP[move], size)] = 0
        for start in range(0, size, width):
            belief[start + entering] = scratch[start + leaving]


@helper
def follow_own_move(memory: PolicyState, belief: Cells, scratch: Cells, last_move: int) -> None:
    """Move the belief with the fish, and rule out the square that it senses."""
    torus = memory.torus
    if last_move == NO_MOVE:
        _spread_over_unseen(memory, belief)
        return
    _shift(torus, belief, scratch, last_move)
    for down in range(-torus.sensor_range, torus.sensor_range + 1):
        start = belief_index(torus, down, -torus.sensor_range)
        belief[start : start + 2 * torus.sensor_range + 1] = 0


@inline
def follow_unsensed(torus: Torus, belief: Cells, scratch: Cells, last_move: int) -> None:
    """Move with the fish a belief about something that it cannot sense."""
    if last_move == NO_MOVE:
        for start in range(0, len(belief), padded_width(torus)):
            belief[start : start + torus.columns] = 1
    else:
        _shift(torus, belief, scratch, last_move)


@helper
def normalise(memory: PolicyState, belief: Cells) -> None:
    """Scale the belief to sum to 1. One that has died out restarts from the unseen cells."""
    mass_left = np.float32(total(belief))
    if mass_left < _FLOOR * np.float32(1e-15):
        _spread_over_unseen(memory, belief)
        mass_left = max(np.float32(total(belief)), np.float32(1))
    scale = np.float32(1) / mass_left
    for cell in range(len(belief)):
        mass = belief[cell] * scale
        belief[cell] = max(mass, _FLOOR) if belief[cell] > 0 else np.float32(0)


@inline
def weigh(
    memory: PolicyState, belief: Cells, table: Cells, down: int, right: int, n_weighed: int
) -> int:
    """Multiply by a table centred on a neighbour (Eq. 10). Returns the count of products."""
    torus = memory.torus
    start = (torus.sensor_range - down) * padded_width(torus) + torus.sensor_range - right
    likelihood = table[start:]
    for cell in range(len(belief)):
        belief[cell] *= likelihood[cell]
    if (n_weighed + 1) % _PRODUCTS_BEFORE_UNDERFLOW == 0:
        normalise(memory, belief)
    return n_weighed + 1


@inline
def collapse_on_food(torus: Torus, belief: Cells, observation: Observation) -> None:
    """A fish that senses the food is certain of it."""
    senses_food, down, right = sensed_food(torus, observation)
    if senses_food:
        belief[:] = 0
        belief[belief_index(torus, down, right)] = 1
