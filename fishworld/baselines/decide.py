"""What a scripted fish is, and the one way to ask it, inside a world and outside."""

import functools
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.memory import PolicyState, PolicyStates, memory_of, track
from fishworld.grid.observation import BLANK, Observation, own_last_move
from fishworld.grid.torus import NO_MOVE, Torus, sensed_side
from fishworld.kernels.compiler import inline, kernel
from fishworld.protocols import Mask

Choose = Callable[[PolicyState, Any, int, Observation], int]

WORK_PER_CALL = 2**29
"""Python sees Ctrl-C only between kernels, so a call stops after this many operations on cells."""


class Needs(IntEnum):
    """What a fish is given. Each includes those before it."""

    NOTHING = 0
    MAP = 1
    """The cells that it has sensed, kept up to date."""
    OBSERVATION = 2
    BELIEF = 3
    """A row of `Beliefs.cells`."""
    TALK = 4
    """A talk belief, and a map of common knowledge."""


class Script(NamedTuple):
    """A fish that is compiled into its world."""

    move: Callable[..., int]
    """From its memory, beliefs, last move and observation, its move or a whole `choice`."""
    # Below `Needs.OBSERVATION`, it takes only its memory.
    needs: Needs = Needs.OBSERVATION
    tables: str | None = None  # Whose `Beliefs.tables` it consults.
    reads: str = "food"
    """A part that its world must declare. `memory.record` has its `start` and `stop`, or 0s."""
    check: Callable[[Any], None] | None = None
    """Refuses settings that it cannot play in."""
    n_beliefs: int = 1  # With `Needs.BELIEF`, its rows, from `memory.record.belief` on.
    n_notes: int | Callable[[Any], int] | None = None
    """How many numbers it keeps in `beliefs.notes[memory.record.belief]`, or a function to that."""


Scripts = tuple[Script, ...]


def decisions_per_call(torus: Torus, beliefs: Beliefs | None, n_fish: int) -> int:
    """How many decisions fit in `WORK_PER_CALL`, even if every fish is in view."""
    work = 64 * sensed_side(torus) + torus.rows + torus.columns
    if beliefs is not None:
        work += len(beliefs.scratch) * (16 + n_fish) * (1 if beliefs.talk is None else 16)
    return max(WORK_PER_CALL // work, 1)


@inline
def _refuse(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
    if memory.record.policy >= 0:  # Always, but Numba needs to see what type is returned.
        raise ValueError("no scripted fish has this code")
    return NO_MOVE


@functools.cache
def _chooser(table: Scripts) -> Choose:
    """Runs the script whose place in the table a fish's record holds."""
    if not table:
        return _refuse
    code, move, otherwise = len(table) - 1, table[-1].move, _chooser(table[:-1])

    def blind(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
        if memory.record.policy == code:
            return move(memory)
        return otherwise(memory, beliefs, last_move, observation)

    def sighted(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
        # The first test is settled at compile time, so other worlds never compile this fish.
        if beliefs is not None and memory.record.policy == code:
            return move(memory, beliefs, last_move, observation)
        return otherwise(memory, beliefs, last_move, observation)

    choose = sighted if table[-1].needs >= Needs.OBSERVATION else blind
    choose.__qualname__ = f"{move.__name__}_or_another"
    return inline(choose)


@functools.cache
def decider(table: Scripts) -> Choose:
    """A compiled function that gives the next action of any fish of this table.

    A script is told of NO_MOVE when a search begins, and of BLANK after a stay.
    """
    choose = _chooser(table)

    @inline
    def decide(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
        if memory.record.has_map and last_move != BLANK:
            track(memory, last_move)
        return choose(memory, beliefs, last_move, observation)

    return decide


@inline
def wake(memory: PolicyState, observation: Observation) -> int:
    """The last move in an observation from outside. A fish's first one begins its memory."""
    last_move = own_last_move(memory.torus, observation)
    if last_move == BLANK or memory.record.awake:
        return last_move
    memory.record.awake = True
    return NO_MOVE


@functools.cache
def decider_for_rows(table: Scripts) -> Callable[..., None]:
    decide = decider(table)

    @kernel
    def decide_for_rows(
        memories: PolicyStates,
        beliefs: Beliefs | None,
        observations: Observation,
        active: Mask,
        choices: NDArray[np.int64],
        start: int,
        budget: int,
    ) -> None:
        for row in range(start, min(start + budget, len(observations))):
            if active[row]:
                memory, view = memory_of(memories, row), observations[row]
                choices[row] = decide(memory, beliefs, wake(memory, view), view)

    return decide_for_rows
