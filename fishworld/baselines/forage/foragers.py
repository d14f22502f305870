"""The scripted foragers: those that search for a patch, and those that wait for a splash.

A fish that stays within sight of the patch gulps, which makes a splash. One that swims there only
nibbles, and makes none. Only a fish that stays can see a splash.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.scripting import (
    NEW_SEARCH,
    STAY,
    Beliefs,
    Memory,
    Needs,
    Observation,
    Script,
    explore,
    helper,
    is_sensed,
    random_below,
    sensed_food,
    shortest_way,
    shown_way,
    towards,
)

Notes = NDArray[np.int16]

PEEK_PERIOD = 6
_KNOWS_PATCH, _PATCH_ROW, _PATCH_COLUMN, _PHASE, _N_NOTES = range(5)
"""A forager's notes: where the patch is on its own map, and where `peeker` is in its cycle."""


@helper
def random_action(memory: Memory) -> int:
    return random_below(memory.record, STAY + 1)


@helper
def producer_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Search until the patch is in sight, and then gulp."""
    senses_patch, _, _ = sensed_food(memory.torus, view)
    return STAY if senses_patch else explore(memory)


@helper
def scrounger_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Never search: stay until there is a splash, swim to it, and gulp."""
    notes = beliefs.notes[memory.record.belief]
    if last_move == NEW_SEARCH:
        notes[_KNOWS_PATCH] = False
    senses_patch, _, _ = sensed_food(memory.torus, view)
    if senses_patch:
        return STAY
    down, right = shown_way(view, memory.record.start)
    if down or right:
        _remember_patch(memory, notes, down, right)
    return _to_patch(memory, notes) if notes[_KNOWS_PATCH] else STAY


@helper
def peeker_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Search, but stay on every sixth step since the patch appeared, and follow any splash."""
    notes = beliefs.notes[memory.record.belief]
    notes[_PHASE] = 1 if last_move == NEW_SEARCH else (notes[_PHASE] + 1) % PEEK_PERIOD
    move = scrounger_move(memory, beliefs, last_move, view)
    if move != STAY or notes[_PHASE] == 0:
        return move
    return producer_move(memory, beliefs, last_move, view)


@helper
def sly_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Search, and then nibble, so as to make no splash, until another fish is seen at the patch."""
    notes = beliefs.notes[memory.record.belief]
    if last_move == NEW_SEARCH:
        notes[_KNOWS_PATCH] = False
    senses_patch, down, right = sensed_food(memory.torus, view)
    if not senses_patch:
        return _to_patch(memory, notes) if notes[_KNOWS_PATCH] else explore(memory)
    _remember_patch(memory, notes, down, right)  # At a sensor range of 0, any move loses sight.
    return STAY if _another_senses(memory, view, down, right) else towards(down, right)


@helper
def _remember_patch(memory: Memory, notes: Notes, down: int, right: int) -> None:
    notes[_KNOWS_PATCH] = True
    notes[_PATCH_ROW] = (memory.record.row + down) % memory.torus.rows
    notes[_PATCH_COLUMN] = (memory.record.column + right) % memory.torus.columns


@helper
def _to_patch(memory: Memory, notes: Notes) -> int:
    """The move towards the remembered patch, for a fish that does not sense it."""
    down = notes[_PATCH_ROW] - memory.record.row
    right = notes[_PATCH_COLUMN] - memory.record.column
    if down == right == 0:  # The splash was farther than a byte can show, so look again.
        notes[_KNOWS_PATCH] = False
        # With its target on a cell that it has sensed, `explore` will pick a new one from here.
        memory.record.target_row = memory.record.row
        memory.record.target_column = memory.record.column
        return STAY
    down, right = shortest_way(memory.torus, down, right)
    return towards(down, right)


@helper
def _another_senses(memory: Memory, view: Observation, down: int, right: int) -> bool:
    """Whether any visible neighbour senses the cell at this offset from the fish."""
    sensor_range = memory.torus.sensor_range
    side = 2 * sensor_range + 1
    neighbours = view[memory.layout.neighbours : memory.layout.last_move]
    for entry in range(len(neighbours)):
        if neighbours[entry]:
            row, column = divmod(entry % side**2, side)
            its_down, its_right = row - sensor_range, column - sensor_range
            if is_sensed(memory.torus, down - its_down, right - its_right):
                return True
    return False


FORAGERS = {
    "random": Script(random_action, Needs.NOTHING),
    "producer": Script(producer_move),
    "scrounger": Script(scrounger_move, reads="splash", n_notes=_N_NOTES),
    "peeker": Script(peeker_move, reads="splash", n_notes=_N_NOTES),
    "sly": Script(sly_move, n_notes=_N_NOTES),
}
