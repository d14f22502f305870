"""Picking the best of four moves."""

import numpy as np

from fishworld.baselines.memory import PolicyState
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record, below, draw

MoveScores = tuple[float, float, float, float]

TIE = 1e-6
"""Scores within this share of the best are tied."""

# Row `tied` lists the moves whose bits are set in it, repeated to fill 12 = lcm(1, 2, 3, 4) slots.
_N_SLOTS = 12
_TIED_MOVES = np.array(
    [
        np.resize([move for move in range(N_MOVES) if tied >> move & 1], _N_SLOTS)
        for tied in range(1 << N_MOVES)
    ],
    np.int64,
)


@inline
def random_move(memory: PolicyState) -> int:
    return below(draw(memory.record), N_MOVES)


@inline
def best_move(record: Record, scores: MoveScores) -> int:
    """The move with the highest score (none is negative), ties at random."""
    return among_best(record, scores, max(scores) * (1 - TIE))


@inline
def among_best(record: Record, scores: MoveScores, bar: float) -> int:
    """One of the moves whose score reaches `bar`, at random."""
    north, east, south, west = scores
    tied = (north >= bar) | (east >= bar) << 1 | (south >= bar) << 2 | (west >= bar) << 3
    record.aimless = bar == 0
    return _TIED_MOVES[tied, below(draw(record), _N_SLOTS)]  # type: ignore[no-any-return]
