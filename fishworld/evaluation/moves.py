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
