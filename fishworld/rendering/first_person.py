"""A fish environment for a person to play: drawn from one fish's observations, and nothing else."""

from collections.abc import Sequence

import numpy as np

from fishworld.grid.actions import action_sizes
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.protocols import Frame, Player
from fishworld.rendering.heat_maps import UNSEEN, HeatMap
from fishworld.rendering.legend import with_legend, write_labels
from fishworld.rendering.marks import Mark
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.scene import Scene

_MOVE_KEYS = ("up", "right", "down", "left", "space")


class WordKeys:
    """How a person chooses what to say: a digit picks the word that goes with every move."""

    def __init__(self, sizes: Sequence[int]) -> None:
        """`sizes` has the number of words and, if fish have voices, the number of those."""
        self.sizes = sizes
        self.silence = self.word = sizes[0] - 1
        self.voice = 0

    def press(self, key: str) -> None:
        if key.isdigit() and int(key) < self.sizes[0]:
            self.word = int(key)

    def help(self) -> str:
        """Some lines for the caption."""
        return f"The digits choose your word, which is {self.word}."

    def marks(self, scene: Scene) -> list[Mark]:
        """Whatever shows the present choice in the picture."""
        return []


class FirstPerson(Player):
    """Shows what the fish senses and hears or, with `memory`, its map of the whole grid too.

    To draw more, subclass it and override `annotate`.
    """

    instructions = "The arrow keys swim."
    sees_far = False
    """Whether an observation can tell of cells beyond the square, so that the grid is shown."""
    heat_map: HeatMap = UNSEEN
    """What `memory` shows."""
    word_keys: type[WordKeys] = WordKeys

    def __init__(self, settings: WorldSettings, memory: bool) -> None:
        self.settings = settings
        self.layout = layout_of(settings)
        self.follower = self.heat_map.new_follower(settings, 1) if memory else None
        self._n_moves, *word_sizes = action_sizes(settings)
        self._keys = self.word_keys(word_sizes) if word_sizes else None
        side = self.layout.side
        self._shape = settings.shape if memory or self.sees_far else (side, side)

    def annotate(self, scene: Scene, observation: Observation) -> Scene:
        """From the usual scene of an observation, the scene to draw."""
        return scene

    def scene_in(self, observation: Observation) -> Scene:
        return self.annotate(Scene.seen_in(observation, self.layout, self._shape), observation)

    def press(self, key: str) -> int | list[int] | None:
        if key not in _MOVE_KEYS[: self._n_moves]:
            if self._keys is not None:
                self._keys.press(key)
            return None
        move = _MOVE_KEYS.index(key)
        if self._keys is None:
            return move
        said = [self._keys.word, self._keys.voice]
        return [move, *said[: len(self._keys.sizes)]]

    def see(self, observation: Observation) -> None:
        if self.follower is not None:
            self.follower.update(observation[None])
        self._scene = self.scene_in(observation)

    def picture(self, caption: str) -> Frame:
        scene = self._scene
        if self._keys is not None:
            caption += "\n" + self._keys.help()
            scene = scene.with_marks(self._keys.marks(scene))
        if self.follower is None:
            heat, heat_map = np.zeros(self._shape, np.float32), None
        else:
            heat, heat_map = self.follower.centred(0), self.heat_map
        picture = draw_picture(scene, heat)
        write_labels(picture, scene)
        return with_legend(picture, scene, caption, "you", heat_map)
