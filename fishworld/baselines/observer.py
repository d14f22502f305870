"""Python's handles on the kernels that read observations from outside a world."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.baselines.allocation import new_memories, torus_of
from fishworld.baselines.belief import Cells
from fishworld.baselines.maps import Rows, append_maps, update_maps
from fishworld.baselines.scripted import codes_for
from fishworld.checks import seed_or_entropy
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT, Observation, observation_length
from fishworld.grid.settings import WorldSettings
from fishworld.kernels.compiler import Bound
from fishworld.kernels.streams import POLICY, streams_for

Streams = NDArray[np.uint64]


def checked_observations(observation: ArrayLike, sensor_range: int) -> Observation:
    """Observations as a contiguous `uint8` array of the same shape."""
    array, length = np.asarray(observation), observation_length(sensor_range)
    if array.shape[-1:] != (length,):
        raise BadValueError(
            f"an observation at sensor_range {sensor_range} has {length} entries, "
            f"but the last axis of shape {array.shape} does not"
        )
    if array.dtype != np.uint8 and not (
        array.dtype.kind in "iuf" and ((array >= 0) & (array <= MAX_COUNT) & (array % 1 == 0)).all()
    ):
        raise BadValueError(
            f"an observation holds whole numbers from 0 to {MAX_COUNT}, but these {array.dtype} "
            "values do not; was it normalised or wrapped?"
        )
    return np.require(array, np.uint8, ("C", "W"))


class FishPolicy(ABC):
    """Observation -> action, for one fish or for a batch with one memory in each row.

    Call it once with each observation, in order. The "none" flag clears a row's memory, and an
    all-zero row (a fish that has finished) is passed over.
    """

    takes_streams = True
    """Evaluation then supplies each episode's random stream, so that batching changes nothing."""

    def __init__(self, settings: WorldSettings, seed: int | None) -> None:
        self.settings = settings
        self._seed = seed_or_entropy(seed)
        self._n_rows = -1

    @abstractmethod
    def _allocate(self, n_rows: int) -> NDArray[Any]:
        """Make fresh memories, and return an array of records that have a `stream`."""

    @abstractmethod
    def _choose(self, observations: Observation) -> NDArray[np.int64]: ...

    def __call__(self, observation: ArrayLike, streams: Streams | None = None) -> Any:
        """The action as an `int`, or an array of them. `streams` seeds rows that are beginning."""
        batch = checked_observations(observation, self.settings.sensor_range)
        rows = batch.reshape(-1, batch.shape[-1])
        if len(rows) != self._n_rows:
            self._resize(rows)
        if streams is not None:
            np.copyto(self._records["stream"], streams.reshape(-1), where=rows[:, -1] > 0)
        moves = self._choose(rows)
        return int(moves[0]) if batch.ndim == 1 else moves.reshape(batch.shape[:-1])

    def check_fits(self, world: WorldSettings) -> None:
        """A policy that was made for another torus would act, and give a wrong number."""
        made_for, given = torus_of(self.settings), torus_of(world)
        if made_for != given:
            raise BadValueError(
                f"this policy was made for size {made_for[:2]} and sensor_range {made_for[2]}, "
                f"but the world has {given[:2]} and {given[2]}; give baselines.make the same"
            )

    def fresh_copy(self) -> Self:
        """The same policy with no memories."""
        twin = copy.copy(self)
        twin._n_rows = -1
        return twin

    def _resize(self, rows: Observation) -> None:
        if self._n_rows >= 0 and rows[:, -5:-1].any():
            raise BadValueError(
                f"this policy remembers {self._n_rows} fish, one in each row, but got {len(rows)} "
                "rows in mid-episode; keep each fish in its row, with zeros once it has finished"
            )
        self._records = self._allocate(len(rows))
        self._records["stream"] = streams_for(POLICY, self._seed, 0, len(rows))
        self._n_rows = len(rows)


class Maps:
    """For each of `n_rows` fish, the cells that it has not sensed or, if `social`, its belief."""

    def __init__(self, settings: WorldSettings, n_rows: int, *, social: bool) -> None:
        self.social = social
        codes = codes_for(["social"])
        self.memories, beliefs = new_memories(settings, codes, n_rows, with_tables=social)
        assert beliefs is not None
        self.beliefs = beliefs
        self._update, self._append = Bound(update_maps), Bound(append_maps)

    def update(self, observations: Observation, rows: Rows) -> Rows:
        """Show each row's fish its next observation. Returns their last moves."""
        moves = np.empty(len(rows), np.int64)
        self._update.call(self.memories, self.beliefs, self.social, observations, rows, moves)
        return moves

    def appended_to(self, observations: Observation, rows: Rows) -> Cells:
        """Each observation followed by its row's map: centred on the fish, with a peak of 1."""
        n_cells = self.memories.torus.rows * self.memories.torus.columns
        out = np.empty((len(rows), observations.shape[1] + n_cells), np.float32)
        self._append.call(self.memories, self.beliefs.cells, observations, rows, out)
        return out
