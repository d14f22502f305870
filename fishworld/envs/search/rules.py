"""The rules of the search. Each fish swims as it has chosen, until the food is in its square.

Nothing here depends on another fish, so the driver takes each fish through all the rules in turn.
"""

import numpy as np

from fishworld.grid.observation import Observation
from fishworld.grid.rules import Field, Functions, Rules
from fishworld.grid.world import LANDMARK_KEY, World, blend_rewards, put, senses, show
from fishworld.kernels.compiler import as_int, inline, merged
from fishworld.kernels.streams import Record, below, branch


@inline
def reset(world: World) -> None:
    """The decoy lies on any cell but the food's, and the last `n_decoys` fish seek it instead."""
    food = world.foods[0]
    decoy = world.landmarks[0]
    if not decoy.by_hand:
        n_cells = world.torus.rows * world.torus.columns
        food_cell = as_int(food.row) * world.torus.columns + food.column
        cells_further = 1 + below(branch(world.state.key, LANDMARK_KEY), n_cells - 1)
        put(world, decoy, (food_cell + cells_further) % n_cells)
    for fish in world.school:
        fish.is_decoy = fish.number >= len(world.school) - world.settings.n_decoys


@merged
def goal(world: World, fish: Record) -> Record:
    """The place that a fish seeks."""
    return world.landmarks[0] if fish.is_decoy else world.foods[0]


@inline
def is_done(world: World, fish: Record) -> bool:
    """A fish has found the food once it is in its square."""
    return senses(world, fish, goal(world, fish))


@inline
def reward(world: World, fish: Record) -> float:
    """Each move costs 1. A fish that sensed the food at reset makes none."""
    return -1.0 if fish.steps else 0.0


share = blend_rewards


@inline
def observe(world: World, fish: Record, view: Observation) -> bool:
    """The food's cell holds 1. Returns whether the fish senses it."""
    if world.usual_search and not fish.finished:
        return False  # `is_done` has just looked.
    return show(world, fish, goal(world, fish), view, world.layout.food, 1)


RULES = Rules(
    Functions(reset=reset, is_done=is_done, reward=reward, share=share, observe=observe),
    info=("search_time", "steps"),
    fish_fields={"is_decoy": Field(np.bool_, in_state=False)},
    landmarks=("decoy",),
    probes={"n_decoys": 1, "shared_reward": 0.5},
    only_seen=True,
    usual_search=True,
)
