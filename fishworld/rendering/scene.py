"""A snapshot of one world, as a viewer needs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.observation import FIRST_MOVE_PLANE, FOOD_PLANE, N_FLAGS, N_PLANES, Observation
from fishworld.grid.settings import WorldSettings


@dataclass(frozen=True)
class Scene:
    settings: WorldSettings
    steps: int
    food: tuple[int, int]
    decoy: tuple[int, int]
    positions: NDArray[np.int64]
    """[fish, (row, column)]"""
    last_moves: NDArray[np.int64]
    found: NDArray[np.bool_]
    shows_food: bool = True

    @classmethod
    def of(cls, settings: WorldSettings, world: Any, fish: NDArray[Any]) -> "Scene":
        return cls(
            settings,
            steps=int(world["steps"]),
            food=(int(world["food_row"]), int(world["food_column"])),
            decoy=(int(world["decoy_row"]), int(world["decoy_column"])),
            positions=np.column_stack([fish["row"], fish["column"]]).astype(np.int64),
            last_moves=fish["last_move"].astype(np.int64),
            found=fish["found"] > 0,
        )

    @classmethod
    def seen_in(cls, observation: Observation, sensor_range: int, size: tuple[int, int]) -> "Scene":
        """All that one observation shows, around a fish in the centre of a grid of this size."""
        side, centre = 2 * sensor_range + 1, np.array(size) // 2
        planes = observation[:-N_FLAGS].reshape(N_PLANES, side, side)
        corner = centre - sensor_range
        neighbours = np.argwhere(planes[FIRST_MOVE_PLANE:])
        row, column = corner + np.unravel_index(planes[FOOD_PLANE].argmax(), (side, side))
        return cls(
            WorldSettings(size, sensor_range, n_fish=1),
            steps=0,
            food=(row, column),
            decoy=(row, column),
            positions=np.vstack([centre, corner + neighbours[:, 1:]]),
            last_moves=np.append(observation[-N_FLAGS:].argmax(), neighbours[:, 0]),
            found=np.zeros(1 + len(neighbours), np.bool_),
            shows_food=bool(planes[FOOD_PLANE].any()),
        )

    def sensed(self) -> NDArray[np.bool_]:
        """[row, column]: the first fish's sensed square."""
        sensor_range = self.settings.sensor_range
        square = np.zeros(self.settings.shape, np.bool_)
        square[: 2 * sensor_range + 1, : 2 * sensor_range + 1] = True
        return np.roll(square, self.positions[0] - sensor_range, (0, 1))

    def caption(self) -> str:
        return f"step {self.steps}, {int((~self.found).sum())} of {len(self.found)} searching"
