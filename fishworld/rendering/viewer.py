"""The renderer of a fish environment, which shows the whole grid."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.decide import Needs
from fishworld.checks import one_of
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.protocols import Frame, Mask, Renderer
from fishworld.rendering.heat_maps import UNSEEN, Follower, HeatMap
from fishworld.rendering.legend import with_legend
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.scene import Scene
from fishworld.rendering.text import draw_text

if TYPE_CHECKING:
    from fishworld.envs.fish.env import FishEnv

_MAX_PENDING_BYTES = 2**24


class Viewer(Renderer):
    """Draws each instance of a batch, over a heat map that its first fish's observations give.

    To draw more, subclass it and override `annotate`. `self.env.world(instance)` is an instance as
    its rules see it.
    """

    heat_maps: Mapping[str, HeatMap] = {"unseen": UNSEEN}
    """Those that `watch` offers as its `belief`. The first is the usual one."""

    def __init__(self, env: "FishEnv") -> None:
        self.env = env
        self._layout = layout_of(env.settings)
        self._heat_map = next(iter(self.heat_maps.values()))
        self._latest = np.zeros((env.n_envs, self._layout.length), np.uint8)
        # Some tools set a render mode that they never use, so maps are updated only when needed.
        self._pending: list[Observation] = []
        self._follower: Follower | None = None

    def annotate(self, scene: Scene, instance: int) -> Scene:
        """From the usual scene of one instance of the batch, the scene to draw."""
        return scene

    def heat_map_for(self, policy: str) -> str:
        """The name of the heat map that suits a policy. A script with no belief gets "unseen"."""
        script = getattr(self.env.settings.game.scripted.get(policy), "script", None)
        if script is not None and script.needs < Needs.BELIEF and "unseen" in self.heat_maps:
            return "unseen"
        return next(iter(self.heat_maps))

    def follower(self) -> Follower:
        """What keeps the chosen heat map, brought up to date."""
        if self._follower is None:
            self._follower = self._heat_map.new_follower(self.env.settings, self.env.n_envs)
        for observations in self._pending:
            self._follower.update(observations)
        self._pending.clear()
        return self._follower

    def suit(self, policy: str, belief: str | None) -> None:
        name = one_of("belief", belief or self.heat_map_for(policy), tuple(self.heat_maps))
        self._heat_map = self.heat_maps[name]

    def follow(self, observations: Observation, first: Mask, moved: Mask) -> None:
        if first.all():
            self._pending.clear()
        self._latest[moved] = observations[moved]
        self._pending.append(observations * moved[:, None])
        if len(self._pending) * observations.nbytes > _MAX_PENDING_BYTES:
            self.follower()

    def text(self, env: int) -> str:
        scene = self._scene(env)
        return draw_text(scene, self._heat(scene, env))

    def picture(self, env: int) -> Frame:
        scene = self._scene(env)
        return draw_picture(scene, self._heat(scene, env))

    def poster(self, env: int, title: str) -> Frame:
        scene = self._scene(env)
        picture = draw_picture(scene, self._heat(scene, env))
        caption = f"{' '.join(title.split())}: {scene.caption()}"
        return with_legend(picture, scene, caption, "first fish", self._heat_map)

    def _scene(self, instance: int) -> Scene:
        scene = Scene.of(self.env.settings, self.env.world(instance))
        return self.annotate(scene.with_parts(self._latest[instance], self._layout), instance)

    def _heat(self, scene: Scene, instance: int) -> NDArray[np.float32]:
        """The first fish's map, moved from the centre to where that fish is."""
        shift = scene.positions[0] - np.array(scene.shape) // 2
        return np.roll(self.follower().centred(instance), shift, (0, 1))
