"""Talk, for any fish world: what fish say, and which messages each of them hears.

At each step a world calls `intend` or `intend_choice` for each fish, `speak` for each once it has
moved, and then `hear`. Its observations end with `show_messages`. In a world without talk, `talk`
is None and none of this is compiled.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.errors import BadValueError
from fishworld.grid.fish import CHANNEL_KEY, Numbers, School, offset_to
from fishworld.grid.neighbours import Sight, end_survey, find_nearby, survey
from fishworld.grid.observation import MAX_COUNT, Observation
from fishworld.grid.settings import WorldSettings
from fishworld.grid.talk_belief import (
    N_TOPICS,
    RECORD,
    SILENCE,
    TalkBeliefs,
    belief_of,
    block_offset,
    flat_byte,
    listen,
    new_talk_beliefs,
    prefetch_block,
    sense,
    value_of,
)
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP, Torus, sensed_index, sensed_side
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record, below, branch
from fishworld.kernels.vectors import copy
from fishworld.settings import setting

CHANNELS = ("clear", "muted", "scrambled")
CLEAR, MUTED, SCRAMBLED = range(len(CHANNELS))
HEARINGS = ("all", "nothing", "babble")
EVERYTHING, NOTHING, BABBLE = range(len(HEARINGS))
N_VOICES = 3
TRUTH, DENIAL, BOAST = range(N_VOICES)
"""A speaker sends its true value, or 0, or 255."""

MAX_WORK = 2**31
"""The most cells that one world's messages may update in a step, which takes under a second."""

Actions = NDArray[np.int64]
"""Flat: each row's move, then with talk its topic, then with lying its voice."""


@dataclasses.dataclass(frozen=True)
class TalkSettings(WorldSettings):
    """What talk adds to a world's settings."""

    trust: float = setting(1.0, "the weight that listeners give a message", (0.0, 1.0))
    lying: bool = setting(False, "add an action that sends the truth, 0 or 255")
    channel: str = setting("clear", "clear, muted, or with topics scrambled", choices=CHANNELS)
    hearing: str = setting(
        "all",
        "what the focal fish hear: all, nothing, or honest values on random topics",
        choices=HEARINGS,
    )

    silence = (1, SILENCE)
    """The entry of an action that speaks, and its value for saying nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        n_heard = min(self.n_fish, (2 * self.sensor_range + 1) ** 2)
        if self.n_fish * n_heard * self.shape[0] * self.shape[1] > MAX_WORK:
            raise BadValueError(
                f"with talk, n_fish ({self.n_fish}) x the messages that each can hear ({n_heard}) "
                f"x the cells must be at most {MAX_WORK:,}; ask for fewer fish or a smaller size"
            )

    @property
    def n_message_entries(self) -> int:
        return 2 * (2 * self.sensor_range + 1) ** 2

    @property
    def bytes_for_talk(self) -> int:
        """What one world's beliefs and messages take."""
        cells = self.shape[0] * self.shape[1]
        return self.n_fish * (4 * cells + RECORD.itemsize + 5 * self.n_message_entries)

    @property
    def bytes_per_env(self) -> int:
        return super().bytes_per_env + 3 * self.bytes_for_talk  # A talker keeps two more maps.

    def actions(self, n_moves: int) -> tuple[spaces.MultiDiscrete, str]:
        """The action space, and the same in words."""
        words = f"a move from 0 to {n_moves - 1}, then a topic from 0 to 24 or 25 for silence"
        words += ", then 0 for the truth, 1 to send 0 or 2 to send 255" * self.lying
        return spaces.MultiDiscrete([n_moves, N_TOPICS + 1, N_VOICES][: 2 + self.lying]), words


class Talk(NamedTuple):
    """The talk of a batch of worlds, with a row for each fish, world after world."""

    trust: float
    lying: bool
    channel: int
    hearing: int
    """Of a world's first `n_focal` fish."""
    n_focal: int
    beliefs: TalkBeliefs
    heard: NDArray[np.uint8]
    """[row, entry]: a plane of topic + 1, then a plane of values."""


def new_talk(settings: TalkSettings, torus: Torus, n_worlds: int) -> Talk:
    n_rows, channel = n_worlds * settings.n_fish, CHANNELS.index(settings.channel)
    heard = np.zeros((n_rows, settings.n_message_entries), np.uint8)
    hearing, beliefs = HEARINGS.index(settings.hearing), new_talk_beliefs(torus, n_rows)
    return Talk(settings.trust, settings.lying, channel, hearing, settings.n_focal, beliefs, heard)


def messages(talk: Talk, n_worlds: int) -> NDArray[np.uint8]:
    """[world, fish, (topic, value)]: what each fish last sent. Silence is (25, 0)."""
    topics, values = (talk.beliefs.records[name] for name in ("topic", "value"))
    return np.column_stack([topics, values * (topics != SILENCE)]).reshape(n_worlds, -1, 2)


@inline
def choice(move: int, topic: int, voice: int) -> int:
    """A scripted fish's whole action as one number. A bare move is a silent one."""
    return move | (topic + 1) % (N_TOPICS + 1) << 8 | voice << 16


@inline
def parts_of(choice: Any) -> tuple[Any, Any, Any]:
    """The move, topic and voice. Python may pass an array."""
    return choice & 255, ((choice >> 8 & 255) + N_TOPICS) % (N_TOPICS + 1), choice >> 16


@inline
def action_width(talk: Talk | None) -> int:
    if talk is None:
        return 1
    return 2 + talk.lying


@inline
def is_bad_action(talk: Talk | None, actions: Actions, row: int, n_moves: int) -> bool:
    start = row * action_width(talk)
    is_bad = not 0 <= actions[start] < n_moves
    if talk is not None:
        is_bad |= not 0 <= actions[start + 1] <= SILENCE
        is_bad |= talk.lying and not 0 <= actions[start + 2] < N_VOICES
    return is_bad


@inline
def intend(talk: Talk | None, who: int, actions: Actions, row: int) -> int:
    """Note what the fish in row `who` of `talk` means to say. Returns its move."""
    start = row * action_width(talk)
    if talk is not None:
        speaker = talk.beliefs.records[who]
        speaker.topic = actions[start + 1]
        speaker.voice = actions[start + 2] if talk.lying else TRUTH
    return actions[np.uint64(start)]  # type: ignore[no-any-return]


@inline
def intend_choice(talk: Talk | None, who: int, choice: int) -> int:
    """The same for a scripted fish."""
    if talk is None:
        return choice
    move, topic, voice = parts_of(choice)
    talk.beliefs.records[who].topic = topic
    talk.beliefs.records[who].voice = voice if talk.lying else TRUTH
    return as_int(move)


@inline
def prepare(talk: Talk, torus: Torus, who: int, move: int) -> None:
    """Ask for the cells that `speak` will need. A batch's beliefs do not fit in the cache."""
    belief, ahead = belief_of(torus, talk.beliefs, who), torus.sensor_range + 1
    prefetch_block(belief, ROW_STEP[move] * ahead, COLUMN_STEP[move] * ahead)
    if belief.record.topic != SILENCE:
        down, right = block_offset(torus, as_int(belief.record.topic))
        prefetch_block(belief, down + ROW_STEP[move], right + COLUMN_STEP[move])


@inline
def speak(
    talk: Talk, torus: Torus, who: int, move: int, senses_food: bool, down: int, right: int
) -> None:
    """Let a fish `sense`, and fill in its value. One whose belief restarts is silent."""
    belief = belief_of(torus, talk.beliefs, who)
    sense(belief, move, senses_food, down, right)
    speaker = belief.record
    if speaker.topic != SILENCE and speaker.voice == TRUTH:
        speaker.value = value_of(belief, as_int(speaker.topic))
    else:
        speaker.value = MAX_COUNT * (speaker.voice == BOAST)


@inline
def _loudness(flat: int, topic_entry: int, value: int) -> int:
    """The value farthest from flat wins a cell, then the higher value, then the higher topic."""
    return abs(value - flat) << 16 | value << 8 | topic_entry


@inline
def _random_topic(world: Record, number: int) -> int:
    noise = branch(branch(world.key, CHANNEL_KEY), as_int(world.steps))
    return below(branch(noise, as_int(number)), N_TOPICS)


@helper
def hear(
    talk: Talk,
    torus: Torus,
    sight: Sight,
    world: Record,
    school: School,
    present: Numbers,
    first: int,
) -> None:
    """Each `present` fish hears one message from each cell of its square, and heeds it.

    `first` is the row of `talk` that holds this world's first fish.
    """
    area, flat = sensed_side(torus) * sensed_side(torus), flat_byte(torus)
    for number in present:
        for entry in range(2 * area):
            talk.heard[first + number, entry] = 0
    if talk.channel == MUTED:
        return
    around = survey(torus, sight, world, school, present, len(present), True)
    for number in present:
        speaker = talk.beliefs.records[first + number]
        topic, value = as_int(speaker.topic), as_int(speaker.value)
        if topic == SILENCE:
            continue
        if talk.channel == SCRAMBLED:
            topic = _random_topic(world, number)
        focal_topic, focal_value = as_int(SILENCE) if talk.hearing == NOTHING else topic, value
        if talk.hearing == BABBLE and not school[number].hidden:  # Nobody chooses a last word.
            focal_topic = _random_topic(world, number)
            focal_value = value_of(belief_of(torus, talk.beliefs, first + number), focal_topic)
        for place in range(find_nearby(around, school[number])):
            listener = school[sight.nearby[place]]
            is_focal = listener.number < talk.n_focal
            its_topic, its_value = (focal_topic, focal_value) if is_focal else (topic, value)
            if listener.number != number and its_topic != SILENCE:
                down, right = offset_to(listener, school[number].row, school[number].column)
                heard, cell = talk.heard[first + listener.number], sensed_index(torus, down, right)
                rival = _loudness(flat, as_int(heard[cell]), as_int(heard[area + cell]))
                if not heard[cell] or _loudness(flat, its_topic + 1, its_value) > rival:
                    heard[cell], heard[area + cell] = its_topic + 1, its_value
                    belief = belief_of(torus, talk.beliefs, first + listener.number)
                    block_down, block_right = block_offset(torus, its_topic)
                    prefetch_block(belief, down + block_down, right + block_right)
    end_survey(around)
    for number in present:
        belief = belief_of(torus, talk.beliefs, first + number)
        listen(belief, talk.heard[first + number], talk.trust, 0.0)


@inline
def show_messages(talk: Talk | None, who: int, view: Observation, is_present: bool) -> None:
    """Overwrite the end of a view with what this fish heard, or with zeros."""
    if talk is not None:
        planes = view[len(view) - talk.heard.shape[1] :]
        if is_present:
            copy(talk.heard[who], planes)
        else:
            planes[:] = 0
