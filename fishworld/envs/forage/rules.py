"""The rules of foraging. Each fish swims or stays as it has chosen, and then bites the patch."""

import math
from operator import attrgetter

import numpy as np

from fishworld import worlds
from fishworld.worlds import STAY, Field, Observation, Record, World

NIBBLE, GULP = 1, 2
"""The portions that a fish bites off if it has moved, and if it has stayed."""
MOST_SHOWN = 255
"""An observation shows what is left of a patch in one byte."""
NEW_PATCH_FLAG = 4
"""Which flag of the part "last_move" announces a new patch. It is that of a new search."""

WORLD_FIELDS = {
    "portions_left": Field(np.float64, highest=attrgetter("portions")),
    "taken": Field(np.float64, in_state=False),  # By all fish, at the last step.
    "n_patches": Field(np.int32, in_state=False),  # So far in this episode.
    "new_patch": Field(np.bool_, in_state=False),  # It appeared at the last step or reset.
    "splashed": Field(np.bool_, in_state=False),
}
FISH_FIELDS = {
    "meal": Field(np.float64, in_state=False),  # The portions that it ate at the last step.
    "eaten": Field(np.float64, in_state=False),  # Those of the whole episode.
}


@worlds.helper
def reset(world: World) -> None:
    """A full patch lies on a random cell, or where it was placed by hand."""
    _lay_patch(world, not world.foods[0].by_hand)


@worlds.helper
def step(world: World) -> None:
    """Each fish that has the patch in its square bites, if at least `mouths` of them have.

    A gulp splashes, if food remains. An empty patch reappears, full, on a random cell.
    """
    state = world.state
    all_bites = 0
    n_mouths = 0
    someone_gulped = False
    for number in range(len(world.school)):
        fish = world.school[number]
        can_bite = worlds.senses(world, fish, world.foods[0]) & (fish.finished == 0)
        bite = (GULP if fish.last_move == STAY else NIBBLE) * can_bite
        fish.meal = bite
        all_bites += bite
        n_mouths += bite > 0
        someone_gulped |= bite == GULP

    can_feed = n_mouths >= world.settings.mouths
    state.taken = min(all_bites, state.portions_left) * can_feed
    if all_bites:
        _feed(world, all_bites)
    state.splashed = can_feed and someone_gulped and state.portions_left > 0
    state.new_patch = False
    if state.portions_left == 0:
        _lay_patch(world, True)


@worlds.helper
def reward(world: World, fish: Record) -> float:
    """A fish's reward is the portions that it has just eaten."""
    return fish.meal  # type: ignore[no-any-return]


@worlds.helper
def share(world: World, own: float, mean: float) -> float:
    """Blend a fish's reward with everyone's mean, which is exact if the rewards are the meals."""
    mean_meal = world.state.taken / len(world.school)
    if abs(mean - mean_meal) < 1e-12:  # Bites that were shrunk add up only to within rounding.
        mean = mean_meal
    weight = world.settings.shared_reward
    return (1 - weight) * own + weight * mean  # type: ignore[no-any-return]


@worlds.helper
def observe(world: World, fish: Record, view: Observation) -> None:
    """The patch's cell holds what is left of it. A fish that has stayed sees any splash."""
    state = world.state
    patch = world.foods[0]
    view[np.uint64(world.layout.last_move + NEW_PATCH_FLAG)] = state.new_patch
    if state.splashed and fish.last_move == STAY:
        down, right = worlds.way_to(world, fish, patch)
        worlds.show_way(view, world.layout.splash, down, right)
    if worlds.senses(world, fish, patch):
        left = math.ceil(min(state.portions_left, MOST_SHOWN))
        worlds.show(world, fish, patch, view, world.layout.food, left)


@worlds.helper
def _feed(world: World, all_bites: int) -> None:
    """Turn the bites into meals. If they exceed what can be taken, all shrink in proportion."""
    world.state.portions_left -= world.state.taken
    share_granted = world.state.taken / all_bites
    for number in range(len(world.school)):
        fish = world.school[number]
        fish.meal *= share_granted
        fish.eaten += fish.meal


@worlds.helper
def _lay_patch(world: World, at_random: bool) -> None:
    """Fill the patch. An episode's patches lie on the same cells, whatever its fish do."""
    state = world.state
    if at_random:
        worlds.respawn(world, world.foods[0], state.n_patches)
    state.portions_left = world.settings.portions
    state.new_patch = True
    state.n_patches += 1
