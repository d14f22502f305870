"""Views: what an observation wrapper does to rows of observations, apart from any interface.

Each wrapper is written once, as a `View`. The classes of `adapters` apply it through Gymnasium,
PettingZoo or `Simulator`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike, NDArray

from fishworld.baselines.maps import Rows
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT, N_FLAGS, N_PLANES, Observation, observation_length
from fishworld.grid.settings import GridSettings

Viewed = NDArray[np.float32]

ADVICE = "put any wrapper that changes them outside this one"


class Bindings(NamedTuple):
    """A view that is tied to fixed arrays, so that a step need pass no arguments."""

    update: Callable[[], object]
    """Shows the agents the observations that the arrays hold now."""
    results: list[Callable[[], Viewed]]
    """For each row, what then fetches a copy of its new observation."""


def as_grid(observation: ArrayLike, sensor_range: int | None = None) -> NDArray[Any]:
    """The planes of one observation or a batch, shaped `[..., plane, row, column]`.

    Give `sensor_range` if the observation has further parts after the six planes and five flags.
    """
    array = np.atleast_1d(observation)
    length = array.shape[-1]
    if sensor_range is None:
        sensor_range = math.isqrt(length // N_PLANES) // 2
    else:
        length = min(length, observation_length(sensor_range))
    if length != observation_length(sensor_range):
        raise BadValueError(
            "an observation has 6 x (2 x sensor_range + 1)^2 + 5 entries, but the last axis of "
            f"shape {array.shape} does not; give sensor_range if more entries follow those"
        )
    side = 2 * sensor_range + 1
    return array[..., : length - N_FLAGS].reshape(*array.shape[:-1], N_PLANES, side, side)


class View(ABC):
    """Turns agents' observations into new ones, and may keep a memory for each agent's row.

    An agent that has finished keeps its observation of zeros.
    """

    space: "spaces.Box[Any]"
    layout: Mapping[str, slice] = {}
    """The slice of a new observation that each named part takes."""
    action_space: Space[Any] | None = None
    """None if actions pass unchanged."""

    def __init__(self, space: "spaces.Box[Any]") -> None:
        self.length = space.shape[0]
        """That of an observation that comes in."""

    def __call__(self, observations: ArrayLike, rows: Rows) -> Viewed:
        """Show the distinct agents of `rows` their next observations."""
        return self._next(self.checked(observations, len(rows)), np.array(rows, np.int64))

    def again(self, observations: ArrayLike, rows: Rows) -> Viewed:
        """The same for observations that these agents have just been shown."""
        return self._again(self.checked(observations, len(rows)), rows)

    def actions(self, actions: Any, rows: Rows) -> Any:
        """The inner environment's actions for those of `rows`."""
        return actions

    def action(self, action: Any, row: int) -> Any:
        """The same for one agent."""
        return action

    def each_action(self, actions: Any, live: list[str], rows: Mapping[str, int]) -> Any:
        """The same for a dictionary of them."""
        return actions

    @abstractmethod
    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        """`__call__`, for observations that have been checked."""

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        """`__call__` for whatever these arrays will hold. Entries of -1 pad the end of `rows`."""
        out = np.empty((len(seen), *self.space.shape), np.float32)

        def write() -> None:
            count = np.count_nonzero(rows >= 0)
            out[:count] = self._next(seen[:count], rows[:count])

        return Bindings(write, [row.copy for row in out])

    def _again(self, observations: Observation, rows: Rows) -> Viewed:
        return self._next(observations, rows)

    def checked(self, observations: ArrayLike, n_rows: int) -> Observation:
        """The observations as bytes. An inner wrapper may give anything, and kernels trust it."""
        array = np.asarray(observations)
        if array.shape != (n_rows, self.length):
            raise BadValueError(
                f"this wrapper needs {n_rows} observations of {self.length} entries, "
                f"not shape {array.shape}; {ADVICE}"
            )
        if array.dtype == np.uint8:
            return array if array.flags.carray else array.copy()
        with np.errstate(invalid="ignore"):
            as_bytes = array.astype(np.uint8, "C")
        if (as_bytes != array).any():
            raise BadValueError(
                f"observations hold whole numbers from 0 to {MAX_COUNT}, "
                f"not {array[as_bytes != array][0]}; {ADVICE}"
            )
        return as_bytes


class GridView(View):
    """The view behind `GridObservation`: the planes alone, as `[plane, row, column]`."""

    def __init__(self, settings: GridSettings, space: "spaces.Box[Any]") -> None:
        super().__init__(space)
        planes = as_grid(space.low, settings.sensor_range)
        self._planes = planes.shape
        self._entries = slice(planes.size)
        # Not uint8, which Stable-Baselines3 would take for an image, and scale and transpose.
        self.space = spaces.Box(0, MAX_COUNT, planes.shape, np.float32)

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        return observations[:, self._entries].astype(np.float32).reshape(-1, *self._planes)

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        grids = seen[:, self._entries].reshape(-1, *self._planes)
        results = [partial(grid.astype, np.dtype(np.float32)) for grid in grids]
        return Bindings(lambda: None, list(results))


class Buffered:
    """Applies a view to observations that come one by one, as in Gymnasium and PettingZoo.

    They are copied into one fixed array, since stacking them anew would take as long as a step.
    """

    def __init__(self, view: View, agents: Sequence[Any]) -> None:
        self.view = view
        self.rows = {agent: row for row, agent in enumerate(agents)}
        self._seen = np.zeros((len(agents), view.length), np.uint8)
        # A memoryview takes only its own type and length, so copying is also the check.
        self._slots = [row.data for row in self._seen]
        self._shown = tuple(agents)
        self._shown_rows = np.arange(len(agents))
        self._write, self._results = view.bound_to(self._seen, self._shown_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffered, (self.view, list(self.rows))

    def one(self, observation: Any) -> Viewed:
        """The new observation of the only agent."""
        try:
            self._slots[0][:] = observation
        except (TypeError, ValueError):
            self._seen[:] = self.view.checked([observation], 1)
        self._write()
        return self._results[0]()

    def each(self, observations: Mapping[str, Any]) -> dict[str, Viewed]:
        """The new observation of each of these agents."""
        agents = tuple(observations)
        if agents != self._shown:
            self._shown_rows[: len(agents)] = [self.rows[agent] for agent in agents]
            self._shown_rows[len(agents) :] = -1
            self._shown = agents
        slots = self._slots
        try:
            for index, agent in enumerate(agents):
                slots[index][:] = observations[agent]
        except (TypeError, ValueError):
            self._seen[: len(agents)] = self.view.checked([*observations.values()], len(agents))
        self._write()
        results = self._results
        viewed = {}
        for index, agent in enumerate(agents):
            viewed[agent] = results[index]()
        return viewed
