"""An environment of your own: Fishworld with walls.

python examples/own_world.py
fishworld evaluate planner --env examples/own_world.py:FishworldWalls-v0 --n-walls 12
"""

from dataclasses import dataclass

import fishworld
from fishworld import worlds


@dataclass(frozen=True)
class WallSettings(worlds.SearchSettings):
    n_walls: int = fishworld.setting(6, "how many walls run from west to east", (0, 1000))
    wall_length: int = fishworld.setting(5, "the cells in each wall", (1, 1024))


def reset(world):
    """Walls lie on odd rows only, so that no fish is shut in."""
    rows, columns = world.cells.shape
    for _ in range(world.settings.n_walls * (rows > 1)):
        row = 2 * worlds.random_below(world.state, rows // 2) + 1
        start = worlds.random_below(world.state, columns)
        for column in range(start, start + world.settings.wall_length):
            world.cells[row, column % columns].walls = 1
    worlds.search.reset(world)
    move_off_walls(world, world.foods)
    move_off_walls(world, world.landmarks)
    move_off_walls(world, world.school)


def move_off_walls(world, places):
    """Whatever lies on a wall goes one row up, where there is none."""
    for place in places:
        place.row -= world.cells[place.row, place.column].walls


def steer(world, fish, move):
    """A fish that swims at a wall is turned to its right. It sees the walls, and sees past them."""
    while world.cells[worlds.ahead(world, fish, move)].walls:
        move = (move + 1) % 4
    return move


WALLS = worlds.variant(
    worlds.SEARCH,
    settings=WallSettings,
    parts=[worlds.Terrain("walls")],
    reset=reset,
    steer=steer,
    only_seen=True,
)
fishworld.register("FishworldWalls-v0", WALLS)

if __name__ == "__main__":
    fishworld.check_game("FishworldWalls-v0")
    for n_walls in (0, 6):
        result = fishworld.evaluate("social", env="FishworldWalls-v0", n_walls=n_walls)
        print(f"With {n_walls} walls, a social fish searches for {result} moves.")
