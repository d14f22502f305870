"""The trust world's scripted fish, which differ in whom they believe and in what they claim."""

from collections.abc import Callable

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.forage.foragers import far_topic
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.talkers import heeding_move, own_row
from fishworld.baselines.talk.belief import OWN_SQUARE, belief_of
from fishworld.baselines.trust.claims import believe, check_claims, ledger_length
from fishworld.grid.actions import choice
from fishworld.grid.observation import Observation, sensed_food
from fishworld.grid.torus import STAY
from fishworld.kernels.compiler import helper, inline


@helper
def _move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation, doubts: bool
) -> int:
    """Check, listen, search by the planner's rule, and gulp. Only a fish that feeds stays."""
    record, belief = memory.record, belief_of(memory.torus, beliefs.talk, own_row(memory))
    ledger, claims = beliefs.notes[record.belief], view[record.start : record.stop]
    check_claims(belief, ledger, last_move, view, claims)
    believe(belief, ledger, claims, doubts)
    senses_patch, _, _ = sensed_food(memory.torus, view)
    return STAY if senses_patch else heeding_move(memory, beliefs, last_move, False)


@inline
def mute_move(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    return _move(memory, beliefs, last_move, view, False)


@inline
def caller_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    move = _move(memory, beliefs, last_move, view, False)
    return choice(move, OWN_SQUARE, 0) if move == STAY else move


@inline
def liar_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    move = _move(memory, beliefs, last_move, view, False)
    return choice(move, far_topic(memory), 0) if move == STAY else move


@inline
def sceptic_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    move = _move(memory, beliefs, last_move, view, True)
    return choice(move, OWN_SQUARE, 0) if move == STAY else move


def _claiming(move: Callable[..., int]) -> Script:
    return Script(move, Needs.TALK, tables="planner", reads="claims", n_notes=ledger_length)


CLAIMANTS = {
    "mute": _claiming(mute_move),
    "caller": _claiming(caller_choice),
    "liar": _claiming(liar_choice),
    "sceptic": _claiming(sceptic_choice),
}
