"""Fish that act on observations from outside a world."""

from abc import ABC, abstractmethod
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
from fishworld.protocols import Actor, Batch, Mask, Policy


class FishActor(ABC):
    """It reads the entries that all fish worlds share. The "none" flag clears a row's memory."""

    def __init__(self, settings: GridSettings, records: NDArray[Any], seed: int) -> None:
        """`records` has a `stream` for each row."""
        self._layout, self._records = layout_of(settings), records
        records["stream"] = streams_for(POLICY, seed, 0, len(records))
        self._n_beginnings, self._advice = 0, NO_MOVE

    @abstractmethod
    def _choose(self, observations: Observation, active: Mask) -> NDArray[np.int64]:
        """An action for each row."""

    def __call__(self, batch: Batch) -> NDArray[np.int64]:
        length = self._layout.length
        shared = batch.observations[:, :length]
        if shared.shape[1:] != (length,) or shared.dtype != np.uint8:
            raise DoesNotFitError(
                f"our fish need observations that begin with Fishworld's {length} bytes"
            )
        if batch.streams is not None:
            np.copyto(self._records["stream"], batch.streams, where=batch.first)
        elif len(shared) == 1:
            self._refuse_turn_taking(shared[0, : self._layout["last_move"].stop])
        moves = self._choose(shared.copy(), batch.active.copy())
        self._advice = moves.item(0)
        return moves

    def _refuse_turn_taking(self, observation: Observation) -> None:
        """Several fish begin one after another, and then one has not moved as it was told."""
        if observation[-1]:
            sees_food = observation[self._layout["food"]].any()  # And so is done at once.
            self._n_beginnings = self._n_beginnings * self._just_began + (not sees_food)
        elif (
            self._n_beginnings > 1
            and observation[-N_FLAGS:].any()
            and not observation[self._advice - N_FLAGS]
        ):
            raise BadValueError(
                "this policy remembers one fish, but is being called for several in turn; pass it "
                "the whole dictionary or batch of observations, or make one for each fish. If you "
                "only gave up an episode, call its reset()"
            )
        self._just_began = bool(observation[-1])

    _just_began = False


class ScriptedActor(FishActor):
    def __init__(self, script: Script, settings: Any, n_rows: int, seed: int) -> None:
        table = table_of(settings)  # One kernel then serves all of a game's fish.
        self._table = table if script in table else (script,)
        self.memories, self.beliefs = new_memories(settings, [script], n_rows, self._table)
        self._budget = decisions_per_call(self.memories.torus, self.beliefs, settings.n_fish)
        self._sizes = action_sizes(settings)
        self._decide = Made(decider_for_rows, self._table)
        super().__init__(settings, self.memories.records, seed)

    def _choose(self, observations: Observation, active: Mask) -> NDArray[np.int64]:
        choices = np.zeros(len(observations), np.int64)
        for start in range(0, len(choices), self._budget):
            arguments = observations, active, choices, start, self._budget
            self._decide.call(self.memories, self.beliefs, *arguments)
        if len(self._sizes) == 1:
            return choices & 255
        return np.column_stack(parts_of(choices, self._sizes[1])[: len(self._sizes)])


class ScriptedFish(Policy):
    """The fish layer compiles its `script` into a world. Anywhere else, it is asked for rows."""

    thread_safe = uses_streams = True

    def __init__(self, script: Script) -> None:
        self.script, self.sees_neighbours = script, script.needs >= Needs.OBSERVATION

    def start(self, settings: GridSettings, n_rows: int, seed: int) -> Actor:
        return ScriptedActor(self.script, settings, n_rows, seed)


def as_policies(scripts: Mapping[str, Script]) -> dict[str, ScriptedFish]:
    return {name: ScriptedFish(script) for name, script in scripts.items()}


def table_of(settings: GridSettings) -> Scripts:
    """The scripts in the table of the game that these settings belong to."""
    policies = settings.game.scripted.values() if settings.registration else ()
    return tuple(each.script for each in policies if isinstance(each, ScriptedFish))
