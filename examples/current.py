"""An environment of your own: Fishworld with a current, which pushes fish off their course.

python examples/current.py
fishworld evaluate planner --env examples/current.py:FishworldCurrent-v0 --strength 0.4
"""

from dataclasses import dataclass

import numpy as np

import fishworld
from fishworld import worlds


@dataclass(frozen=True)
class CurrentSettings(worlds.SearchSettings):
    strength: float = fishworld.setting(0.2, "the probability of a push at each step", (0.0, 1.0))


def reset(world):
    """Each episode's current runs north, east, south or west."""
    worlds.search.reset(world)
    world.state.downstream = worlds.random_below(world.state, 4)


def steer(world, fish, move):
    """A fish that is pushed goes downstream, whatever it chose. It knows which way it went."""
    is_pushed = worlds.random_share(fish) < world.settings.strength
    return world.state.downstream if is_pushed else move


def observe(world, fish, view):
    """Fish feel which way the water runs."""
    worlds.search.observe(world, fish, view)
    view[world.layout.current + world.state.downstream] = 1


CURRENT = worlds.variant(
    worlds.SEARCH,
    settings=CurrentSettings,
    world_fields={"downstream": np.uint8},
    parts=[worlds.Compass("current")],
    reset=reset,
    steer=steer,
    observe=observe,
    only_seen=True,
)
fishworld.register("FishworldCurrent-v0", CURRENT)

if __name__ == "__main__":
    fishworld.check_game("FishworldCurrent-v0")
    for strength in (0.0, 0.2):
        result = fishworld.evaluate("social", env="FishworldCurrent-v0", strength=strength)
        print(f"At strength {strength}, a social fish searches for {result} moves.")
