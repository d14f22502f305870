"""One entry to every scripted fish, for those inside a world and for callers outside."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.memory import PolicyState, PolicyStates, memory_of, track
from fishworld.baselines.scripted import SCRIPTS, TALKERS, Needs, Script
from fishworld.grid.observation import BLANK, Observation, own_last_move
from fishworld.grid.torus import NO_MOVE, Torus, sensed_side
from fishworld.kernels.compiler import inline, kernel

Choose = Callable[[PolicyState, Any, int, Observation], int]

WORK_PER_CALL = 2**29
"""Python sees Ctrl-C only between kernels, so a call stops after this many operations on cells."""


def decisions_per_call(torus: Torus, beliefs: Beliefs | None, n_fish: int) -> int:
    """How many decisions fit in `WORK_PER_CALL`, even if every fish is in view."""
    work = 64 * sensed_side(torus) + torus.rows + torus.columns
    if beliefs is not None:
        work += len(beliefs.scratch) * (16 + n_fish) * (1 if beliefs.talk is None else 16)
    return max(WORK_PER_CALL // work, 1)


def chooser(scripts: Mapping[str, Script]) -> Choose:
    """A compiled function that runs the script whose code a fish's record holds."""
    choose: Choose = _refuse
    for code, (name, script) in enumerate(scripts.items()):
        choose = _either(code, name, script, choose)
    return choose


@inline
def _refuse(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
    if memory.record.policy >= 0:  # Always, but Numba needs to see what type is returned.
        raise ValueError("no scripted fish has this code")
    return NO_MOVE


def _either(code: int, name: str, script: Script, otherwise: Choose) -> Choose:
    move = script.move

    def blind(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
        if memory.record.policy == code:
            return move(memory)
        return otherwise(memory, beliefs, last_move, observation)

    def sighted(memory: PolicyState, beliefs: Any, last_move: int, observation: Observation) -> int:
        # The first test is settled at compile time, so other worlds never compile this fish.
        if beliefs is not None and memory.record.policy == code:
            return move(memory, beliefs, last_move, observation)
        return otherwise(memory, beliefs, last_move, observation)

    choose = sighted if script.needs >= Needs.OBSERVATION else blind
    choose.__qualname__ = f"{name}_or_another"
    return inline(choose)


_choose, _choose_with_talk = chooser(SCRIPTS), chooser(TALKERS)


@inline
def _by_table(
    talk: Any, memory: PolicyState, beliefs: Any, last_move: int, view: Observation
) -> int:
    if talk is None:
        return _choose(memory, beliefs, last_move, view)
    return _choose_with_talk(memory, beliefs, last_move, view)


@inline
def decide(
    memory: PolicyState, beliefs: Beliefs | None, last_move: int, observation: Observation
) -> int:
    """The next move. `observation` is read only if the fish's record says that it `observes`."""
    if memory.record.has_map:
        track(memory, last_move)
    if beliefs is None:
        return _choose(memory, beliefs, last_move, observation)
    return _by_table(beliefs.talk, memory, beliefs, last_move, observation)


@inline
def wake(memory: PolicyState, observation: Observation) -> int:
    """The last move in an observation from outside. A fish's first one begins its memory."""
    last_move = own_last_move(memory.torus, observation)
    if last_move == BLANK or memory.record.awake:
        return last_move
    memory.record.awake = True
    return NO_MOVE


@kernel
def decide_for_rows(
    memories: PolicyStates,
    beliefs: Beliefs | None,
    observations: Observation,
    moves: NDArray[np.int64],
    start: int,
    budget: int,
) -> None:
    for row in range(start, min(start + budget, len(observations))):
        memory, observation = memory_of(memories, row), observations[row]
        last_move = wake(memory, observation)
        moves[row] = 0 if last_move == BLANK else decide(memory, beliefs, last_move, observation)
