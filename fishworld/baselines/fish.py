"""Fish that act on observations from outside a world."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import new_memories
from fishworld.baselines.decide import decide_for_rows, decisions_per_call
from fishworld.baselines.scripted import SCRIPTS, TALKERS, Needs, codes_for
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.grid.observation import N_FLAGS, Observation, observation_length
from fishworld.grid.settings import GridSettings
from fishworld.grid.talk import TalkSettings, parts_of
from fishworld.grid.torus import NO_MOVE
from fishworld.kernels.compiler import Bound
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.protocols import Actor, Batch, Policy


class FishActor(ABC):
    """It reads the entries that all fish worlds share. The "none" flag clears a row's memory."""

    n_extra_entries = 0
    """How many of the entries after those it reads too."""

    def __init__(self, settings: GridSettings, records: NDArray[Any], seed: int) -> None:
        """`records` has a `stream` for each row."""
        self._length, self._records = observation_length(settings.sensor_range), records
        records["stream"] = streams_for(POLICY, seed, 0, len(records))
        self._n_beginnings, self._advice = 0, NO_MOVE

    @abstractmethod
    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        """A move for each row. Those that are not active are all zeros."""

    def __call__(self, batch: Batch) -> NDArray[np.int64]:
        length = self._length + self.n_extra_entries
        shared = batch.observations[:, :length]
        if shared.shape[1:] != (length,) or shared.dtype != np.uint8:
            raise DoesNotFitError(
                f"our fish need observations that begin with Fishworld's {length} bytes"
            )
        if batch.streams is not None:
            np.copyto(self._records["stream"], batch.streams, where=batch.first)
        elif len(shared) == 1:
            self._refuse_turn_taking(shared[0, : self._length])
        rows = shared.copy()
        rows[~batch.active] = 0
        moves = self._choose(rows)
        self._advice = moves.item(0)
        return moves

    def _refuse_turn_taking(self, observation: Observation) -> None:
        """Several fish begin one after another, and then one has not moved as it was told."""
        if observation[-1]:
            sees_food = observation[
                : (self._length - N_FLAGS) // 6
            ].any()  # And so is done at once.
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
    scripts, kernel = SCRIPTS, staticmethod(decide_for_rows)

    def __init__(self, name: str, settings: Any, n_rows: int, seed: int) -> None:
        codes = codes_for([name], self.scripts)
        self.memories, self.beliefs = new_memories(settings, codes, n_rows, self.scripts)
        self._decide = Bound(self.kernel)
        self._budget = decisions_per_call(self.memories.torus, self.beliefs, settings.n_fish)
        super().__init__(settings, self.memories.records, seed)

    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        moves = np.empty(len(observations), np.int64)
        for start in range(0, len(moves), self._budget):
            self._decide.call(self.memories, self.beliefs, observations, moves, start, self._budget)
        return moves


class ScriptedFish(Policy):
    thread_safe = uses_streams = True

    def __init__(self, name: str, actor: type[ScriptedActor] = ScriptedActor) -> None:
        self._name, self._actor = name, actor
        self.sees_neighbours = actor.scripts[name].needs >= Needs.OBSERVATION

    def start(self, settings: GridSettings, n_rows: int, seed: int) -> Actor:
        return self._actor(self._name, settings, n_rows, seed)


SCRIPTED_FISH = {name: ScriptedFish(name) for name in SCRIPTS}


class TalkingActor(ScriptedActor):
    """Its kernel gives a `talk.choice` for each row."""

    scripts = TALKERS

    def __init__(self, name: str, settings: Any, n_rows: int, seed: int) -> None:
        if not isinstance(settings, TalkSettings):
            raise DoesNotFitError(f"this {name} fish needs a world with talk")
        super().__init__(name, settings, n_rows, seed)
        self.n_extra_entries += settings.n_message_entries
        self._width = 2 + settings.lying

    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        return np.column_stack(parts_of(super()._choose(observations))[: self._width])


SCRIPTED_TALKERS = {name: ScriptedFish(name, TalkingActor) for name in TALKERS}
