"""The renderer of a fish world."""

from typing import Any

import numpy as np

from fishworld.baselines.observer import Maps
from fishworld.checks import one_of
from fishworld.grid.observation import Observation
from fishworld.protocols import Frame, Mask, Renderer
from fishworld.rendering import legend
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.scene import Scene
from fishworld.rendering.text import draw_text

_BLIND_TO_OTHERS = ("random", "infotaxis", "lookahead", "sweep")
_MAX_PENDING_BYTES = 2**24


class Viewer(Renderer):
    """Follows the first fish of each world, and draws the belief that a social fish would hold.

    Beliefs are brought up to date only when needed, since some tools set a render mode that they
    never use.
    """

    def __init__(self, env: Any) -> None:
        self._env, self._settings, self._heat_map = env, env.settings, "social"
        self._rows = np.arange(env.n_envs)
        self._pending: list[Observation] = []
        self._maps: Maps | None = None

    def suit(self, policy: str, belief: str | None) -> None:
        usual = "unseen" if policy in _BLIND_TO_OTHERS else "social"
        self._heat_map = one_of("belief", belief or usual, ("social", "unseen"))

    def follow(self, observations: Observation, first: Mask, moved: Mask) -> None:
        if first.all():
            self._pending.clear()
        self._pending.append(observations * moved[:, None])
        if len(self._pending) * observations.nbytes > _MAX_PENDING_BYTES:
            self._catch_up()

    def _catch_up(self) -> Maps:
        if self._maps is None:
            self._maps = Maps(self._settings, len(self._rows), social=self._heat_map == "social")
        for observations in self._pending:
            self._maps.update(observations, self._rows)
        self._pending.clear()
        return self._maps

    def _scene_and_belief(self, world: int) -> tuple[Scene, Any]:
        scene, shape = self._env.scene(world), self._settings.shape
        nothing = np.empty((1, 0), np.uint8)
        centred = self._catch_up().appended_to(nothing, self._rows[[world]]).reshape(shape)
        return scene, np.roll(centred, scene.positions[0] - np.array(shape) // 2, (0, 1))

    def text(self, env: int) -> str:
        return draw_text(*self._scene_and_belief(env))

    def picture(self, env: int) -> Frame:
        return draw_picture(*self._scene_and_belief(env))

    def poster(self, env: int, title: str) -> Frame:
        key = legend.key("first fish", self._heat_map, self._settings.n_decoys > 0)
        caption = f"{title}: {self._env.scene(env).caption()}"
        return legend.with_legend(self.picture(env), caption, key)
