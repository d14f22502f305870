"""Where the rules differ from the search's. The two kinds are its decoys and the other fish."""

from fishworld import worlds
from fishworld.worlds import Observation, Record, World


@worlds.helper
def reset(world: World) -> None:
    """With probability `similarity`, the second kind seeks the food itself."""
    worlds.search.reset(world)
    food = world.foods[0]
    decoy = world.landmarks[0]
    if not decoy.by_hand and worlds.random_share(world.state) < world.settings.similarity:
        decoy.row = food.row
        decoy.column = food.column


@worlds.helper
def notice(world: World, fish: Record, other: Record, view: Observation) -> bool:
    """A fish notices every neighbour and, with `tags`, whether it is of its own kind."""
    if world.settings.tags:
        worlds.show_tag(world, fish, other, view, fish.is_decoy == other.is_decoy)
    return True
