"""The rules of the search world. `batch.py` applies them to many worlds."""

import numpy as np

from fishworld.envs.search.state import Rules
from fishworld.grid.fish import DECOY_KEY, FOOD_KEY, School, offset_to, scatter, swim
from fishworld.grid.neighbours import Survey, show_neighbours
from fishworld.grid.observation import MAX_COUNT, N_PLANES, Observation, plane_start
from fishworld.grid.scenes import Layout, given_or, given_or_drawn
from fishworld.grid.talk import Talk, speak
from fishworld.grid.talk_belief import OWN_SQUARE, SILENCE
from fishworld.grid.torus import is_sensed, sensed_index
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record, below, branch

LANDMARKS = ("food", "decoy")
FOOD_SLOT, DECOY_SLOT, FIRST_FISH_SLOT = range(3)


@inline
def reset(rules: Rules, world: Record, school: School, layout: Layout) -> None:
    """The food, the decoy and the fish start on random cells, or where `layout` places them."""
    n_cells = rules.torus.rows * rules.torus.columns
    food = given_or_drawn(layout, FOOD_SLOT, branch(world.key, FOOD_KEY), n_cells)
    elsewhere = (food + 1 + below(branch(world.key, DECOY_KEY), n_cells - 1)) % n_cells
    decoy = given_or(layout, DECOY_SLOT, elsewhere)
    world.food_row, world.food_column = divmod(food, rules.torus.columns)
    world.decoy_row, world.decoy_column = divmod(decoy, rules.torus.columns)
    scatter(rules.torus, world, school, layout, FIRST_FISH_SLOT)
    for fish in school:
        fish.search_time = 0
        _look_for_food(rules, world, fish)


@inline
def step(rules: Rules, world: Record, fish: Record, move: int) -> None:
    """A fish moves and looks around. One that sensed the food at reset stays where it is."""
    if not fish.found:
        swim(rules.torus, fish, move)
        fish.search_time += 1
        _look_for_food(rules, world, fish)


@inline
def reward(rules: Rules, world: Record, fish: Record) -> float:
    """What the step that it has just taken pays a fish."""
    return -1.0 if fish.search_time else 0.0


@inline
def is_done(rules: Rules, world: Record, fish: Record) -> tuple[bool, bool]:
    """Whether that step has terminated a fish's episode, and whether it has truncated it."""
    return fish.found != 0, fish.found == 0 and world.steps >= rules.max_steps


@inline
def observe(rules: Rules, world: Record, fish: Record, around: Survey, view: Observation) -> bool:
    """Write its neighbours, its last move and the food over zeros.

    Returns False only if the planes stay empty, which spares erasing them for the next step.
    """
    has_neighbours = show_neighbours(around, fish, view)
    view[np.uint64(plane_start(rules.torus, N_PLANES) + fish.last_move)] = 1
    if fish.found:
        down, right = _offset_to_food(rules, world, fish)
        view[sensed_index(rules.torus, down, right)] = 1
    return has_neighbours or fish.found != 0


@inline
def converse(rules: Rules, world: Record, fish: Record, talk: Talk, who: int) -> None:
    """In a world with talk, a fish that has moved and looked around says what it meant to.

    A finder instead has the last word, once: the food is in its own square.
    """
    down, right = _offset_to_food(rules, world, fish)
    speak(talk, rules.torus, who, as_int(fish.last_move), fish.found != 0, down, right)
    if fish.found:
        has_word = rules.last_word and fish.search_time == world.steps
        speaker = talk.beliefs.records[who]
        speaker.topic, speaker.value = OWN_SQUARE if has_word else SILENCE, MAX_COUNT


@inline
def _look_for_food(rules: Rules, world: Record, fish: Record) -> None:
    """A fish has found the food once it is in its square. Nobody sees that fish again."""
    down, right = _offset_to_food(rules, world, fish)
    fish.found = fish.hidden = is_sensed(rules.torus, down, right)


@inline
def _offset_to_food(rules: Rules, world: Record, fish: Record) -> tuple[int, int]:
    if fish.number >= rules.first_decoy:
        return offset_to(fish, world.decoy_row, world.decoy_column)
    return offset_to(fish, world.food_row, world.food_column)
