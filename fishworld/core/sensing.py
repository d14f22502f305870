"""What a fish senses: the food, and its neighbours' last moves."""

import numpy as np

from fishworld.core.compiler import as_int, helper, inline
from fishworld.core.memory import WORD_BITS, count_bits
from fishworld.core.observation import (
    FIRST_MOVE_PLANE,
    MAX_COUNT,
    N_PLANES,
    Observation,
    plane_start,
)
from fishworld.core.state import HIDDEN, MOVES, NOBODY, PRESENCE, SHUFFLED, State
from fishworld.core.streams import Key, below, branch, uniform
from fishworld.core.torus import N_MOVES, NO_MOVE, is_sensed, sensed_index, sensed_side, wrap

FOOD_KEY, DECOY_KEY, POSITION_KEY, MIND_KEY, NOISE_KEY = range(5)
"""The branches of an episode's key."""


@inline
def food_offset(state: State, world: int, number: int) -> tuple[int, int]:
    """How far down and right of a fish its own food lies."""
    scene, fish = state.worlds[world], state.fish[world, number]
    is_decoy = number >= state.rules.first_decoy
    row = scene.decoy_row if is_decoy else scene.food_row
    column = scene.decoy_column if is_decoy else scene.food_column
    return as_int(row) - fish.row, as_int(column) - fish.column


@inline
def senses_food(state: State, world: int, number: int) -> bool:
    down, right = food_offset(state, world, number)
    return is_sensed(state.minds.torus, down, right)


@inline
def is_crowded(state: State, world: int) -> bool:
    """Whether looking in each sensed cell is cheaper than looking at each fish."""
    n_lookers = min(state.worlds[world].n_searching, state.rules.n_viewers)
    return n_lookers > 4 and state.worlds[world].n_searching > sensed_side(state.minds.torus) ** 2


@inline
def list_by_cell(state: State, world: int) -> None:
    for place in range(state.worlds[world].n_searching):
        number = as_int(state.roster[world, place])
        fish = state.fish[world, number]
        fish.next_in_cell = state.first_in_cell[fish.row, fish.column]
        state.first_in_cell[fish.row, fish.column] = number


@inline
def clear_cell_lists(state: State, world: int) -> None:
    for place in range(state.worlds[world].n_searching):
        fish = state.fish[world, state.roster[world, place]]
        state.first_in_cell[fish.row, fish.column] = NOBODY


@helper
def _degraded_move(
    key: Key, steps: int, viewer: int, other: int, move: int, neighbours: int, observe_prob: float
) -> int:
    """The move that a neighbour shows under the controls, or NOBODY if it goes unnoticed."""
    # Keyed by who and when, not drawn in turn, so that looking again gives the same view.
    noise = branch(branch(branch(key, NOISE_KEY), steps), other)
    if neighbours == HIDDEN or uniform(branch(noise, viewer)) >= observe_prob:
        return NOBODY
    if neighbours == SHUFFLED and move != NO_MOVE:
        return below(noise, N_MOVES)
    return NO_MOVE if neighbours == PRESENCE else move


@inline
def _show(state: State, world: int, viewer: int, other: int, cell: int, view: Observation) -> None:
    rules, scene = state.rules, state.worlds[world]
    move = as_int(state.fish[world, other].last_move)
    if rules.neighbours != MOVES or rules.observe_prob < 1:
        move = _degraded_move(
            scene.key, scene.steps, viewer, other, move, rules.neighbours, rules.observe_prob
        )
    if other != viewer and move != NOBODY:
        index = plane_start(state.minds.torus, FIRST_MOVE_PLANE + move) + cell
        view[index] += view[index] < MAX_COUNT


@inline
def _show_listed_neighbours(state: State, world: int, viewer: int, view: Observation) -> None:
    torus, fish = state.minds.torus, state.fish[world, viewer]
    cell = 0
    for down in range(-torus.reach, torus.reach + 1):
        firsts = state.first_in_cell[wrap(fish.row + down, torus.rows)]
        for right in range(-torus.reach, torus.reach + 1):
            other = as_int(firsts[wrap(fish.column + right, torus.columns)])
            while other != NOBODY:
                _show(state, world, viewer, other, cell, view)
                other = as_int(state.fish[world, other].next_in_cell)
            cell += 1


@inline
def _offset_of(state: State, world: int, viewer: int, other: int) -> tuple[int, int]:
    fish, neighbour = state.fish[world, viewer], state.fish[world, other]
    return as_int(neighbour.row) - fish.row, as_int(neighbour.column) - fish.column


@inline
def _show_roster_neighbours(state: State, world: int, viewer: int, view: Observation) -> bool:
    torus, roster = state.minds.torus, state.roster[world]
    n_searching, any_shown = as_int(state.worlds[world].n_searching), False
    for first in range(0, n_searching, WORD_BITS):
        # One bit for each fish: few are in view, and a loop with no branches finds them soonest.
        in_view, last = 0, min(first + WORD_BITS, n_searching) - 1
        for place in range(first, last + 1):
            other = as_int(roster[np.uint64(place)])
            down, right = _offset_of(state, world, viewer, other)
            in_view = 2 * in_view + (is_sensed(torus, down, right) & (other != viewer))
        while in_view:
            other = as_int(roster[last - count_bits(np.uint32(~in_view & (in_view - 1)))])
            down, right = _offset_of(state, world, viewer, other)
            _show(state, world, viewer, other, sensed_index(torus, down, right), view)
            in_view, any_shown = in_view & (in_view - 1), True
    return any_shown


@inline
def observe(state: State, world: int, viewer: int, listed: bool, view: Observation) -> bool:
    """Write a fish's observation over zeros. Returns False only if its planes are all empty."""
    torus, fish = state.minds.torus, state.fish[world, viewer]
    view[np.uint64(plane_start(torus, N_PLANES) + fish.last_move)] = 1
    if fish.found:
        down, right = food_offset(state, world, viewer)
        view[sensed_index(torus, down, right)] = 1
    if listed:
        _show_listed_neighbours(state, world, viewer, view)
        return True
    return _show_roster_neighbours(state, world, viewer, view) or bool(fish.found)
