"""The rules of the foraging world. `batch.py` applies them to many worlds."""

import math

import numpy as np

from fishworld.envs.forage.state import Rules
from fishworld.grid.fish import FOOD_KEY, School, offset_to, scatter, swim
from fishworld.grid.neighbours import Survey, show_neighbours
from fishworld.grid.observation import BLANK, MAX_COUNT, N_PLANES, Observation, plane_start
from fishworld.grid.scenes import Layout, given_or
from fishworld.grid.splashes import STAY, show_splash, stayed_index
from fishworld.grid.talk import Talk, speak
from fishworld.grid.torus import NO_MOVE, is_sensed, sensed_index
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record, below, branch

LANDMARKS = ("food",)
FOOD_SLOT, FIRST_FISH_SLOT = range(2)
NIBBLE, GULP = 1, 2
"""The portions that a fish bites off if it has moved, and if it has stayed."""


@inline
def reset(rules: Rules, world: Record, school: School, layout: Layout) -> None:
    """A full patch and the fish start on random cells, or where `layout` places them."""
    world.n_patches, world.mean_meal, world.splashed = 0, 0.0, False
    _lay_patch(rules, world, given_or(layout, FOOD_SLOT, _next_cell(rules, world)))
    scatter(rules.torus, world, school, layout, FIRST_FISH_SLOT)
    for fish in school:
        fish.meal = fish.eaten = fish.score = 0.0


@inline
def step(rules: Rules, world: Record, school: School) -> None:
    """Each fish moves or stays, and bites if the patch is then in its square."""
    bites, someone_gulped = 0, False
    for number in range(len(school)):
        fish = school[number]
        swim(rules.torus, fish, as_int(fish.next_move))
        bite = _bite(rules, world, fish)
        fish.meal = bite
        bites += bite
        someone_gulped |= bite == GULP
    world.mean_meal, world.new_patch = 0.0, False
    if bites:
        _feed(rules, world, school, bites)
    # A gulp splashes, if food remains. An empty patch reappears, full, on a random cell.
    world.splashed = someone_gulped and world.portions_left > 0
    if world.portions_left == 0:
        _lay_patch(rules, world, _next_cell(rules, world))


@inline
def reward(rules: Rules, world: Record, fish: Record) -> float:
    """What the last step pays a fish: its own portions, blended with the mean of everyone's."""
    return (1 - rules.shared_reward) * fish.meal + rules.shared_reward * world.mean_meal  # type: ignore[no-any-return]


@inline
def is_done(rules: Rules, world: Record) -> bool:
    """Nobody finishes early. The step limit truncates everyone's episode."""
    return world.steps >= rules.max_steps  # type: ignore[no-any-return]


@inline
def observe(rules: Rules, world: Record, fish: Record, around: Survey, view: Observation) -> None:
    """Write what a fish senses, over zeros. Only one that stayed sees a splash."""
    torus, flags = rules.torus, plane_start(rules.torus, N_PLANES)
    down, right = offset_to(fish, world.food_row, world.food_column)
    show_neighbours(around, fish, view)
    if is_sensed(torus, down, right):
        view[sensed_index(torus, down, right)] = math.ceil(min(world.portions_left, MAX_COUNT))
    own_flag = stayed_index(torus) if fish.last_move == STAY else flags + as_int(fish.last_move)
    view[np.uint64(own_flag)] = world.steps > 0
    view[np.uint64(flags + NO_MOVE)] = world.new_patch
    if world.splashed and fish.last_move == STAY:
        show_splash(torus, down, right, view)


@inline
def converse(rules: Rules, world: Record, fish: Record, talk: Talk, who: int) -> None:
    """In a world with talk, a fish that has acted and looked around says what it meant to.

    A new patch restarts its belief, and silences it for that step.
    """
    down, right = offset_to(fish, world.food_row, world.food_column)
    move = BLANK if fish.last_move == STAY else as_int(fish.last_move)
    senses_patch = is_sensed(rules.torus, down, right)
    speak(talk, rules.torus, who, NO_MOVE if world.new_patch else move, senses_patch, down, right)


@inline
def _bite(rules: Rules, world: Record, fish: Record) -> int:
    down, right = offset_to(fish, world.food_row, world.food_column)
    return is_sensed(rules.torus, down, right) * (GULP if fish.last_move == STAY else NIBBLE)


@inline
def _feed(rules: Rules, world: Record, school: School, bites: int) -> None:
    """If the bites exceed what is left, all shrink in proportion."""
    taken = min(bites, world.portions_left)
    world.portions_left -= taken
    world.mean_meal, share = taken / len(school), taken / bites
    for number in range(len(school)):
        fish = school[number]
        fish.meal *= share
        fish.eaten += fish.meal
        fish.score += reward(rules, world, fish)


@inline
def _next_cell(rules: Rules, world: Record) -> int:
    """A world's patches come in the same order, whatever its fish do."""
    bits = branch(branch(world.key, FOOD_KEY), as_int(world.n_patches))
    return below(bits, rules.torus.rows * rules.torus.columns)


@inline
def _lay_patch(rules: Rules, world: Record, cell: int) -> None:
    world.food_row, world.food_column = divmod(cell, rules.torus.columns)
    world.portions_left, world.new_patch = rules.portions, True
    world.n_patches += 1
