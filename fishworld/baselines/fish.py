"""Fish that act on observations from outside a world."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import new_memories
from fishworld.baselines.decide import Needs, Script, Scripts, decider_for_rows, decisions_per_call
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.grid.actions import action_sizes, parts_of
from fishworld.grid.observation import N_FLAGS, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import NO_MOVE
from fishworld.kernels.compiler import Made
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.protocols import Actor, Batch, Policy


class ScriptedActor:
    """It reads the entries that all fish worlds share. The "none" flag clears a row's memory."""

    def __init__(self, script: Script, settings: Any, n_rows: int, seed: int) -> None:
        table = table_of(settings)  # One kernel then serves all of a game's fish.
        table = table if script in table else (script,)
        self.memories, self.beliefs = new_memories(settings, [script], n_rows, table)
        self.memories.records["stream"] = streams_for(POLICY, seed, 0, n_rows)
        self._budget = decisions_per_call(self.memories.torus, self.beliefs, settings.n_fish)
        self._length, self._sizes = layout_of(settings).length, action_sizes(settings)
        self._decide = Made(decider_for_rows, table)

    def __call__(self, batch: Batch) -> NDArray[np.int64]:
        shared = batch.observations[:, : self._length]
        if shared.shape[1:] != (self._length,) or shared.dtype != np.uint8:
            raise DoesNotFitError(
                f"our fish need observations that begin with Fishworld's {self._length} bytes"
            )
        if batch.streams is not None:
            np.copyto(self.memories.records["stream"], batch.streams, where=batch.first)
        choices = np.zeros(len(shared), np.int64)
        rows = shared.copy(), batch.active.copy(), choices
        for start in range(0, len(choices), self._budget):
            self._decide.call(self.memories, self.beliefs, *rows, start, self._budget)
        if len(self._sizes) == 1:
            return choices & 255
        return np.column_stack(parts_of(choices, self._sizes[1])[: len(self._sizes)])


class OneFish:
    """Around an actor of one row, it refuses to be called for several fish in turn."""

    def __init__(self, actor: Actor, settings: GridSettings) -> None:
        self._actor, self._layout = actor, layout_of(settings)
        self._n_beginnings, self._just_began, self._advice = 0, False, NO_MOVE
        # Where a fish may be turned aside, a search of one move would look like turn-taking.
        rules = settings.game.rules
        obeys = rules is not None and rules.functions.steer is None
        self._most_beginnings = 1 if obeys else 4 if settings.n_focal > 1 else np.inf

    def __call__(self, batch: Batch) -> Any:
        actions = self._actor(batch)
        if batch.streams is None:
            self._refuse_turn_taking(batch.observations[0, : self._layout["last_move"].stop])
        self._advice = actions.item(0)
        return actions

    def _refuse_turn_taking(self, observation: Observation) -> None:
        """Several fish begin one after another, and then one has not moved as it was told."""
        if observation[-1]:
            sees_food = observation[self._layout["food"]].any()  # And so is done at once.
            self._n_beginnings = self._n_beginnings * self._just_began + (not sees_food)
        elif (
            self._n_beginnings > self._most_beginnings
            and observation[-N_FLAGS:].any()
            and not observation[self._advice - N_FLAGS]
        ):
            raise BadValueError(
                "this policy remembers one fish, but is being called for several in turn; pass it "
                "the whole dictionary or batch of observations, or make one for each fish. If you "
                "only gave up an episode, call its reset()"
            )
        self._just_began = bool(observation[-1])


class ScriptedFish(Policy):
    """The fish layer compiles its `script` into a world. Anywhere else, it is asked for rows."""

    thread_safe = uses_streams = True

    def __init__(self, script: Script) -> None:
        self.script, self.sees_neighbours = script, script.needs >= Needs.OBSERVATION

    def start(self, settings: GridSettings, n_rows: int, seed: int) -> Actor:
        actor = ScriptedActor(self.script, settings, n_rows, seed)
        return OneFish(actor, settings) if n_rows == 1 else actor


def as_policies(scripts: Mapping[str, Script]) -> dict[str, ScriptedFish]:
    return {name: ScriptedFish(script) for name, script in scripts.items()}


def table_of(settings: GridSettings) -> Scripts:
    """The scripts in the table of the game that these settings belong to."""
    policies = settings.game.scripted.values() if settings.registration else ()
    return tuple(each.script for each in policies if isinstance(each, ScriptedFish))
