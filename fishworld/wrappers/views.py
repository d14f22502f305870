"""What each wrapper does to rows of observations, whatever interface they come through."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike, NDArray

from fishworld.baselines.maps import Rows
from fishworld.baselines.observer import Maps
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT, N_FLAGS, N_PLANES, Observation, observation_length
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings

Viewed = NDArray[np.float32]
Bindings = tuple[Callable[[], object], list[Callable[[], Viewed]]]
"""One call that shows some agents their observations, and one that then fetches each result."""

ADVICE = "put any wrapper that changes them outside this one"


def as_grid(observation: ArrayLike, sensor_range: int | None = None) -> NDArray[Any]:
    """The planes of one observation or a batch, shaped `[..., plane, row, column]`.

    Give `sensor_range` if more entries follow the search world's.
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
    """New observations for some agents. One that has finished keeps its row of zeros."""

    space: "spaces.Box[Any]"
    action_space: Space[Any] | None = None
    """None if actions pass unchanged."""

    def __init__(self, space: "spaces.Box[Any]") -> None:
        self.length = space.shape[0]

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
    def _next(self, observations: Observation, rows: Rows) -> Viewed: ...

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        """`__call__` for whatever these arrays will hold. Entries of -1 pad the end of `rows`."""
        out = np.empty((len(seen), *self.space.shape), np.float32)

        def write() -> None:
            count = np.count_nonzero(rows >= 0)
            out[:count] = self._next(seen[:count], rows[:count])

        return write, [row.copy for row in out]

    def _again(self, observations: Observation, rows: Rows) -> Viewed:
        return self._next(observations, rows)

    def checked(self, observations: ArrayLike, n_rows: int) -> Observation:
        """An inner wrapper may not keep to its space, and the kernels check no bounds."""
        array = np.asarray(observations)
        if array.shape != (n_rows, self.length):
            raise BadValueError(
                f"this wrapper needs {n_rows} observations of {self.length} entries, "
                f"not shape {array.shape}; {ADVICE}"
            )
        if array.dtype == np.uint8:
            return array if array.flags.carray else array.copy()
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.uint8, "C")
        if (whole != array).any():
            raise BadValueError(
                f"observations hold whole numbers from 0 to {MAX_COUNT}, "
                f"not {array[whole != array][0]}; {ADVICE}"
            )
        return whole


class GridView(View):
    def __init__(self, settings: GridSettings, space: "spaces.Box[Any]") -> None:
        super().__init__(space)
        planes = as_grid(space.low, settings.sensor_range)
        self._planes, self._entries = planes.shape, slice(planes.size)
        # Not uint8, which Stable-Baselines3 would take for an image, and scale and transpose.
        self.space = spaces.Box(0, MAX_COUNT, planes.shape, np.float32)

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        return observations[:, self._entries].astype(np.float32).reshape(-1, *self._planes)

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        grids = seen[:, self._entries].reshape(-1, *self._planes)
        return int, [partial(grid.astype, np.dtype(np.float32)) for grid in grids]  # No work first.


class MapView(View):
    """The observation, then the map that `kind` names: "unseen", "belief" or "talk"."""

    def __init__(self, settings: Any, space: "spaces.Box[Any]", n_rows: int, kind: str) -> None:
        super().__init__(space)
        if kind == "talk" and "topics" not in layout_of(settings):
            raise BadValueError(f"TalkBelief needs a world with talk, but {settings.env} has none")
        self._maps = Maps(settings, n_rows, "social" if kind == "belief" else kind)
        lengths = self.length, math.prod(settings.shape)
        self.space = spaces.Box(0, np.repeat([MAX_COUNT, 1], lengths), dtype=np.float32)

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        return self._maps.appended_to(observations, rows, update=True)

    def _again(self, observations: Observation, rows: Rows) -> Viewed:
        return self._maps.appended_to(observations, rows)

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        out = np.empty((len(seen), *self.space.shape), np.float32)
        return self._maps.bound_to(seen, rows, out), [row.copy for row in out]


class Buffered:
    """A view with a row for each of `agents`, where gathering them would cost a step's time."""

    def __init__(self, view: View, agents: Sequence[Any]) -> None:
        self.view, self.rows = view, {agent: row for row, agent in enumerate(agents)}
        self._seen = np.zeros((len(agents), view.length), np.uint8)
        # A memoryview takes only its own type and length, so copying is also the check.
        self._slots = [row.data for row in self._seen]
        self._shown, self._shown_rows = tuple(agents), np.arange(len(agents))
        self._write, self._results = view.bound_to(self._seen, self._shown_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffered, (self.view, list(self.rows))

    def one(self, observation: Any) -> Viewed:
        """For the only agent."""
        try:
            self._slots[0][:] = observation
        except (TypeError, ValueError):
            self._seen[:] = self.view.checked([observation], 1)
        self._write()
        return self._results[0]()

    def each(self, observations: Mapping[str, Any]) -> dict[str, Viewed]:
        if (agents := tuple(observations)) != self._shown:
            self._shown_rows[: len(agents)] = [self.rows[agent] for agent in agents]
            self._shown_rows[len(agents) :] = -1
            self._shown = agents
        slots, results, viewed = self._slots, self._results, {}
        try:
            for index, agent in enumerate(agents):
                slots[index][:] = observations[agent]
        except (TypeError, ValueError):
            self._seen[: len(agents)] = self.view.checked([*observations.values()], len(agents))
        self._write()
        for index, agent in enumerate(agents):
            viewed[agent] = results[index]()
        return viewed
