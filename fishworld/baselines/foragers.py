"""The foraging world's scripted fish: those that find food, and those that wait for a splash."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import chooser, wake
from fishworld.baselines.fish import ScriptedActor, ScriptedFish
from fishworld.baselines.lookahead import lookahead_move
from fishworld.baselines.memory import PolicyState, PolicyStates, memory_of, track
from fishworld.baselines.scripted import Needs, Script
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
from fishworld.grid.torus import EAST, NO_MOVE, NORTH, SOUTH, WEST, Torus, is_sensed
from fishworld.kernels.compiler import as_int, helper, inline, kernel
from fishworld.kernels.streams import below, draw

PEEK_PERIOD = 6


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
_choose = chooser(FORAGERS)


@inline
def decide(memory: PolicyState, beliefs: Beliefs | None, observation: Observation) -> int:
    """The next action. Scripts are told of NO_MOVE at each new patch, and of BLANK after a stay."""
    last_move = wake(memory, observation)
    if memory.record.has_map and last_move != BLANK:
        track(memory, last_move)
        memory.record.knows_patch &= last_move != NO_MOVE
    return _choose(memory, beliefs, last_move, observation)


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


SCRIPTED_FORAGERS = {name: ScriptedFish(name, ForagerActor) for name in FORAGERS}
