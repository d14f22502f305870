"""The heat map under the fish: a map that is worked out from the first fish's observations."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.observer import Maps
from fishworld.grid.observation import Observation
from fishworld.grid.settings import WorldSettings
from fishworld.protocols import Frame
from fishworld.rendering import palette

_SHADES = np.array([palette.rgb(shade) for shade in ("#DFEDF7", "#8CC8EE", "#3D9BD9")])


class Follower(Protocol):
    """Keeps a map for each of several fish, from their observations."""

    def update(self, observations: Observation) -> None:
        """Take in each fish's next observation. A fish whose row is all zeros has none."""

    def centred(self, row: int) -> NDArray[np.float32]:
        """[row, column]: one fish's map, with that fish in the centre and a peak of 1."""


class HeatMap(NamedTuple):
    """One of the heat maps that a viewer offers."""

    meaning: str
    """What the key under a picture calls it."""
    new_follower: Callable[[WorldSettings, int], Follower]
    """From the settings and the number of fish to follow."""
    has_shades: bool = True
    """False if every cell is either 0 or 1."""


UNSEEN = HeatMap("not yet sensed", partial(Maps, kind="unseen"), has_shades=False)


def heat_colours(heat: NDArray[np.float32]) -> Frame:
    """White for 0, and otherwise from pale to deep blue up to the peak of 1."""
    # A crowd's belief spans many orders of magnitude, and the root shows more of them.
    levels = np.sqrt(heat)
    stops = np.linspace(0, 1, len(_SHADES))
    colours = np.stack([np.interp(levels, stops, channel) for channel in _SHADES.T], axis=-1)
    colours[heat == 0] = palette.rgb(palette.WHITE)
    return colours.astype(np.uint8)
