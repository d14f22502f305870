"""What differs from the search world's rules. The two kinds are the decoys and the rest."""

from fishworld.envs.search import rules as search
from fishworld.grid.observation import Observation
from fishworld.grid.world import World, random_share, show_tag
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record


@inline
def reset(world: World) -> None:
    """With chance `similarity`, the decoys seek the food itself."""
    search.reset(world)
    food, decoy = world.foods[0], world.landmarks[0]
    if not decoy.by_hand and random_share(world.state) < world.settings.similarity:
        decoy.row, decoy.column = food.row, food.column


@inline
def notice(world: World, fish: Record, other: Record, view: Observation) -> bool:
    if world.settings.tags:
        show_tag(world, fish, other, view, fish.is_decoy == other.is_decoy)
    return True
