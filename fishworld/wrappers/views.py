"""What each wrapper does to rows of observations, whatever interface they come through."""

import math
from abc import ABC, abstractmethod
from typing import Any, cast

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike, NDArray

from fishworld.baselines.maps import Rows
from fishworld.baselines.observer import Maps
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT, N_FLAGS, N_PLANES, Observation, observation_length
from fishworld.grid.settings import GridSettings

Viewed = NDArray[np.float32]

_ADVICE = "put any wrapper that changes them outside this one"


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
    """New observations for `n_rows` agents. One that has finished keeps its row of zeros."""

    space: "spaces.Box[Any]"
    action_space: Space[Any] | None = None
    """None if actions pass unchanged."""

    def __init__(self, settings: GridSettings, space: "spaces.Box[Any]", n_rows: int) -> None:
        self._settings, self._length = settings, space.shape[0]

    def __call__(self, observations: ArrayLike, rows: Rows) -> Viewed:
        """Show the distinct agents of `rows` their next observations."""
        rows = np.require(rows, np.int64, ("C", "W"))
        checked = self._checked(observations, len(rows))
        self._update(checked, rows)
        return self._show(checked, rows)

    def again(self, observations: ArrayLike, rows: Rows) -> Viewed:
        """The same for observations that these agents have just been shown."""
        return self._show(self._checked(observations, len(rows)), rows)

    def actions(self, actions: Any, rows: Rows) -> Any:
        """The inner environment's actions for those of `rows`."""
        return actions

    def _update(self, observations: Observation, rows: Rows) -> None:  # noqa: B027
        pass

    @abstractmethod
    def _show(self, observations: Observation, rows: Rows) -> Viewed: ...

    def _checked(self, observations: ArrayLike, n_rows: int) -> Observation:
        """An inner wrapper may not keep to its space, and the kernels check no bounds."""
        array = np.asarray(observations)
        if array.shape != (n_rows, self._length):
            raise BadValueError(
                f"this wrapper needs {n_rows} observations of {self._length} entries, "
                f"not shape {array.shape}; {_ADVICE}"
            )
        if array.dtype == np.uint8:
            return np.require(array, requirements=("C", "W"))
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.uint8, "C")
        if (whole != array).any():
            raise BadValueError(
                f"observations hold whole numbers from 0 to {MAX_COUNT}, "
                f"not {array[whole != array][0]}; {_ADVICE}"
            )
        return whole


class GridView(View):
    def __init__(self, settings: GridSettings, space: "spaces.Box[Any]", n_rows: int) -> None:
        super().__init__(settings, space, n_rows)
        shape = as_grid(space.low, settings.sensor_range).shape
        # Not uint8, which Stable-Baselines3 would take for an image, and scale and transpose.
        self.space = spaces.Box(0, MAX_COUNT, shape, np.float32)

    def _show(self, observations: Observation, rows: Rows) -> Viewed:
        return as_grid(observations, self._settings.sensor_range).astype(np.float32)


class UnseenView(View):
    social = False

    def __init__(self, settings: GridSettings, space: "spaces.Box[Any]", n_rows: int) -> None:
        super().__init__(settings, space, n_rows)
        self._maps = Maps(cast(Any, settings), n_rows, social=self.social)
        lengths = self._length, math.prod(settings.shape)
        self.space = spaces.Box(0, np.repeat([MAX_COUNT, 1], lengths), dtype=np.float32)

    def _update(self, observations: Observation, rows: Rows) -> None:
        self._maps.update(observations, rows)

    def _show(self, observations: Observation, rows: Rows) -> Viewed:
        return self._maps.appended_to(observations, rows)


class BeliefView(UnseenView):
    social = True


_VIEWS: dict[str, type[View]] = {"grid": GridView, "unseen": UnseenView, "belief": BeliefView}


def new_view(name: str, env: Any, n_rows: int) -> View:
    """A view of an environment whose observations begin as the search world's do."""
    base = env.unwrapped
    if hasattr(base, "get_attr"):  # SyncVectorEnv and AsyncVectorEnv
        base = base.get_attr("unwrapped")[0]
    settings, space = getattr(base, "settings", None), _one_agents(env, "observation_space")
    if not (
        isinstance(settings, GridSettings)
        and isinstance(space, spaces.Box)
        and len(space.shape) == 1
        and space.shape == _one_agents(base, "observation_space").shape
        and space.shape[0] >= observation_length(settings.sensor_range)
    ):
        raise BadValueError(
            f"this wrapper needs Fishworld's own observations of fish, not those of {space}; "
            + _ADVICE
        )
    return _VIEWS[name](settings, space, n_rows)


def _one_agents(env: Any, kind: str) -> Any:
    space = getattr(env, f"single_{kind}" if isinstance(env, VectorEnv) else kind)
    return space(env.possible_agents[0]) if callable(space) else space
