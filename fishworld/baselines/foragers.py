"""The foraging world's scripted fish: those that find food, and those that wait for a splash."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import chooser, wake
from fishworld.baselines.fish import ScriptedActor, ScriptedFish, TalkingActor
from fishworld.baselines.lookahead import lookahead_move
from fishworld.baselines.memory import PolicyState, PolicyStates, memory_of, track
from fishworld.baselines.scripted import Codes, Needs, Script, codes_for
from fishworld.baselines.talkers import best_topic, heeding_move, take_in
from fishworld.errors import DoesNotFitError
from fishworld.grid.observation import (
    BLANK,
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    own_last_move,
    plane_start,
)
from fishworld.grid.splashes import (
    N_FORAGING_ENTRIES,
    STAY,
    sensed_patch,
    shortest_way,
    splash_offset,
    stayed_index,
)
from fishworld.grid.talk import BOAST, TRUTH, TalkSettings, choice
from fishworld.grid.talk_belief import OWN_SQUARE
from fishworld.grid.torus import EAST, NO_MOVE, NORTH, SOUTH, WEST, Torus, is_sensed
from fishworld.kernels.compiler import as_int, helper, inline, kernel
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
    senses_patch, _, _ = sensed_patch(memory.torus, observation)
    return STAY if senses_patch else lookahead_move(memory)


@helper
def scrounger_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """Never search: stay until a splash, swim to it, and gulp."""
    senses_patch, _, _ = sensed_patch(memory.torus, observation)
    if senses_patch:
        return STAY
    down, right = splash_offset(memory.torus, observation)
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
    senses_patch, down, right = sensed_patch(memory.torus, observation)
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
    senses_patch, _, _ = sensed_patch(memory.torus, observation)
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
    return choice(move, _CORNERS[below(draw(memory.record), 4)], BOAST)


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


FORAGERS = {
    "random": Script(random_action, Needs.NOTHING),
    "producer": Script(producer_move, Needs.OBSERVATION),
    "scrounger": Script(scrounger_move, Needs.OBSERVATION),
    "peeker": Script(peeker_move, Needs.OBSERVATION),
    "sly": Script(sly_move, Needs.OBSERVATION),
}
TALKING_FORAGERS = FORAGERS | {
    "talker": Script(talker_choice, Needs.TALK, tables="planner"),
    "mute": Script(mute_move, Needs.TALK, tables="planner"),
    "liar": Script(liar_choice, Needs.TALK, tables="planner"),
}
_choose, _choose_with_talk = chooser(FORAGERS), chooser(TALKING_FORAGERS)


def check_voices(policies: Codes, settings: TalkSettings) -> None:
    if not settings.lying and codes_for(["liar"], TALKING_FORAGERS) in policies:
        raise DoesNotFitError("a liar needs lying=True")


@inline
def _by_table(
    talk: Any, memory: PolicyState, beliefs: Any, last_move: int, observation: Observation
) -> int:
    if talk is None:
        return _choose(memory, beliefs, last_move, observation)
    return _choose_with_talk(memory, beliefs, last_move, observation)


@inline
def decide(memory: PolicyState, beliefs: Beliefs | None, observation: Observation) -> int:
    """The next action. Scripts are told of NO_MOVE at each new patch, and of BLANK after a stay."""
    last_move = wake(memory, observation)
    if memory.record.has_map and last_move != BLANK:
        track(memory, last_move)
        memory.record.knows_patch &= last_move != NO_MOVE
    if beliefs is None:
        return _choose(memory, beliefs, last_move, observation)
    return _by_table(beliefs.talk, memory, beliefs, last_move, observation)


@kernel
def decide_for_rows(
    memories: PolicyStates,
    beliefs: Beliefs | None,
    observations: Observation,
    moves: NDArray[np.int64],
    start: int,
    budget: int,
) -> None:
    torus = memories.torus
    for row in range(start, min(start + budget, len(observations))):
        view = observations[row]
        is_active = own_last_move(torus, view) != BLANK or view[stayed_index(torus)] != 0
        moves[row] = decide(memory_of(memories, row), beliefs, view) if is_active else 0


class ForagerActor(ScriptedActor):
    scripts, n_extra_entries = FORAGERS, N_FORAGING_ENTRIES
    kernel = staticmethod(decide_for_rows)


class TalkingForagerActor(ForagerActor, TalkingActor):
    scripts = TALKING_FORAGERS

    def __init__(self, name: str, settings: Any, n_rows: int, seed: int) -> None:
        super().__init__(name, settings, n_rows, seed)
        check_voices(self.memories.records["policy"], settings)


SCRIPTED_FORAGERS = {name: ScriptedFish(name, ForagerActor) for name in FORAGERS}
SCRIPTED_TALKING_FORAGERS = {
    name: ScriptedFish(name, TalkingForagerActor) for name in TALKING_FORAGERS
}
