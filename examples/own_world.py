"""A world of your own: Fishworld with walls, written in NumPy.

python examples/own_world.py
fishworld evaluate planner --env examples/own_world.py:FishworldWalls-v0 --n-walls 12
"""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

import fishworld

STEPS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # North, east, south and west.
NO_MOVE = 4


@dataclass(frozen=True)
class WallSettings(fishworld.GridSettings):
    n_walls: int = fishworld.setting(6, "how many walls run from west to east", (0, 1000))
    wall_length: int = fishworld.setting(5, "the cells in each wall", (1, 1024))


class Walls(fishworld.NumpyEnv):
    """A fish that swims at a wall is turned to its right. Fish see the walls, and see past them.

    The observation is Fishworld's, so that our fish can read it, and then a plane of the walls.
    """

    def __init__(self, settings, n_envs):
        self.side = 2 * settings.sensor_range + 1
        observation_space = spaces.Box(0, 255, (7 * self.side**2 + 5,), np.uint8)
        super().__init__(settings, n_envs, observation_space, spaces.Discrete(4))
        self.walls = np.zeros((n_envs, *settings.shape), bool)
        self.food = np.zeros((n_envs, 2), int)
        self.positions = np.zeros((n_envs, settings.n_fish, 2), int)
        self.last_moves = np.zeros((n_envs, settings.n_fish), int)
        self.found = np.zeros((n_envs, settings.n_fish), bool)

    def _reset(self, env, options):
        rng, settings, walls = self.rngs[env], self.settings, self.walls[env]
        rows, columns = settings.shape
        walls[:] = False
        for _ in range(settings.n_walls):  # On odd rows only, so that no fish is shut in.
            row, start = 2 * rng.integers(rows // 2) + 1, rng.integers(columns)
            walls[row, (start + np.arange(min(settings.wall_length, columns))) % columns] = True
        cells = rng.choice(np.argwhere(~walls), 1 + settings.n_fish)
        self.food[env], self.positions[env] = cells[0], cells[1:]
        self.last_moves[env], self.found[env] = NO_MOVE, False

    def _step(self, actions, active):
        envs, moves = np.arange(self.n_envs)[:, None], actions
        for _ in range(len(STEPS)):
            targets = (self.positions + STEPS[moves]) % self.settings.shape
            moves = (moves + self.walls[envs, targets[..., 0], targets[..., 1]]) % len(STEPS)
        self.positions[active], self.last_moves[active] = targets[active], moves[active]
        self.found |= active & self._in_square(self.food[:, None] - self.positions)[0]
        return np.full(active.shape, -1.0), self.found

    def _observe(self):
        n_fish, area = self.settings.n_fish, self.side**2
        planes = np.zeros((self.n_envs, n_fish, 6, area), int)

        near, cells = self._in_square(self.food[:, None] - self.positions)
        planes[*near.nonzero(), 0, cells[near]] = 1

        near, cells = self._in_square(self.positions[:, None] - self.positions[:, :, None])
        near &= ~self.found[:, None] & ~np.eye(n_fish, dtype=bool)
        env, fish, other = near.nonzero()
        np.add.at(planes, (env, fish, 1 + self.last_moves[env, other], cells[near]), 1)

        square = np.argwhere(np.ones((self.side, self.side))) - self.settings.sensor_range
        around = (self.positions[:, :, None] + square) % self.settings.shape
        walls = self.walls[np.arange(self.n_envs)[:, None, None], around[..., 0], around[..., 1]]

        flags = self.last_moves[..., None] == np.arange(NO_MOVE + 1)
        return np.dstack([planes.reshape(self.n_envs, n_fish, -1).clip(0, 255), flags, walls])

    def _in_square(self, offsets):
        """Whether each offset from a fish is in its square, and which of the square's cells."""
        places = (offsets + self.settings.sensor_range) % self.settings.shape
        row, column = places[..., 0], places[..., 1]
        return (row < self.side) & (column < self.side), row * self.side + column

    def tracks(self):
        """Optional: with this, `trajectories` and `analyse` work too."""
        parts = self.positions, self.last_moves, ~self.found, self.food
        return fishworld.Tracks(*map(np.copy, parts))


search = fishworld.game("Fishworld-v0")
WALLS = fishworld.Game(
    WallSettings, Walls, scripted=search.scripted, begins=search.begins, metric=search.metric
)
fishworld.register("FishworldWalls-v0", WALLS)

if __name__ == "__main__":
    fishworld.check_game("FishworldWalls-v0")
    for n_walls in (0, 6):
        result = fishworld.evaluate(
            "social", env="FishworldWalls-v0", n_walls=n_walls, episodes=500
        )
        print(f"With {n_walls} walls, a social fish searches for {result} moves.")
