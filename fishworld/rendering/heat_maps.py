"""The maps that a picture can show under the fish, each built from one fish's observations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.observer import Maps, TalkMaps
from fishworld.grid.observation import Observation


class HeatMaps:
    """For each of `n_rows` fish, its "social" or "talk" belief, or its "unseen" cells."""

    def __init__(self, kind: str, settings: Any, n_rows: int) -> None:
        self._shape, self._rows = settings.shape, np.arange(n_rows)
        self._maps = (
            TalkMaps(settings, n_rows)
            if kind == "talk"
            else Maps(settings, n_rows, social=kind == "social")
        )

    def update(self, observations: Observation) -> None:
        self._maps.appended_to(observations, self._rows, update=True)

    def centred(self, row: int) -> NDArray[np.float32]:
        """With the fish in its centre, and a peak of 1."""
        nothing = np.empty((1, 0), np.uint8)
        return self._maps.appended_to(nothing, self._rows[[row]]).reshape(self._shape)
