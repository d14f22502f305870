"""The rules of one world: how an episode begins, and what a step does."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import decide
from fishworld.baselines.memory import NO_BELIEF, memory_of
from fishworld.grid.neighbours import (
    DECOY_KEY,
    FOOD_KEY,
    POLICY_KEY,
    POSITION_KEY,
    clear_cell_lists,
    is_crowded,
    list_by_cell,
    observe,
    senses_food,
)
from fishworld.envs.search.state import State
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, wrap
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Key, below, branch, draw

RANDOM_CELL = -1
FOOD_SLOT, DECOY_SLOT, FIRST_FISH_SLOT = range(3)
Layout = NDArray[np.int64]
"""The flat cells of the food, the decoy and each fish. Missing ones are `RANDOM_CELL`."""


@inline
def policy_stream(key: Key, number: int) -> Key:
    return branch(branch(key, POLICY_KEY), number)


@inline
def _memory_number(state: State, world: int, number: int) -> int:
    rules = state.rules
    return world * (rules.n_fish - rules.n_controlled) + number - rules.n_controlled


@inline
def _given_or(layout: Layout, slot: int, drawn: int) -> int:
    return layout[slot] if slot < len(layout) and layout[slot] != RANDOM_CELL else drawn


@inline
def _retire(state: State, world: int, place: int) -> None:
    """A fish has found its food: hide it, by moving it behind the searching ones."""
    roster, last = state.roster[world], state.worlds[world].n_searching - 1
    state.fish[world, roster[place]].found = True
    roster[place], roster[last] = roster[last], roster[place]
    state.worlds[world].n_searching = last


@helper
def begin(state: State, world: int, layout: Layout) -> None:
    """Scatter the food and the fish, except where `layout` places them."""
    rules, torus, scene = state.rules, state.memories.torus, state.worlds[world]
    n_cells = torus.rows * torus.columns
    key = scene.key = draw(scene)
    food = _given_or(layout, FOOD_SLOT, below(branch(key, FOOD_KEY), n_cells))
    elsewhere = (food + 1 + below(branch(key, DECOY_KEY), n_cells - 1)) % n_cells
    scene.food_row, scene.food_column = divmod(food, torus.columns)
    decoy = _given_or(layout, DECOY_SLOT, elsewhere)
    scene.decoy_row, scene.decoy_column = divmod(decoy, torus.columns)
    scene.steps, scene.n_focal_active = 0, rules.n_focal
    scene.n_searching = scene.n_active = scene.n_reported = rules.n_fish
    for number in range(rules.n_fish - 1, -1, -1):
        fish = state.fish[world, number]
        drawn = below(branch(branch(key, POSITION_KEY), number), n_cells)
        cell = _given_or(layout, FIRST_FISH_SLOT + number, drawn)
        fish.row, fish.column = divmod(cell, torus.columns)
        fish.last_move, fish.search_time, fish.found, fish.active = NO_MOVE, 0, False, True
        if number >= rules.n_controlled:
            state.memories.records[_memory_number(state, world, number)].stream = policy_stream(
                key, number
            )
        state.roster[world, number] = number
        if senses_food(state, world, number):
            _retire(state, world, number)


@inline
def _let_scripted_fish_decide(state: State, beliefs: Beliefs | None, world: int) -> None:
    rules = state.rules
    listed = beliefs is not None and is_crowded(state, world)
    if listed:
        list_by_cell(state, world)
    for place in range(state.worlds[world].n_searching):
        number = as_int(state.roster[world, place])
        if number >= rules.n_controlled:
            fish = state.fish[world, number]
            memory = memory_of(state.memories, _memory_number(state, world, number))
            if beliefs is not None and memory.record.belief != NO_BELIEF:
                state.sensed[:] = 0
                observe(state, world, number, listed, state.sensed)
            fish.next_move = decide(memory, beliefs, as_int(fish.last_move), state.sensed)
    if listed:
        clear_cell_lists(state, world)


@inline
def advance(state: State, beliefs: Beliefs | None, world: int, actions: NDArray[np.int64]) -> None:
    """One step: every fish decides from the same instant, then all move."""
    rules, torus, scene = state.rules, state.memories.torus, state.worlds[world]
    if rules.n_controlled < rules.n_fish:
        _let_scripted_fish_decide(state, beliefs, world)
    scene.steps += 1
    # Backwards, because a finder swaps places with a fish behind it.
    for place in range(scene.n_searching - 1, -1, -1):
        number = as_int(state.roster[world, place])
        fish = state.fish[world, number]
        move = as_int(fish.next_move)
        if number < rules.n_controlled:
            move = actions[np.uint64(world * rules.n_controlled + number)]
        fish.row = wrap(fish.row + ROW_STEP[np.uint64(move)], torus.rows)
        fish.column = wrap(fish.column + COLUMN_STEP[np.uint64(move)], torus.columns)
        fish.last_move, fish.search_time = move, scene.steps
        if senses_food(state, world, number):
            _retire(state, world, place)

    scene.n_reported = scene.n_active
    scene.n_active = 0 if scene.steps >= rules.max_steps else scene.n_searching
    for place in range(scene.n_active, scene.n_reported):
        number = as_int(state.roster[world, place])
        state.fish[world, number].active = False
        scene.n_focal_active -= number < rules.n_focal
