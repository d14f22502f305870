"""Following the focal fish move by move, through the same worlds that `evaluate` plays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.rollout import Rollout
from fishworld.grid.torus import N_MOVES

Integers = NDArray[np.int64]


class Moves(NamedTuple):
    """The moves of one step, with an entry for each focal fish that made one."""

    rows: Integers
    """Its row in the policy's batch."""
    worlds: Integers
    """Its world's place in the list being played."""
    moves: Integers
    offsets: Integers
    """[(row, column), fish]: from the fish to the food, before the move."""
    positions: Integers


def moves_of(rollout: Rollout) -> Iterator[Moves]:
    n_focal = rollout.env.n_agents
    for _ in rollout:
        before = rollout.env.tracks()
        rollout.step()
        moves = rollout.env.tracks().last_moves[:, :n_focal]
        # A fish that sees the food at reset is active, but does not move.
        slots, fish = np.nonzero(rollout.active & before.present[:, :n_focal] & (moves < N_MOVES))
        positions = before.positions[slots, fish].T.astype(np.int64)
        rows, made = slots * n_focal + fish, moves[slots, fish].astype(np.int64)
        yield Moves(
            rows, rollout.occupants[slots], made, before.food[slots].T - positions, positions
        )


def offset_cells(offsets: Integers, shape: tuple[int, int]) -> Integers:
    """The flat cell of each offset, in a map that has the fish at `(rows // 2, columns // 2)`."""
    return np.asarray(
        np.ravel_multi_index(tuple(offsets + np.array(shape)[:, None] // 2), shape, "wrap")
    )
