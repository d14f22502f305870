"""A searching fish's belief: for each cell, the probability that the food is there.

At each step, `follow_own_move` rules out the cells that the fish senses. `weigh` then applies
Bayes' rule for each neighbour, with a **table** that gives the likelihood of the neighbour's move
for each place of the food. `normalise` makes the result sum to 1.

The belief is a flat array, row after row. It is kept centred on the fish, and slides as the fish
moves. Its rows are padded with zeros to the width of the tables. Bayes' rule is then one flat
product of the belief and a slice of a table, whichever cell the neighbour is on.
"""

import numpy as np

from fishworld.baselines.belief import Cells, padded_width
from fishworld.baselines.memory import PolicyState, is_unseen
from fishworld.grid.observation import Observation, sensed_food
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, sensed_side, wrap
from fishworld.kernels.compiler import helper, inline
from fishworld.kernels.vectors import copy, total

_FLOOR = np.float32(1e-20)
"""The least probability of a possible cell. Smaller floats are slow, and could round to 0."""
_PRODUCTS_BEFORE_UNDERFLOW = 6
"""After this many neighbours' likelihoods the belief is normalised, before it gets too small."""
SCALE_UP = np.float32(1e15)
"""A factor that keeps the product of two beliefs from underflowing."""


@inline
def belief_index(torus: Torus, down: int, right: int) -> int:
    """Where the cell at this offset from the fish, at most a lap away, stands in a belief."""
    row = wrap(torus.rows // 2 + down, torus.rows)
    column = wrap(torus.columns // 2 + right, torus.columns)
    return row * padded_width(torus) + column


@helper
def _spread_over_unseen(memory: PolicyState, belief: Cells) -> None:
    """Set the belief to 1 on the cells that the fish has not sensed, and to 0 on the rest."""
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
    # Rotate the flat array by `shift` entries. That is all that a move north or south needs.
    copy(belief, scratch)
    copy(scratch[shift:], belief)
    copy(scratch[:shift], belief[size - shift :])
    if COLUMN_STEP[move]:
        # The column that left on one side has slid into the padding, and belongs on the other.
        leaving = 0 if shift == 1 else torus.columns - 1
        entering = torus.columns - 1 - leaving
        for start in range(0, size, width):
            belief[wrap(start + leaving - COLUMN_STEP[move], size)] = 0
        for start in range(0, size, width):
            belief[start + entering] = scratch[start + leaving]


@helper
def follow_own_move(memory: PolicyState, belief: Cells, scratch: Cells, last_move: int) -> None:
    """Move the belief with the fish, and rule out the square that it senses."""
    torus = memory.torus
    if last_move == NO_MOVE:  # A new search begins.
        _spread_over_unseen(memory, belief)
        return
    _shift(torus, belief, scratch, last_move)
    for down in range(-torus.sensor_range, torus.sensor_range + 1):
        start = belief_index(torus, down, -torus.sensor_range)
        belief[start : start + sensed_side(torus)] = 0


@inline
def follow_unsensed(torus: Torus, belief: Cells, scratch: Cells, last_move: int) -> None:
    """Move with the fish a belief about something that it cannot sense, and so cannot rule out."""
    if last_move == NO_MOVE:  # A new search begins, in which every cell is equally likely.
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
    """Bayes' rule (Eq. 10): multiply by a likelihood table, centred on a neighbour at this offset.

    `n_weighed` counts the products so far in this step, and the new count is returned.
    """
    torus = memory.torus
    # A table is larger than the belief. Starting further into it shifts its centre.
    start = (torus.sensor_range - down) * padded_width(torus) + torus.sensor_range - right
    likelihood = table[start:]
    for cell in range(len(belief)):
        belief[cell] *= likelihood[cell]
    if (n_weighed + 1) % _PRODUCTS_BEFORE_UNDERFLOW == 0:
        normalise(memory, belief)
    return n_weighed + 1


@inline
def collapse_on_food(torus: Torus, belief: Cells, observation: Observation) -> None:
    """If the fish senses the food, make it certain of that cell."""
    senses_food, down, right = sensed_food(torus, observation)
    if senses_food:
        belief[:] = 0
        belief[belief_index(torus, down, right)] = 1
