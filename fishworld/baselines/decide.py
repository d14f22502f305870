"""What a scripted fish is, and the compiled function that asks it for an action.

An environment's scripts form a *table*, and each fish's record holds its place in that table. One
`decider` is compiled for the whole table. It serves fish inside the environment's kernels and
outside them alike, so a script moves in the same way wherever it plays.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.memory import PolicyState, PolicyStates, memory_of, track
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.observation import BLANK, Observation, own_last_move
from fishworld.grid.torus import NO_MOVE, Torus, sensed_side
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.protocols import Mask

Choose = Callable[[PolicyState, Any, int, Observation], int]
"""From a fish's memory, the beliefs, its last move and its observation, its action."""

WORK_PER_CALL = 2**29
"""Python sees Ctrl-C only between kernels, so a call stops after this many operations on cells."""


class Needs(IntEnum):
    """What a script is given. Each level includes those before it, and costs more time."""

    NOTHING = 0
    """Only its random numbers. Its function takes `memory` alone."""
    MAP = 1
    """Its path, and the cells that it has sensed. Its function still takes `memory` alone."""
    OBSERVATION = 2
    """Its last move and its observation."""
    BELIEF = 3
    """Rows of `beliefs.cells`, each with a number for every cell of the torus."""


@dataclasses.dataclass(frozen=True)
class Script:
    """A scripted fish, which is compiled into its environment."""

    move: Callable[..., int]
    """A function `move(memory, beliefs, last_move, view)` that returns a move or a `choice`."""
    needs: Needs = Needs.OBSERVATION
    """What it is given."""
    tables: Callable[[Any], NDArray[np.float32]] | None = None
    """A function from the settings to the constant maps that it consults, as [table, cell]."""
    reads: str | None = "food"
    """A part that its environment must have. `memory.record.start` and `.stop` are its ends.

    `memory.layout` has the start of every part by name. None promises to read only the parts that
    all environments share, so that its compiled code can serve them all.
    """
    check: Callable[[Any], None] | None = None
    """A function that raises `DoesNotFitError` for settings in which it cannot play."""
    n_beliefs: int = 1
    """With `Needs.BELIEF`, how many rows it has, from row `memory.record.belief` on."""
    n_notes: int | Callable[[Any], int] | None = None
    """How many numbers it keeps in `beliefs.notes[memory.record.belief]`, or a function to that."""
    calls: Sequence[Any] = ()
    """Scripted fish whose actions `move` takes as further arguments, one for each.

    Give them as in `worlds.FORAGE.scripted["producer"]`. Each is asked at every step and has a
    memory of its own, so it keeps up even while its actions are not taken.
    """
    parameters: Callable[[Any], Sequence[float]] | None = None
    """A function from the settings to the numbers in `beliefs.parameters[memory.record.policy]`."""
    more_memory: Callable[[Torus, int], Any] | None = None
    """A function that makes `beliefs.more`, a named tuple of arrays, for a number of rows."""

    def __post_init__(self) -> None:
        listed = self.calls if isinstance(self.calls, list | tuple) else [None]
        calls = tuple(getattr(fish, "script", fish) for fish in listed)
        if not all(isinstance(script, Script) for script in calls):
            raise BadTypeError(
                "calls must be a list of scripted fish, such as "
                f"[worlds.FORAGE.scripted['producer']], not {self.calls!r:.80}"
            )
        if calls and not self.observes:
            raise BadValueError("a script that calls other fish needs at least Needs.OBSERVATION")
        object.__setattr__(self, "calls", calls)

    @property
    def observes(self) -> bool:
        """Whether it is given its observation."""
        return self.needs >= Needs.OBSERVATION

    @property
    def arguments(self) -> tuple[str, ...]:
        """Names for the arguments that `move` must take."""
        if not self.observes:
            return ("memory",)
        suggestions = (f"suggestion_{number + 1}" for number in range(len(self.calls)))
        return "memory", "beliefs", "last_move", "view", *suggestions

    @property
    def n_own_rows(self) -> int:
        """How many rows of `Beliefs` it uses itself."""
        has_rows = self.needs >= Needs.BELIEF or self.n_notes is not None or self.calls
        return self.n_beliefs if has_rows else 0

    @property
    def n_rows(self) -> int:
        """Its own rows of `Beliefs`, and those of the fish that it calls, which follow them."""
        return int(self.n_own_rows + sum(called.n_rows for called in self.calls))


Scripts = tuple[Script, ...]


def with_called(scripts: Sequence[Script]) -> list[Script]:
    """These scripts, then the fish that each of them calls, then those that the latter call."""
    everyone = list(scripts)
    for script in everyone:  # The list grows as it is read.
        everyone.extend(script.calls)
    return everyone


def decisions_per_call(torus: Torus, beliefs: Beliefs | None, n_fish: int) -> int:
    """How many decisions fit in `WORK_PER_CALL`, even if every fish is in view."""
    work = 64 * sensed_side(torus) + torus.rows + torus.columns
    if beliefs is not None:
        n_passes = 16 + n_fish
        if beliefs.more is not None:
            n_passes *= 16
        work += n_passes * len(beliefs.scratch)
    return max(WORK_PER_CALL // work, 1)


@inline
def _refuse(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> int:
    if memory.record.policy >= 0:  # Always true, but Numba needs to see what type is returned.
        raise ValueError("no scripted fish has this code")
    return NO_MOVE


@inline
def _become(memory: PolicyState, beliefs: Beliefs, policy: int, first_row: int) -> None:
    """Point a fish's record at another script's constants and rows."""
    record = memory.record
    record.policy = policy
    record.belief = first_row
    record.start = beliefs.scripts[policy].start
    record.stop = beliefs.scripts[policy].stop


@inline
def _ask_nobody(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> Any:
    return ()


def _asker(calls: Scripts, n_own_rows: int) -> Callable[..., tuple[int, ...]]:
    """A compiled function that gives the action of each fish that a script calls."""
    if not calls:
        return _ask_nobody
    *earlier, last = calls
    ask_earlier = _asker(tuple(earlier), n_own_rows)
    move = _mover(last)
    place = len(earlier)
    row_offset = n_own_rows + sum(script.n_rows for script in earlier)

    @inline
    def ask(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> Any:
        actions = ask_earlier(memory, beliefs, last_move, view)
        caller, first_row = as_int(memory.record.policy), as_int(memory.record.belief)
        called = beliefs.scripts[caller].first_call + place
        _become(memory, beliefs, called, first_row + row_offset)
        action = as_int(move(memory, beliefs, last_move, view))
        _become(memory, beliefs, caller, first_row)
        return (*actions, action)

    return ask


def _mover(script: Script) -> Choose:
    """A script's function as one that takes the usual four arguments, whichever it takes itself."""
    move = script.move
    if script.observes and not script.calls:
        return move
    ask = _asker(tuple(script.calls), script.n_own_rows)

    def blind(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> int:
        return move(memory)

    def calling(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> int:
        suggestions = ask(memory, beliefs, last_move, view)
        return move(memory, beliefs, last_move, view, *suggestions)

    return inline(calling if script.calls else blind)


@functools.cache
def _chooser(table: Scripts) -> Choose:
    """A compiled function that runs the script whose place in the table a fish's record holds."""
    if not table:
        return _refuse
    script = table[-1]
    code = len(table) - 1
    otherwise = _chooser(table[:-1])
    move: Callable[..., int] = _mover(script) if script.observes else script.move

    def blind(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> int:
        if memory.record.policy == code:
            return move(memory)
        return otherwise(memory, beliefs, last_move, view)

    def sighted(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> int:
        # The first test is settled at compile time. If no fish observes, this one is not compiled.
        if beliefs is not None and memory.record.policy == code:
            return move(memory, beliefs, last_move, view)
        return otherwise(memory, beliefs, last_move, view)

    choose = sighted if script.observes else blind
    choose.__qualname__ = f"{script.move.__name__}_or_another"
    return inline(choose)


@functools.cache
def decider(table: Scripts) -> Choose:
    """A compiled function that gives the next action of any fish of this table.

    Its `last_move` is NO_MOVE when a search begins, and BLANK after a stay.
    """
    choose = _chooser(table)

    @inline
    def decide(memory: PolicyState, beliefs: Any, last_move: int, view: Observation) -> int:
        if memory.record.has_map and last_move != BLANK:
            track(memory, last_move)
        return choose(memory, beliefs, last_move, view)

    return decide


@inline
def wake(memory: PolicyState, view: Observation) -> int:
    """The last move in an observation from outside. A fish's very first one begins a search."""
    last_move = own_last_move(memory.torus, view)
    if last_move == BLANK or memory.record.awake:
        return last_move
    memory.record.awake = True
    return NO_MOVE


@functools.cache
def decider_for_rows(table: Scripts) -> Callable[..., None]:
    """A kernel that decides for up to `budget` rows of observations, from row `start` on."""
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
