"""What every fish world keeps about a world and its fish, and how they start and swim."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.scenes import Layout, given_or_drawn
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, wrap
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Key, Record, branch

WORLD_FIELDS = [
    ("stream", np.uint64),
    ("key", np.uint64),  # All of one episode's randomness branches from it.
    ("steps", np.int32),
]
FISH_FIELDS = [
    ("number", np.uint16),
    ("row", np.uint16),
    ("column", np.uint16),
    ("next_in_cell", np.int16),  # Scratch space for `neighbours`.
    ("last_move", np.uint8),  # As its neighbours see it.
    ("hidden", np.uint8),
]
"""Each world's records begin with these fields, and add their own."""

School = NDArray[Any]
"""The records of one world's fish, in the order of their numbers."""
Numbers = NDArray[np.uint16]
"""Some of a school's fish."""

FOOD_KEY, DECOY_KEY, POSITION_KEY, POLICY_KEY, NOISE_KEY, CHANNEL_KEY = range(6)
"""The branches of an episode's key."""


@inline
def policy_stream(world: Record, number: int) -> Key:
    """The randomness of a fish's policy in this episode, whoever runs that policy."""
    return branch(branch(world.key, POLICY_KEY), number)


@inline
def scatter(torus: Torus, world: Record, school: School, layout: Layout, first_slot: int) -> None:
    """Put each fish on a random cell, or where `layout` places it."""
    for number in range(len(school)):
        fish, bits = school[number], branch(branch(world.key, POSITION_KEY), number)
        cell = given_or_drawn(layout, first_slot + number, bits, torus.rows * torus.columns)
        fish.row, fish.column = divmod(cell, torus.columns)
        fish.number, fish.last_move, fish.hidden = number, NO_MOVE, False


@inline
def swim(torus: Torus, fish: Record, move: int) -> None:
    """Make a move. With `NO_MOVE`, the fish stays."""
    fish.row = wrap(fish.row + ROW_STEP[np.uint64(move)], torus.rows)
    fish.column = wrap(fish.column + COLUMN_STEP[np.uint64(move)], torus.columns)
    fish.last_move = move


@inline
def offset_to(fish: Record, row: int, column: int) -> tuple[int, int]:
    """How far down and right of a fish a cell lies, give or take a lap."""
    return as_int(row) - fish.row, as_int(column) - fish.column
