"""What a fish senses: the food, and its neighbours' last moves."""

import numpy as np

from fishworld.envs.search.state import HIDDEN, MOVES, NOBODY, PRESENCE, SHUFFLED, State
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    MAX_COUNT,
    N_PLANES,
    Observation,
    plane_start,
)
from fishworld.grid.settings import MAX_SIDE
from fishworld.grid.torus import N_MOVES, NO_MOVE, is_sensed, sensed_index, sensed_side, wrap
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Key, Record, below, branch, uniform

FOOD_KEY, DECOY_KEY, POSITION_KEY, POLICY_KEY, NOISE_KEY = range(5)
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
    return is_sensed(state.memories.torus, down, right)


@inline
def is_crowded(state: State, world: int) -> bool:
    """Whether looking in each sensed cell is cheaper than looking at each fish."""
    n_lookers = min(state.worlds[world].n_searching, state.rules.n_viewers)
    return (
        n_lookers > 4 and state.worlds[world].n_searching > sensed_side(state.memories.torus) ** 2
    )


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
        index = plane_start(state.memories.torus, FIRST_MOVE_PLANE + move) + cell
        view[index] += view[index] < MAX_COUNT


@inline
def _show_listed_neighbours(state: State, world: int, viewer: int, view: Observation) -> None:
    torus, fish = state.memories.torus, state.fish[world, viewer]
    cell = 0
    for down in range(-torus.sensor_range, torus.sensor_range + 1):
        firsts = state.first_in_cell[wrap(fish.row + down, torus.rows)]
        for right in range(-torus.sensor_range, torus.sensor_range + 1):
            other = as_int(firsts[wrap(fish.column + right, torus.columns)])
            while other != NOBODY:
                _show(state, world, viewer, other, cell, view)
                other = as_int(state.fish[world, other].next_in_cell)
            cell += 1


@inline
def _is_near(state: State, fish: Record, other: Record) -> int:
    row = np.uint64(MAX_SIDE - fish.row) + other.row
    column = np.uint64(MAX_SIDE - fish.column) + other.column
    return as_int(state.within_range[0, row] & state.within_range[1, column])


@inline
def _show_roster_neighbours(state: State, world: int, viewer: int, view: Observation) -> bool:
    fish, n_searching = state.fish[world, viewer], state.worlds[world].n_searching
    # Most views are empty, and a loop with no branches is the quickest way to know.
    n_near = 0
    for place in range(n_searching):
        n_near += _is_near(state, fish, state.fish[world, state.roster[world, place]])
    if n_near + fish.found == 1:
        return False
    for place in range(n_searching):
        number = as_int(state.roster[world, place])
        other = state.fish[world, number]
        if _is_near(state, fish, other):
            down, right = as_int(other.row) - fish.row, as_int(other.column) - fish.column
            _show(
                state, world, viewer, number, sensed_index(state.memories.torus, down, right), view
            )
    return True


@inline
def observe(state: State, world: int, viewer: int, listed: bool, view: Observation) -> bool:
    """Write a fish's observation over zeros. Returns False only if its planes are all empty."""
    torus, fish = state.memories.torus, state.fish[world, viewer]
    view[np.uint64(plane_start(torus, N_PLANES) + fish.last_move)] = 1
    if fish.found:
        down, right = food_offset(state, world, viewer)
        view[sensed_index(torus, down, right)] = 1
    if listed:
        _show_listed_neighbours(state, world, viewer, view)
        return True
    if state.worlds[world].n_searching + fish.found == 1:  # Nobody else is left.
        return bool(fish.found)
    return _show_roster_neighbours(state, world, viewer, view) or bool(fish.found)
