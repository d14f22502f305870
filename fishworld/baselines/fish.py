"""Scripted fish as policies, which act on observations from outside an environment's kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import new_memories
from fishworld.baselines.decide import Script, Scripts, decider_for_rows, decisions_per_call
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.grid.actions import action_sizes, parts_of
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import NO_MOVE
from fishworld.kernels.compiler import Made
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.protocols import Actor, Batch, Policy


class ScriptedActor:
    """Moves `n_rows` fish by one script. An observation's "none" flag clears that row's memory."""

    def __init__(self, script: Script, settings: GridSettings, n_rows: int, seed: int) -> None:
        table = table_of(settings)  # With this table, one kernel serves all of its fish.
        if script not in table:
            table = (script,)
        self.memories, self.beliefs = new_memories(settings, [script], n_rows, table)
        self.memories.records["stream"] = streams_for(POLICY, seed, 0, n_rows)
        self._budget = decisions_per_call(self.memories.torus, self.beliefs, settings.n_fish)
        self._length = layout_of(settings).length
        self._action_sizes = action_sizes(settings)
        self._decide = Made(decider_for_rows, table)

    def __call__(self, batch: Batch) -> NDArray[np.int64]:
        views = batch.observations[:, : self._length]
        if views.shape[1:] != (self._length,) or views.dtype != np.uint8:
            raise DoesNotFitError(
                f"our fish need observations that begin with Fishworld's {self._length} bytes"
            )
        if batch.streams is not None:
            np.copyto(self.memories.records["stream"], batch.streams, where=batch.first)

        # The kernel is compiled for contiguous, writable arrays, which a batch's may not be.
        views, active = views.copy(), batch.active.copy()
        choices = np.zeros(len(views), np.int64)
        for start in range(0, len(choices), self._budget):
            self._decide.call(
                self.memories, self.beliefs, views, active, choices, start, self._budget
            )

        n_parts = len(self._action_sizes)
        parts = parts_of(choices, self._action_sizes[1] if n_parts > 1 else 1)
        return np.column_stack(parts[:n_parts]) if n_parts > 1 else parts[0]


class OneFish:
    """Wraps an actor with one row, and refuses to be called for several fish in turn.

    That mistake is easy to make with PettingZoo, and would mix up the fish's memories. It shows
    as several searches that begin in a row, followed by a fish that has not moved as it was told.
    """

    def __init__(self, actor: Actor, settings: GridSettings) -> None:
        self._actor = actor
        if hasattr(actor, "identities"):
            self.identities = actor.identities
        self._layout = layout_of(settings)
        self._most_beginnings = _most_beginnings(settings)
        self._n_beginnings = 0
        self._just_began = False
        self._chosen_move = NO_MOVE

    def __call__(self, batch: Batch) -> Any:
        actions = self._actor(batch)
        if batch.streams is None:  # Otherwise Fishworld itself is calling.
            self._refuse_turn_taking(batch.observations[0])
        self._chosen_move = actions.item(0)
        return actions

    def _refuse_turn_taking(self, observation: Observation) -> None:
        flags = observation[self._layout["last_move"]]
        begins = bool(flags[NO_MOVE])
        if begins:
            if not self._just_began:
                self._n_beginnings = 0
            # A fish that begins in sight of food is done at once, and may rightly begin again.
            self._n_beginnings += not observation[self._layout["food"]].any()
        self._just_began = begins

        disobeyed = not begins and flags.any() and not flags[self._chosen_move]
        if disobeyed and self._n_beginnings > self._most_beginnings:
            raise BadValueError(
                "this policy remembers one fish, but is being called for several in turn; pass it "
                "the whole dictionary or batch of observations, or make one for each fish. If you "
                "only gave up an episode, call its reset()"
            )


def _most_beginnings(settings: GridSettings) -> float:
    """How many searches may begin in a row before that suggests several fish.

    Where rules can turn a fish aside, a few searches of one move each would look the same.
    """
    rules = settings.game.rules
    if rules is not None and rules.functions.steer is None:
        return 1
    return 4 if settings.n_focal > 1 else np.inf


class ScriptedFish(Policy):
    """The policy of a `Script`. Where it can, an environment runs the script in its own kernels."""

    thread_safe = uses_streams = True

    def __init__(self, script: Script) -> None:
        self.script = script
        self.sees_neighbours = script.observes

    def start(self, settings: GridSettings, n_rows: int, seed: int) -> Actor:
        actor = ScriptedActor(self.script, settings, n_rows, seed)
        return OneFish(actor, settings) if n_rows == 1 else actor


def as_policies(scripts: Mapping[str, Script]) -> dict[str, ScriptedFish]:
    return {name: ScriptedFish(script) for name, script in scripts.items()}


def table_of(settings: GridSettings) -> Scripts:
    """The scripts of the environment that these settings belong to."""
    policies = settings.game.scripted.values() if settings.registration else ()
    return tuple(policy.script for policy in policies if isinstance(policy, ScriptedFish))
