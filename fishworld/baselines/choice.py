"""Choosing one of the four moves: at random, by its score, or towards a place."""

import numpy as np

from fishworld.baselines.memory import PolicyState
from fishworld.grid.torus import EAST, N_MOVES, NORTH, SOUTH, WEST
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record, below, draw

MoveScores = tuple[float, float, float, float]
"""A score for north, east, south and west."""

TIE = 1e-6
"""Scores within this share of the best are tied."""

_N_SLOTS = 12
"""Any number of tied moves, from 1 to 4, divides this."""
_TIED_MOVES = np.array(
    [
        np.resize([move for move in range(N_MOVES) if tied >> move & 1], _N_SLOTS)
        for tied in range(1 << N_MOVES)
    ],
    np.int64,
)
"""[set of moves as bits, slot]: those moves, repeated, so that a random slot is a fair choice."""


@inline
def random_move(memory: PolicyState) -> int:
    return below(draw(memory.record), N_MOVES)


@inline
def best_move(record: Record, scores: MoveScores) -> int:
    """The move with the highest score, with ties broken at random. No score may be negative."""
    return among_best(record, scores, max(scores) * (1 - TIE))


@inline
def among_best(record: Record, scores: MoveScores, bar: float) -> int:
    """A random one of the moves whose score reaches `bar`."""
    north, east, south, west = scores
    tied = (north >= bar) | (east >= bar) << 1 | (south >= bar) << 2 | (west >= bar) << 3
    record.aimless = bar == 0
    return _TIED_MOVES[tied, below(draw(record), _N_SLOTS)]  # type: ignore[no-any-return]


@inline
def towards(down: int, right: int) -> int:
    """The move towards the cell at this offset, along the axis on which it is farther away.

    A tie goes north or south, and an offset of (0, 0) gives north.
    """
    if abs(down) >= abs(right):
        return SOUTH if down > 0 else NORTH
    return EAST if right > 0 else WEST


@inline
def move_of(action: int) -> int:
    """The move in a scripted fish's action, without any word or voice. Python may pass an array."""
    return action & 255
