"""Talk's rules: what each fish says, which messages it hears, and how they change its belief.

The environment keeps a talk belief for each fish. At each step, once all have moved, the driver
calls `prepare` and then `speak` for each fish, and `deliver` once. `show` adds what a fish has
heard to its observation. `CHANNEL` hands these functions to the driver.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.talk.belief import (
    BOAST,
    N_TOPICS,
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
from fishworld.grid.neighbours import Survey, find_nearby
from fishworld.grid.observation import MAX_COUNT, Observation, own_last_move
from fishworld.grid.rules import Channel
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP, Torus, sensed_index, sensed_side
from fishworld.grid.world import CHANNEL_KEY, World, offset_to
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record, below, branch
from fishworld.kernels.vectors import copy

CLEAR, MUTED, SCRAMBLED = range(len(CHANNELS))
EVERYTHING, NOTHING, BABBLE = range(len(HEARINGS))


class Talk(NamedTuple):
    """The talk of a batch. Its arrays have a row for each fish, instance after instance."""

    trust: float
    last_word: bool
    channel: int
    hearing: int
    """What an instance's first `n_focal` fish hear."""
    n_focal: int
    beliefs: TalkBeliefs
    heard: NDArray[np.uint8]
    """[row, entry]: the topic + 1 that it heard from each cell of its square, then the values."""


def new_talk(settings: TalkSettings, torus: Torus, n_envs: int) -> Talk:
    n_rows = n_envs * settings.n_fish
    return Talk(
        trust=settings.trust,
        last_word=settings.last_word,
        channel=CHANNELS.index(settings.channel),
        hearing=HEARINGS.index(settings.hearing),
        n_focal=settings.n_focal,
        beliefs=new_talk_beliefs(torus, n_rows),
        heard=np.zeros((n_rows, settings.n_message_entries), np.uint8),
    )


def bytes_for_talk(settings: TalkSettings) -> int:
    return settings.bytes_for_talk


def sent(talk: Talk) -> NDArray[np.uint8]:
    """[row, (topic, value)]: what each fish last sent. Silence has the value 0."""
    topics = talk.beliefs.records["topic"]
    values = talk.beliefs.records["value"]
    return np.column_stack([topics, values * (topics != SILENCE)])


@inline
def prepare(talk: Talk, env: int, world: World, fish: Record) -> None:
    """Forget a fish's last messages, and start to fetch the cells that `speak` will need.

    A batch's beliefs do not fit in the processor's cache, so asking early saves much waiting.
    """
    torus = world.torus
    row = env * len(world.school) + fish.number
    for entry in range(2 * sensed_side(torus) * sensed_side(torus)):
        talk.heard[row, entry] = 0
    belief = belief_of(torus, talk.beliefs, row)
    move_down = ROW_STEP[fish.last_move]
    move_right = COLUMN_STEP[fish.last_move]
    beyond = torus.sensor_range + 1
    prefetch_block(belief, move_down * beyond, move_right * beyond)
    if fish.word != SILENCE:
        down, right = block_offset(torus, as_int(fish.word))
        prefetch_block(belief, down + move_down, right + move_right)


@inline
def speak(talk: Talk, env: int, world: World, fish: Record, view: Observation) -> None:
    """A fish takes its observation into its belief, and its message is filled in from that.

    One whose belief has just restarted is silent. A finder says, once, that the food is in its own
    square, if the environment has `last_word`.
    """
    belief = belief_of(world.torus, talk.beliefs, env * len(world.school) + fish.number)
    message = belief.record
    message.topic = fish.word
    sense_view(belief, own_last_move(world.torus, view), view)
    if fish.finished:
        has_just_found = fish.steps == world.state.steps and message.has_sensed_food
        message.topic = OWN_SQUARE if talk.last_word and has_just_found else SILENCE
        message.value = MAX_COUNT
    elif message.topic != SILENCE and fish.voice == TRUTH:
        message.value = value_of(belief, as_int(message.topic))
    else:
        message.value = MAX_COUNT if fish.voice == BOAST else 0


@inline
def _loudness(flat: int, topic_entry: int, value: int) -> int:
    """The value farthest from flat wins a cell, then the higher value, then the higher topic."""
    return abs(value - flat) << 16 | value << 8 | topic_entry


@inline
def _random_topic(instance: Record, number: int) -> int:
    """A topic that depends only on the episode, the step and the speaker."""
    this_step = branch(branch(instance.key, CHANNEL_KEY), as_int(instance.steps))
    return below(branch(this_step, as_int(number)), N_TOPICS)


@inline
def _receive(
    talk: Talk, torus: Torus, row: int, down: int, right: int, topic: int, value: int, flat: int
) -> None:
    """A listener keeps a message from this offset, unless it has a louder one from that cell."""
    heard = talk.heard[row]
    topic_entry = sensed_index(torus, down, right)
    value_entry = sensed_side(torus) * sensed_side(torus) + topic_entry
    rival = _loudness(flat, as_int(heard[topic_entry]), as_int(heard[value_entry]))
    if not heard[topic_entry] or _loudness(flat, topic + 1, value) > rival:
        heard[topic_entry] = topic + 1
        heard[value_entry] = value
        block_down, block_right = block_offset(torus, topic)
        prefetch_block(belief_of(torus, talk.beliefs, row), down + block_down, right + block_right)


@helper
def deliver(talk: Talk, env: int, around: Survey) -> None:
    """Each fish hears one message from each cell of its square, and updates its belief."""
    if talk.channel == MUTED:
        return
    torus = around.torus
    first_row = env * len(around.school)
    flat = flat_byte(torus)
    for number in around.present:
        speaker = around.school[number]
        belief = belief_of(torus, talk.beliefs, first_row + number)
        topic = as_int(belief.record.topic)
        value = as_int(belief.record.value)
        if topic == SILENCE:
            continue
        if talk.channel == SCRAMBLED:
            topic = _random_topic(around.world, number)

        # The control `hearing` changes what reaches the focal fish, and nobody else.
        focal_topic = as_int(SILENCE) if talk.hearing == NOTHING else topic
        focal_value = value
        if talk.hearing == BABBLE and not speaker.hidden:  # Nobody chooses a last word.
            focal_topic = _random_topic(around.world, number)
            focal_value = value_of(belief, focal_topic)

        for place in range(find_nearby(around, speaker)):
            listener = around.school[around.sight.nearby[place]]
            is_focal = listener.number < talk.n_focal
            its_topic = focal_topic if is_focal else topic
            its_value = focal_value if is_focal else value
            if its_topic != SILENCE:
                down, right = offset_to(listener, speaker)
                row = first_row + listener.number
                _receive(talk, torus, row, down, right, its_topic, its_value, flat)

    for number in around.present:
        row = first_row + number
        listen(belief_of(torus, talk.beliefs, row), talk.heard[row], talk.trust, 0.0)


@inline
def show(talk: Talk, env: int, world: World, fish: Record, view: Observation) -> None:
    """Write the planes of topics and values, which follow one another in an observation."""
    heard = talk.heard[env * len(world.school) + fish.number]
    copy(heard, view[world.layout.topics :])


CHANNEL = Channel(
    new=new_talk,
    n_bytes=bytes_for_talk,
    prepare=prepare,
    speak=speak,
    deliver=deliver,
    show=show,
    sent=sent,
    names=("topic", "value"),
)
