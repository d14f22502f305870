"""What each wrapper does to rows of observations, whatever interface they come through."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from fishworld.baselines.maps import Rows
from fishworld.baselines.observer import Maps
from fishworld.envs.search.env import observation_space
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT, N_FLAGS, N_PLANES, Observation, observation_length
from fishworld.grid.settings import WorldSettings


def as_grid(observation: ArrayLike) -> NDArray[Any]:
    """The planes of one observation or a batch, shaped `[..., plane, row, column]`."""
    array = np.atleast_1d(observation)
    side = math.isqrt(max(array.shape[-1] - N_FLAGS, 0) // N_PLANES)
    if array.shape[-1] != observation_length(side // 2):
        raise BadValueError(
            "an observation has 6 x (2 x sensor_range + 1)^2 + 5 entries, "
            f"but the last axis of shape {array.shape} does not"
        )
    return array[..., :-N_FLAGS].reshape(*array.shape[:-1], N_PLANES, side, side)


class View(ABC):
    space: "spaces.Box[Any]"

    def update(self, observations: Observation, rows: Rows) -> None:  # noqa: B027
        """Remember the next observation of each fish in `rows`."""

    @abstractmethod
    def show(self, observations: Observation, rows: Rows) -> NDArray[np.float32]: ...

    def __call__(self, observations: Observation, rows: Rows) -> NDArray[np.float32]:
        observations = np.ascontiguousarray(observations, np.uint8)
        self.update(observations, rows)
        return self.show(observations, rows)


class GridView(View):
    def __init__(self, settings: WorldSettings) -> None:
        side = 2 * settings.sensor_range + 1
        # Not uint8, which Stable-Baselines3 would take for an image, and scale and transpose.
        self.space = spaces.Box(0, MAX_COUNT, (N_PLANES, side, side), np.float32)

    def show(self, observations: Observation, rows: Rows) -> NDArray[np.float32]:
        return as_grid(observations).astype(np.float32)


class MapView(View):
    def __init__(self, settings: WorldSettings, n_rows: int, *, social: bool) -> None:
        self._maps = Maps(settings, n_rows, social=social)
        lengths = observation_length(settings.sensor_range), math.prod(settings.shape)
        self.space = spaces.Box(0, np.repeat([MAX_COUNT, 1], lengths), dtype=np.float32)

    def update(self, observations: Observation, rows: Rows) -> None:
        self._maps.update(observations, rows)

    def show(self, observations: Observation, rows: Rows) -> NDArray[np.float32]:
        return self._maps.appended_to(observations, rows)


def new_view(name: str, settings: object, space: spaces.Space[Any], n_rows: int) -> View:
    """The "grid", "unseen" or "belief" view of an environment with these settings and space."""
    if not isinstance(settings, WorldSettings) or space != observation_space(settings):
        raise BadValueError(
            f"this wrapper needs Fishworld's own observations, not those of {space}"
        )
    if name == "grid":
        return GridView(settings)
    return MapView(settings, n_rows, social=name == "belief")
