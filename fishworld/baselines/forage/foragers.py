"""The foraging world's scripted fish: those that find food, and those that wait for a splash."""

from typing import Any

import numpy as np

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.lookahead import lookahead_move
from fishworld.baselines.search.talkers import best_topic, heeding_move, take_in, talking
from fishworld.baselines.talk.belief import BOAST, OWN_SQUARE, TRUTH
from fishworld.errors import DoesNotFitError
from fishworld.grid.actions import choice
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    plane_start,
    sensed_food,
    shown_way,
)
from fishworld.grid.torus import (
    EAST,
    NO_MOVE,
    NORTH,
    SOUTH,
    STAY,
    WEST,
    Torus,
    is_sensed,
    shortest_way,
)
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import below, draw

PEEK_PERIOD = 6
_CORNERS = np.array([0, 4, 20, 24])
"""The topics that lie farthest from the speaker."""


@inline
def random_action(memory: PolicyState) -> int:
    return below(draw(memory.record), STAY + 1)


@helper
def producer_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """Search as `lookahead` does, and gulp."""
    senses_patch, _, _ = sensed_food(memory.torus, observation)
    return STAY if senses_patch else lookahead_move(memory)


@helper
def scrounger_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """Never search: stay until a splash, swim to it, and gulp."""
    senses_patch, _, _ = sensed_food(memory.torus, observation)
    if senses_patch:
        return STAY
    down, right = shown_way(observation, as_int(memory.record.start))
    if down or right:
        _remember_patch(memory, down, right)
    return _to_patch(memory)


@helper
def peeker_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """A producer that stays on every sixth step since the patch appeared, and follows splashes."""
    record = memory.record
    record.phase = 1 if last_move == NO_MOVE else (record.phase + 1) % PEEK_PERIOD
    move = scrounger_move(memory, beliefs, last_move, observation)
    if move != STAY or record.phase == 0:
        return move
    return producer_move(memory, beliefs, last_move, observation)


@helper
def sly_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """A producer that nibbles, and so makes no splash, until it sees another fish feed."""
    senses_patch, down, right = sensed_food(memory.torus, observation)
    if not senses_patch:
        return _to_patch(memory) if memory.record.knows_patch else lookahead_move(memory)
    _remember_patch(memory, down, right)  # At a sensor range of 0, it must step off the patch.
    return STAY if _has_company(memory.torus, observation, down, right) else _towards(down, right)


@helper
def mute_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """Listen, search by the planner's rule on the talk belief, and gulp."""
    take_in(memory, beliefs, last_move, observation)
    senses_patch, _, _ = sensed_food(memory.torus, observation)
    return STAY if senses_patch else heeding_move(memory, beliefs, last_move, False)


@helper
def talker_choice(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """While searching, tell what is least known. While feeding, say that the food is here."""
    move = mute_move(memory, beliefs, last_move, observation)
    topic = as_int(OWN_SQUARE) if move == STAY else best_topic(memory, beliefs, move, False)
    return choice(move, topic, TRUTH)


@helper
def liar_choice(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """Search in silence. While feeding, swear that the food is in a far corner."""
    move = mute_move(memory, beliefs, last_move, observation)
    if move != STAY:
        return move
    return choice(move, far_topic(memory), BOAST)


@inline
def far_topic(memory: PolicyState) -> int:
    return as_int(_CORNERS[below(draw(memory.record), 4)])


@inline
def _towards(down: int, right: int) -> int:
    """Along the axis with the greater distance, the rows' in a tie. North from the cell itself."""
    if abs(down) >= abs(right):
        return SOUTH if down > 0 else NORTH
    return EAST if right > 0 else WEST


@inline
def _remember_patch(memory: PolicyState, down: int, right: int) -> None:
    record = memory.record
    record.knows_patch = True
    record.target_row = (record.row + down) % memory.torus.rows
    record.target_column = (record.column + right) % memory.torus.columns


@helper
def _to_patch(memory: PolicyState) -> int:
    """A move towards where the fish knows the patch to be, or STAY if it does not."""
    record = memory.record
    down, right = (
        as_int(record.target_row) - record.row,
        as_int(record.target_column) - record.column,
    )
    if down == right == 0:  # The splash's distance was capped, so the fish must look again.
        record.knows_patch = False
    down, right = shortest_way(memory.torus, down, right)
    return _towards(down, right) if record.knows_patch else STAY


@inline
def _has_company(torus: Torus, observation: Observation, down: int, right: int) -> bool:
    """Whether a visible fish has the cell at this offset in its square."""
    stop = plane_start(torus, N_PLANES)
    index = next_nonzero(observation, plane_start(torus, FIRST_MOVE_PLANE), stop)
    while index < stop:
        _, its_down, its_right = locate(torus, index)
        if is_sensed(torus, down - its_down, right - its_right):
            return True
        index = next_nonzero(observation, index + 1, stop)
    return False


def _needs_lies(settings: Any) -> None:
    if not settings.lying:
        raise DoesNotFitError("a liar needs lying=True")


FORAGERS = {
    "random": Script(random_action, Needs.NOTHING),
    "producer": Script(producer_move),
    "scrounger": Script(scrounger_move, reads="splash"),
    "peeker": Script(peeker_move, reads="splash"),
    "sly": Script(sly_move),
}
TALKING_FORAGERS = {
    "talker": talking(talker_choice),
    "mute": talking(mute_move),
    "liar": talking(liar_choice)._replace(check=_needs_lies),
}
"""Those that talk adds."""
