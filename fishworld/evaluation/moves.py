"""Following fish move by move, through the same worlds that `evaluate` plays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.rollout import Rollout
from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import Mask

Integers = NDArray[np.int64]


class Step(NamedTuple):
    """One instant in each of several worlds, and what the fish did next."""

    slots: Integers
    worlds: Integers
    """Their places in the list being played."""
    ages: Integers
    """How many steps each has taken before."""
    positions: NDArray[Any]
    """[world, fish, (row, column)]"""
    moves: NDArray[Any]
    """[world, fish]: NO_MOVE if it stayed, or is not `active`."""
    active: Mask
    """[world, fish]: it is still searching or foraging."""
    food: NDArray[Any]


def steps_of(rollout: Rollout) -> Iterator[Step]:
    """Each step of the running worlds, once it has been made."""
    ages = np.zeros(rollout.env.n_envs, np.int64)
    for _ in rollout:
        ages[rollout.first] = 0
        slots = np.flatnonzero(rollout.env.running())
        positions, _, active, food = (part.take(slots, 0) for part in rollout.env.tracks()[:4])
        rollout.step()
        moves = np.where(active, rollout.env.tracks().last_moves.take(slots, 0), NO_MOVE)
        yield Step(slots, rollout.occupants[slots], ages[slots], positions, moves, active, food)
        ages += 1


class Moves(NamedTuple):
    """The moves of one step, with an entry for each focal fish that made one or chose to stay."""

    rows: Integers
    """Its row in the policy's batch."""
    worlds: Integers
    moves: Integers
    offsets: Integers
    """[(row, column), fish]: from the fish to the food, before the move."""
    positions: Integers


def focal_moves(step: Step, n_focal: int) -> Moves:
    places, fish = np.nonzero(step.active[:, :n_focal])
    positions = step.positions[places, fish].T.astype(np.int64)
    rows, made = step.slots[places] * n_focal + fish, step.moves[places, fish].astype(np.int64)
    return Moves(rows, step.worlds[places], made, step.food[places].T - positions, positions)


def moves_of(rollout: Rollout) -> Iterator[Moves]:
    return (focal_moves(step, rollout.env.n_agents) for step in steps_of(rollout))


def offset_cells(offsets: Integers, shape: tuple[int, int]) -> Integers:
    """The flat cell of each offset, in a map that has the fish at `(rows // 2, columns // 2)`."""
    return np.asarray(
        np.ravel_multi_index(tuple(offsets + np.array(shape)[:, None] // 2), shape, "wrap")
    )
