"""A fish world for a person to play: drawn from one fish's observations, and nothing else."""

import dataclasses
from typing import Any

import numpy as np

from fishworld.baselines.observer import Maps
from fishworld.baselines.talk.belief import BLOCKS_ACROSS, BOAST, N_VOICES, OWN_SQUARE, TRUTH
from fishworld.grid.actions import action_sizes
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP
from fishworld.protocols import Frame, Player
from fishworld.rendering import legend
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.scene import Remark, Scene

_MOVE_KEYS = ("up", "right", "down", "left", "space")
_TOPIC_KEYS = ("w", "d", "s", "a")
_VOICES = ("tell the truth about", "deny that the food is in", "swear that the food is in")


class FirstPerson(Player):
    """Shows what the fish senses and hears or, with `memory`, its map of the whole world too."""

    sees_far = False
    """Whether an observation can tell of cells beyond the square, even without talk."""
    speaks_of_blocks = False
    """Whether its words are talk's topics, even without talk."""

    def __init__(self, settings: Any, memory: bool) -> None:
        self.settings, self._talks = settings, "topics" in layout_of(settings)
        self.layout, self._sizes = layout_of(settings), action_sizes(settings)
        self._side, self._has_topics = self.layout.side, self._talks or self.speaks_of_blocks
        is_whole = memory or self._talks or self.sees_far
        self._size = settings.shape if is_whole else (self._side, self._side)
        self._heat_map = ("talk" if self._talks else "unseen") if memory else None
        self._maps = Maps(settings, 1, self._heat_map) if self._heat_map else None
        self._topic, self._voice, self._speaks = OWN_SQUARE, TRUTH, False

    def press(self, key: str) -> Any:
        if key in _MOVE_KEYS[: self._sizes[0]]:
            if len(self._sizes) == 1:
                return _MOVE_KEYS.index(key)
            word = self._topic if self._speaks else self._sizes[1] - 1
            return [_MOVE_KEYS.index(key), word, self._voice][: len(self._sizes)]
        if self._has_topics:
            self._choose_message(key)
        elif len(self._sizes) > 1 and key.isdigit() and int(key) < self._sizes[1]:
            self._topic, self._speaks = int(key), True
        return None

    def _choose_message(self, key: str) -> None:
        if key in _TOPIC_KEYS:
            way, (row, column) = _TOPIC_KEYS.index(key), divmod(self._topic, BLOCKS_ACROSS)
            row, column = np.add((row, column), (ROW_STEP[way], COLUMN_STEP[way])) % BLOCKS_ACROSS
            self._topic, self._speaks = int(row * BLOCKS_ACROSS + column), True
        elif key == "t":
            self._speaks = not self._speaks
        elif key == "l" and len(self._sizes) > 2:
            self._voice, self._speaks = (self._voice + 1) % N_VOICES, True

    def see(self, observation: Observation) -> None:
        if self._maps is not None:
            self._maps.update(observation[None])
        self._scene = self.scene_in(observation)

    def scene_in(self, observation: Observation) -> Scene:
        scene = Scene.seen_in(observation, self.layout, self._size)
        if not self._talks:
            return scene
        topics, values = (
            observation[self.layout[n]].reshape(self._side, -1) for n in self.layout.heard[:2]
        )
        corner = scene.positions[0] - self.settings.sensor_range
        heard = [
            Remark.of(self.settings, corner + cell, int(topics[*cell]) - 1, int(values[*cell]))
            for cell in np.argwhere(topics)
        ]
        return dataclasses.replace(scene, messages=heard)

    def picture(self, caption: str) -> Frame:
        scene = self._scene
        if scene.readings:
            caption += "\n" + ", ".join(scene.captions_of_readings())
        if len(self._sizes) > 1 and not self._has_topics:
            word = self._topic if self._speaks else self._sizes[1] - 1
            caption += f"\nThe digits choose your word, which is {word}."
        elif self._speaks:
            own = Remark.of(self.settings, scene.positions[0], self._topic, 0)
            scene = dataclasses.replace(scene, topic=own.block(self._size))
        if self._has_topics:
            caption += "\nW, A, S and D choose a block, and T speaks or falls silent."
            caption += " L changes your voice." * (len(self._sizes) > 2)
            voice = _VOICES[self._voice if self._talks else BOAST]
            doing = f"{voice} the blue frame" if self._speaks else "are silent"
            caption += f"\nAs you act, you {doing}."
        heat = np.zeros(self._size, np.float32) if self._maps is None else self._maps.centred(0)
        key = legend.key(scene, "you", self._heat_map)
        return legend.with_legend(
            legend.write_labels(draw_picture(scene, heat), scene), caption, key
        )
