"""The trust environment's scripted fish, which differ in whom they believe and what they claim."""

import dataclasses
from collections.abc import Callable

from fishworld.baselines.forage.talkers import far_topic, search_or_gulp
from fishworld.baselines.talk.belief import OWN_SQUARE
from fishworld.baselines.talk.listening import talk_belief_of, talking
from fishworld.baselines.trust.claims import (
    believe,
    check_claims,
    clear_for_new_episode,
    ledger_length,
)
from fishworld.scripting import STAY, Beliefs, Memory, Observation, Script, choice, helper


@helper
def _move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation, doubts: bool) -> int:
    """Check earlier claims, believe the new ones, and search or feed. Only a feeder stays."""
    record = memory.record
    belief = talk_belief_of(memory, beliefs)
    ledger = beliefs.notes[record.belief]
    claims = view[record.start : record.stop]
    clear_for_new_episode(ledger, last_move, view[memory.layout.last_move :])
    check_claims(belief, ledger, last_move, view, claims)
    believe(belief, ledger, claims, doubts)
    return search_or_gulp(memory, beliefs, last_move, view)


@helper
def mute_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Believe everyone, and claim nothing."""
    return _move(memory, beliefs, last_move, view, False)


@helper
def caller_choice(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Believe everyone. While feeding, claim that the food is here."""
    move = _move(memory, beliefs, last_move, view, False)
    return choice(move, OWN_SQUARE, 0) if move == STAY else move


@helper
def liar_choice(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Believe everyone. While feeding, claim that the food is in a far corner."""
    move = _move(memory, beliefs, last_move, view, False)
    return choice(move, far_topic(memory), 0) if move == STAY else move


@helper
def sceptic_choice(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Ignore those whose last checked claim was false. While feeding, claim the truth."""
    move = _move(memory, beliefs, last_move, view, True)
    return choice(move, OWN_SQUARE, 0) if move == STAY else move


def _claiming(move: Callable[..., int]) -> Script:
    return dataclasses.replace(talking(move), reads="claims", n_notes=ledger_length)


CLAIMANTS = {
    "mute": _claiming(mute_move),
    "caller": _claiming(caller_choice),
    "liar": _claiming(liar_choice),
    "sceptic": _claiming(sceptic_choice),
}
