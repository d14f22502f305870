"""Following fish move by move, through the same episodes that `evaluate` plays."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.rollout import Rollout
from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import Mask

Integers = NDArray[np.int64]


class Step(NamedTuple):
    """One instant of each running episode, and what the fish did next.

    The first axis of every array is the running episodes.
    """

    slots: Integers
    """Each episode's place in the batch."""
    worlds: Integers
    """Each episode's place in the rollout's list of episodes."""
    ages: Integers
    """How many steps each episode has taken before this one."""
    positions: NDArray[Any]
    """[episode, fish, (row, column)]"""
    moves: NDArray[Any]
    """[episode, fish]: NO_MOVE if the fish stayed, or is not `active`."""
    active: Mask
    """[episode, fish]: whether the fish has not yet finished."""
    food: NDArray[Any]
    """[episode, (row, column)]"""


def steps_of(rollout: Rollout, before_step: Callable[[], None] | None = None) -> Iterator[Step]:
    """Play a rollout, and yield each step once it has been made.

    `before_step` is called while the rollout still holds the observations that led to the step.
    """
    env = rollout.env
    ages = np.zeros(env.n_envs, np.int64)
    for _ in rollout:
        ages[rollout.first] = 0
        slots = np.flatnonzero(env.running())
        before = env.tracks()
        positions = before.positions.take(slots, 0)
        active = before.present.take(slots, 0)
        food = before.food.take(slots, 0)
        if before_step is not None:
            before_step()
        rollout.step()
        moves = np.where(active, env.tracks().last_moves.take(slots, 0), NO_MOVE)
        yield Step(slots, rollout.occupants[slots], ages[slots], positions, moves, active, food)
        ages += 1
