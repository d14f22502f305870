"""Rendering for every Fishworld interface."""

from typing import Any

import numpy as np

from fishworld.baselines.observer import Maps
from fishworld.checks import one_of
from fishworld.grid.observation import Observation
from fishworld.grid.settings import WorldSettings
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.scene import Scene
from fishworld.rendering.text import draw_text
from fishworld.rendering.window import Window

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 8}

_MAX_PENDING_BYTES = 2**24


class Viewer:
    """Follows the first fish of each world, and draws the belief that a social fish would hold.

    Beliefs are brought up to date only when needed, since some tools set a render mode that they
    never use. Unless `social`, the belief is even over the cells that the fish has not sensed.
    """

    def __init__(
        self, settings: WorldSettings, render_mode: str, n_worlds: int = 1, *, social: bool = True
    ) -> None:
        self._mode = one_of("render_mode", render_mode, RENDER_METADATA["render_modes"])
        self._settings, self._social = settings, social
        self._rows = np.arange(n_worlds)
        self._pending: list[Observation] = []
        self._maps: Maps | None = None
        self._window = Window()

    def follow(self, observations: Observation) -> None:
        if len(self._rows) == 1 and observations.item(-1):  # A new episode.
            self._pending.clear()
        self._pending.append(observations.copy())
        if len(self._pending) * observations.nbytes > _MAX_PENDING_BYTES:
            self._catch_up()

    def _catch_up(self) -> Maps:
        if self._maps is None:
            self._maps = Maps(self._settings, len(self._rows), social=self._social)
        for observations in self._pending:
            self._maps.update(observations.reshape(len(self._rows), -1), self._rows)
        self._pending.clear()
        return self._maps

    def render(self, scene: Scene, world: int = 0) -> Any:
        shape = self._settings.shape
        nothing = np.empty((1, 0), np.uint8)
        centred = self._catch_up().appended_to(nothing, self._rows[[world]]).reshape(shape)
        belief = np.roll(centred, scene.positions[0] - np.array(shape) // 2, (0, 1))
        if self._mode == "ansi":
            return draw_text(scene, belief)
        frame = draw_picture(scene, belief)
        if self._mode == "rgb_array":
            return frame
        self._window.show(frame, RENDER_METADATA["render_fps"])
        return None

    def close(self) -> None:
        self._window.close()
