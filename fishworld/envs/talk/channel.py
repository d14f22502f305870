"""Talk, for any fish world: what fish say, and which messages each of them hears.

At each step the driver calls `speak` for each fish once it has moved, and then `hear`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.talk.belief import (
    BOAST,
    N_TOPICS,
    N_VOICES,
    OWN_SQUARE,
    SILENCE,
    TRUTH,
    TalkBeliefs,
    belief_of,
    block_offset,
    flat_byte,
    listen,
    new_talk_beliefs,
    prefetch_block,
    sense_view,
    value_of,
)
from fishworld.envs.talk.settings import CHANNELS, HEARINGS, TalkSettings
from fishworld.grid.layout import Plane
from fishworld.grid.neighbours import Sight, end_survey, find_nearby, survey
from fishworld.grid.observation import MAX_COUNT, Observation, own_last_move
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP, Torus, sensed_index, sensed_side
from fishworld.grid.world import CHANNEL_KEY, Numbers, School, offset_to
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record, below, branch

CLEAR, MUTED, SCRAMBLED = range(len(CHANNELS))
EVERYTHING, NOTHING, BABBLE = range(len(HEARINGS))

TALK_PARTS = tuple(Plane(name, heard=True, plain=False) for name in ("topics", "values"))
"""The topic + 1 of the message from each cell, and its value."""


def talk_words(settings: TalkSettings) -> dict[str, int]:
    voices = {"0 for the truth, 1 to send 0 or 2 to send 255": N_VOICES} if settings.lying else {}
    return {"a topic from 0 to 24 or 25 for silence": N_TOPICS + 1, **voices}


class Talk(NamedTuple):
    """The talk of a batch of worlds, with a row for each fish, world after world."""

    trust: float
    last_word: bool
    channel: int
    hearing: int
    """Of a world's first `n_focal` fish."""
    n_focal: int
    beliefs: TalkBeliefs
    heard: NDArray[np.uint8]
    """[row, entry]: its `TALK_PARTS`."""


def new_talk(settings: TalkSettings, torus: Torus, n_worlds: int) -> Talk:
    n_rows, channel = n_worlds * settings.n_fish, CHANNELS.index(settings.channel)
    heard = np.zeros((n_rows, settings.n_message_entries), np.uint8)
    hearing, beliefs = HEARINGS.index(settings.hearing), new_talk_beliefs(torus, n_rows)
    return Talk(
        settings.trust, settings.last_word, channel, hearing, settings.n_focal, beliefs, heard
    )


def messages(talk: Talk, n_worlds: int) -> NDArray[np.uint8]:
    """[world, fish, (topic, value)]: what each fish last sent. Silence is (25, 0)."""
    topics, values = (talk.beliefs.records[name] for name in ("topic", "value"))
    return np.column_stack([topics, values * (topics != SILENCE)]).reshape(n_worlds, -1, 2)


@inline
def prepare(talk: Talk, torus: Torus, who: int, fish: Record) -> None:
    """Ask for the cells that `speak` will need. A batch's beliefs do not fit in the cache."""
    belief, ahead = belief_of(torus, talk.beliefs, who), torus.sensor_range + 1
    move_down, move_right = ROW_STEP[fish.last_move], COLUMN_STEP[fish.last_move]
    prefetch_block(belief, move_down * ahead, move_right * ahead)
    if fish.word != SILENCE:
        down, right = block_offset(torus, as_int(fish.word))
        prefetch_block(belief, down + move_down, right + move_right)


@inline
def speak(talk: Talk, torus: Torus, who: int, fish: Record, steps: int, view: Observation) -> None:
    """A fish takes in its view, and says what it meant to. One whose belief restarts is silent.

    A finder instead has the last word, once: the food is in its own square.
    """
    belief = belief_of(torus, talk.beliefs, who)
    speaker = belief.record
    speaker.topic = fish.word
    sense_view(belief, own_last_move(torus, view), view)
    if fish.finished:
        has_word = talk.last_word and fish.steps == steps and speaker.has_sensed_food
        speaker.topic, speaker.value = OWN_SQUARE if has_word else SILENCE, MAX_COUNT
    elif speaker.topic != SILENCE and fish.voice == TRUTH:
        speaker.value = value_of(belief, as_int(speaker.topic))
    else:
        speaker.value = MAX_COUNT * (fish.voice == BOAST)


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
                down, right = offset_to(listener, school[number])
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
