"""The world as a fish sees it: drawn from its observations, and nothing else."""

import numpy as np

from fishworld.baselines.observer import Maps
from fishworld.grid.observation import Observation
from fishworld.grid.settings import WorldSettings
from fishworld.rendering import legend
from fishworld.rendering.picture import Frame, draw_picture
from fishworld.rendering.scene import Scene

_ONLY_ROW = np.zeros(1, np.int64)


class FirstPerson:
    """Shows the sensed square or, with `memory`, the unseen cells around it too."""

    def __init__(self, settings: WorldSettings, memory: bool) -> None:
        self._sensor_range = settings.sensor_range
        self._size = (
            settings.shape if memory else (2 * self._sensor_range + 1, 2 * self._sensor_range + 1)
        )
        self._maps = Maps(settings, 1, social=False) if memory else None
        self._key = legend.key("you", "unseen" if memory else None)

    def see(self, observation: Observation, caption: str) -> Frame:
        """Call it once with each observation, in order."""
        unseen = np.zeros(self._size, np.float32)
        if self._maps is not None:
            self._maps.update(observation[None], _ONLY_ROW)
            unseen = self._maps.appended_to(np.empty((1, 0), np.uint8), _ONLY_ROW)
        scene = Scene.seen_in(observation, self._sensor_range, self._size)
        picture = draw_picture(scene, unseen.reshape(self._size))
        return legend.with_legend(picture, caption, self._key)
