"""The scripted fish that talk adds to foraging. All of them listen, and differ in what they say."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from fishworld.baselines.talk.belief import BOAST, OWN_SQUARE, TRUTH
from fishworld.baselines.talk.listening import move_on_talk_belief, take_in, talking
from fishworld.baselines.talk.topics import best_topic
from fishworld.errors import DoesNotFitError
from fishworld.scripting import (
    STAY,
    Beliefs,
    Memory,
    Observation,
    choice,
    helper,
    random_below,
    sensed_food,
)

if TYPE_CHECKING:
    from fishworld.envs.talk.settings import TalkSettings

_CORNERS = np.array([0, 4, 20, 24])
"""The topics that lie farthest from the speaker."""


@helper
def far_topic(memory: Memory) -> int:
    """A random one of the four blocks that are farthest away."""
    return int(_CORNERS[random_below(memory.record, len(_CORNERS))])


@helper
def search_or_gulp(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Stay if the patch is in sight, and otherwise search where the talk belief expects it."""
    senses_patch, _, _ = sensed_food(memory.torus, view)
    return STAY if senses_patch else move_on_talk_belief(memory, beliefs, last_move, False)


@helper
def mute_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Listen, and say nothing."""
    take_in(memory, beliefs, last_move, view)
    return search_or_gulp(memory, beliefs, last_move, view)


@helper
def talker_choice(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """While searching, tell what is least known. While feeding, say that the food is here."""
    move = mute_move(memory, beliefs, last_move, view)
    topic = OWN_SQUARE if move == STAY else best_topic(memory, beliefs, move, False)
    return choice(move, topic, TRUTH)


@helper
def liar_choice(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Search in silence. While feeding, swear that the food is in a far corner."""
    move = mute_move(memory, beliefs, last_move, view)
    return choice(move, far_topic(memory), BOAST) if move == STAY else move


def _needs_lies(settings: TalkSettings) -> None:
    if not settings.lying:
        raise DoesNotFitError("a liar needs lying=True")


TALKING_FORAGERS = {
    "talker": talking(talker_choice),
    "mute": talking(mute_move),
    "liar": dataclasses.replace(talking(liar_choice), check=_needs_lies),
}
