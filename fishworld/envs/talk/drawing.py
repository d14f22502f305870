"""What talk adds to the pictures of any environment: messages as frames, and the talk belief."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.observer import Maps
from fishworld.baselines.talk.belief import BLOCKS_ACROSS, N_VOICES, OWN_SQUARE, SILENCE, flat_byte
from fishworld.drawing import (
    BLUE,
    GREEN,
    INK,
    Block,
    Cell,
    FirstPerson,
    HeatMap,
    Mark,
    Scene,
    Viewer,
    WordKeys,
)
from fishworld.envs.talk.truthfulness import block_offsets, probabilities
from fishworld.grid.observation import Observation
from fishworld.grid.settings import WorldSettings

if TYPE_CHECKING:
    from fishworld.envs.fish.env import FishEnv

MOST_MESSAGES = 6
"""More than this would hide the fish."""
TALK_BELIEF = HeatMap("its talk belief", partial(Maps, kind="talk"))

_KEY = {'"likely here"': Block((0, 0), colour=GREEN), '"unlikely here"': Block((0, 0), colour=INK)}
_TOPIC_KEYS = {"w": (-1, 0), "a": (0, -1), "s": (1, 0), "d": (0, 1)}


class Message(NamedTuple):
    """What one fish says about one block."""

    speaker: Cell
    topic: int
    value: int

    def frame(self, scene: Scene, colour: str) -> Block:
        """A frame around the block, which is thick if the speaker claims to be certain."""
        down, right = block_offsets(self.topic, scene.sensor_range).tolist()
        is_certain = float(probabilities(self.value)) in (0, 1)
        return Block(self.speaker, (down, right), colour, line_width=3 if is_certain else 1)

    def sentence(self, scene: Scene) -> str:
        centre = self.frame(scene, INK).centre(scene.shape)
        percent = 100 * float(probabilities(self.value))
        return f"{self.speaker} gives the block around {centre} a chance of {percent:.4g}%"


def _with_messages(scene: Scene, messages: list[Message], settings: WorldSettings) -> Scene:
    """A frame is green if it calls its block likelier than a flat belief does, and else dark."""
    flat = flat_byte(torus_of(settings))
    frames = [each.frame(scene, GREEN if each.value > flat else INK) for each in messages]
    notes = [*scene.notes, *(each.sentence(scene) for each in messages)]
    return dataclasses.replace(scene, words={}, n_words=0, notes=notes).with_marks(frames, _KEY)


class TalkViewer(Viewer):
    """Adds messages to what another viewer draws: those nearest the first fish that are heard."""

    def __init__(self, env: "FishEnv", without_talk: type[Viewer]) -> None:
        self._without_talk = without_talk(env)
        self.heat_maps = {"talk": TALK_BELIEF, **without_talk.heat_maps}
        super().__init__(env)

    def annotate(self, scene: Scene, instance: int) -> Scene:
        scene = self._without_talk.annotate(scene, instance)
        said = self.env.messages()
        assert said is not None
        messages: list[Message] = []
        for fish in scene.distances_from(scene.positions[0]).argsort(kind="stable"):
            topic, value = said[instance, fish].tolist()
            if topic != SILENCE and _has_listener(scene, fish):
                messages.append(Message(scene.cell_of(fish), topic, value))
            if len(messages) == MOST_MESSAGES:
                break
        return _with_messages(scene, messages, self.env.settings)


def _has_listener(scene: Scene, speaker: int) -> bool:
    hears = (scene.distances_from(scene.positions[speaker]) <= scene.sensor_range) & ~scene.finished
    hears[speaker] = False
    return bool(hears.any())


class TopicKeys(WordKeys):
    """A person moves a blue frame over the blocks, and speaks of the block that it is on."""

    voices: tuple[str, ...] = (
        "tell the truth about",
        "deny that the food is in",
        "swear that the food is in",
    )
    """What each voice does."""
    _topic = OWN_SQUARE

    def press(self, key: str) -> None:
        if key in _TOPIC_KEYS:
            block = np.add(divmod(self._topic, BLOCKS_ACROSS), _TOPIC_KEYS[key]) % BLOCKS_ACROSS
            self.word = self._topic = int(block[0] * BLOCKS_ACROSS + block[1])
        elif key == "t":
            self.word = self._topic if self.word == SILENCE else SILENCE
        elif key == "l" and len(self.sizes) > 1:
            self.word, self.voice = self._topic, (self.voice + 1) % N_VOICES

    def help(self) -> str:
        keys = "W, A, S and D choose a block, and T speaks or falls silent."
        if len(self.sizes) > 1:
            keys += " L changes your voice."
        if self.word == SILENCE:
            return f"{keys}\nAs you act, you are silent."
        return f"{keys}\nAs you act, you {self.voices[self.voice]} the blue frame."

    def marks(self, scene: Scene) -> list[Mark]:
        if self.word == SILENCE:
            return []
        row, column = scene.positions[0] + block_offsets(self.word, scene.sensor_range)
        return [Block((row, column), colour=BLUE, line_width=4, inset=-2)]


class TalkPlayer(FirstPerson):
    """Adds the messages that the fish hears to what another player shows."""

    sees_far = True
    heat_map = TALK_BELIEF
    word_keys = TopicKeys

    def __init__(
        self, settings: WorldSettings, memory: bool, without_talk: type[FirstPerson]
    ) -> None:
        super().__init__(settings, memory)
        self._without_talk = without_talk(settings, False)
        self.instructions = self._without_talk.instructions

    def annotate(self, scene: Scene, observation: Observation) -> Scene:
        side = self.layout.side
        topics = observation[self.layout["topics"]].reshape(side, side)  # Each is its topic + 1.
        values = observation[self.layout["values"]].reshape(side, side)
        top, left = (scene.positions[0] - scene.sensor_range).tolist()
        messages = [
            Message(
                (top + row, left + column), int(topics[row, column]) - 1, int(values[row, column])
            )
            for row, column in np.argwhere(topics).tolist()
        ]
        scene = self._without_talk.annotate(scene, observation)
        return _with_messages(scene, messages, self.settings)

    def yardstick(self) -> str | None:
        return self._without_talk.yardstick()


def viewer_with_talk(renderer: Callable[..., Any] | None) -> Callable[..., Any] | None:
    """An environment's renderer once it has talk. One that is not a `Viewer` stays as it is."""
    if isinstance(renderer, type) and issubclass(renderer, Viewer):
        return partial(TalkViewer, without_talk=renderer)
    return renderer


def player_with_talk(player: Callable[..., Any] | str | None) -> Callable[..., Any] | str | None:
    """The same for its player."""
    if isinstance(player, type) and issubclass(player, FirstPerson):
        return partial(TalkPlayer, without_talk=player)
    return player
