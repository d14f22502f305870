"""An environment of your own: Fishworld with two foods, of which either ends a search.

python examples/two_foods.py
fishworld evaluate planner --env examples/two_foods.py:FishworldTwoFoods-v0 --n-foods 3
"""

from dataclasses import dataclass

import fishworld
from fishworld import worlds


@dataclass(frozen=True)
class FoodSettings(worlds.SearchSettings):
    n_foods: int = fishworld.setting(2, "how many cells hold food", (1, 100))


def is_done(world, fish):
    """Any food ends a search. Decoys keep seeking their own cell."""
    if fish.is_decoy:
        return worlds.search.is_done(world, fish)
    n_sensed = 0
    for food in world.foods:
        n_sensed += worlds.senses(world, fish, food)
    return n_sensed > 0


def observe(world, fish, view):
    """A fish sees every food in its square."""
    if fish.is_decoy:
        worlds.search.observe(world, fish, view)
    elif fish.finished:  # Nobody else has a food in its square.
        for food in world.foods:
            worlds.show(world, fish, food, view, world.layout.food, 1)


TWO_FOODS = worlds.variant(
    worlds.SEARCH, settings=FoodSettings, is_done=is_done, observe=observe, only_seen=True
)
fishworld.register("FishworldTwoFoods-v0", TWO_FOODS)

if __name__ == "__main__":
    fishworld.check_game("FishworldTwoFoods-v0")
    for n_foods in (1, 2):
        result = fishworld.evaluate("social", env="FishworldTwoFoods-v0", n_foods=n_foods)
        print(f"With n_foods={n_foods}, a social fish searches for {result} moves.")
