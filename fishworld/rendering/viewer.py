"""The renderer of a fish world."""

from typing import Any

import numpy as np

from fishworld.baselines.decide import Needs
from fishworld.baselines.observer import Maps
from fishworld.checks import one_of
from fishworld.grid.observation import Observation
from fishworld.protocols import Frame, Mask, Renderer
from fishworld.rendering import legend
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.scene import Scene
from fishworld.rendering.text import draw_text

_MAX_PENDING_BYTES = 2**24


class Viewer(Renderer):
    """Follows the first fish of each world, and draws a belief that its observations give.

    Beliefs are brought up to date only when needed, since some tools set a render mode that they
    never use.
    """

    def __init__(
        self, env: Any, heat_maps: tuple[str, ...] = ("social", "unseen"), maps: type[Maps] = Maps
    ) -> None:
        """The first of `heat_maps` is the usual one."""
        self._env, self._settings, self._make_maps = env, env.settings, maps
        self._choices, self._heat_map = heat_maps, heat_maps[0]
        self._pending: list[Observation] = []
        self._maps: Maps | None = None
        self._latest = np.zeros((env.n_envs, env.layout.length), np.uint8)

    def suit(self, policy: str, belief: str | None) -> None:
        script = getattr(self._settings.game.scripted.get(policy), "script", None)
        usual = "unseen" if script and script.needs < Needs.BELIEF else self._choices[0]
        self._choose(belief or usual)

    def _choose(self, heat_map: str) -> None:
        self._heat_map = one_of("belief", heat_map, self._choices)

    def follow(self, observations: Observation, first: Mask, moved: Mask) -> None:
        if first.all():
            self._pending.clear()
        self._latest[moved] = observations[moved]
        self._pending.append(observations * moved[:, None])
        if len(self._pending) * observations.nbytes > _MAX_PENDING_BYTES:
            self._catch_up()

    def _catch_up(self) -> Any:
        if self._maps is None:
            self._maps = self._make_maps(self._settings, self._env.n_envs, self._heat_map)
        for observations in self._pending:
            self._maps.update(observations)
        self._pending.clear()
        return self._maps

    def _scene_and_belief(self, world: int) -> tuple[Scene, Any]:
        scene = self._env.scene(world).with_parts(self._latest[world], self._env.layout)
        shape = self._settings.shape
        centred = self._catch_up().centred(world)
        return scene, np.roll(centred, scene.positions[0] - np.array(shape) // 2, (0, 1))

    def text(self, env: int) -> str:
        return draw_text(*self._scene_and_belief(env))

    def picture(self, env: int) -> Frame:
        return draw_picture(*self._scene_and_belief(env))

    def poster(self, env: int, title: str) -> Frame:
        scene, belief = self._scene_and_belief(env)
        caption = f"{' '.join(title.split())}: {scene.caption()}"
        key = legend.key(scene, "first fish", self._heat_map)
        return legend.with_legend(draw_picture(scene, belief), caption, key)
