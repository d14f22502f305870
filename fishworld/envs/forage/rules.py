"""The rules of the foraging world. Each fish swims or stays as it has chosen, and then bites."""

import math
from operator import attrgetter

import numpy as np

from fishworld.grid.layout import STAYED, Compass
from fishworld.grid.observation import MAX_COUNT, Observation, show_way
from fishworld.grid.rules import Field, Functions, Rules
from fishworld.grid.torus import NO_MOVE, STAY
from fishworld.grid.world import FOOD_KEY, World, put, senses, show, way_to
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record, below, branch

NIBBLE, GULP = 1, 2
"""The portions that a fish bites off if it has moved, and if it has stayed."""


@inline
def reset(world: World) -> None:
    """A full patch lies on a random cell, or where it was placed by hand."""
    _lay_patch(world, not world.foods[0].by_hand)


@inline
def step(world: World) -> None:
    """Each fish bites that has the patch in its square, if at least `mouths` of them have."""
    state, bites, n_mouths, someone_gulped = world.state, 0, 0, False
    for number in range(len(world.school)):
        fish = world.school[number]
        bite = (GULP if fish.last_move == STAY else NIBBLE) * (fish.finished == 0)
        bite *= senses(world, fish, world.foods[0])
        fish.meal = bite
        bites += bite
        n_mouths += bite > 0
        someone_gulped |= bite == GULP
    can_feed = n_mouths >= world.settings.mouths
    state.taken, state.new_patch = min(bites, state.portions_left) * can_feed, False
    if bites:
        _feed(world, bites)
    # A gulp splashes, if food remains. An empty patch reappears, full, on a random cell.
    state.splashed = can_feed and someone_gulped and state.portions_left > 0
    if state.portions_left == 0:
        _lay_patch(world, True)


@inline
def reward(world: World, fish: Record) -> float:
    return fish.meal  # type: ignore[no-any-return]


@inline
def share(world: World, own: float, mean: float) -> float:
    weight, exact = world.settings.shared_reward, world.state.taken / len(world.school)
    mean = exact if abs(mean - exact) < 1e-12 else mean  # Shrunken bites add up with rounding.
    return (1 - weight) * own + weight * mean  # type: ignore[no-any-return]


@inline
def observe(world: World, fish: Record, view: Observation) -> None:
    """The patch's cell holds what is left, and "none" flags a new one. A stay shows any splash."""
    state, patch = world.state, world.foods[0]
    view[np.uint64(world.layout.last_move + NO_MOVE)] = state.new_patch
    if state.splashed and fish.last_move == STAY:
        down, right = way_to(world, fish, patch)
        show_way(view, world.layout.splash, down, right)
    if senses(world, fish, patch):
        left = math.ceil(min(state.portions_left, MAX_COUNT))
        show(world, fish, patch, view, world.layout.food, left)


@inline
def _feed(world: World, bites: int) -> None:
    """If the bites exceed what can be taken, all shrink in proportion."""
    world.state.portions_left -= world.state.taken
    portion = world.state.taken / bites
    for number in range(len(world.school)):
        fish = world.school[number]
        fish.meal *= portion
        fish.eaten += fish.meal


@inline
def _lay_patch(world: World, at_random: bool) -> None:
    """A world's patches come in the same order, whatever its fish do."""
    state = world.state
    if at_random:
        bits = branch(branch(state.key, FOOD_KEY), as_int(state.n_patches))
        put(world, world.foods[0], below(bits, world.torus.rows * world.torus.columns))
    state.portions_left, state.new_patch = world.settings.portions, True
    state.n_patches += 1


RULES = Rules(
    Functions(reset, None, step, None, reward, share, None, observe),
    info=("portions_eaten", "eaten"),
    parts=(STAYED, Compass("splash", plain=False)),
    world_fields={
        "portions_left": Field(np.float64, highest=attrgetter("portions")),
        "taken": Field(np.float64, in_state=False),  # By all fish, at the last step.
        "n_patches": Field(np.int32, in_state=False),  # So far in this episode.
        "new_patch": Field(np.bool_, in_state=False),  # It appeared at the last step or reset.
        "splashed": Field(np.bool_, in_state=False),
    },
    fish_fields={
        "meal": Field(np.float64, in_state=False),  # The portions that it ate at the last step.
        "eaten": Field(np.float64, in_state=False),
    },
    can_stay=True,
    probes={"portions": 3.0, "mouths": 3, "shared_reward": 0.5},
)
