"""A snapshot of one world, as a viewer needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    FOOD_PLANE,
    MAX_COUNT,
    N_FLAGS,
    N_PLANES,
    Observation,
)
from fishworld.grid.settings import WorldSettings
from fishworld.grid.talk_belief import SILENCE, block_offset, flat_byte
from fishworld.grid.torus import NO_MOVE

MOST_MESSAGES = 6
"""More than this would hide the world."""

Cell = tuple[int, int]


class Patch(NamedTuple):
    """Food that runs out."""

    left: float
    full: float
    splashed: bool


class Message(NamedTuple):
    speaker: Cell
    offset: Cell
    """How far down and right of the speaker the block's centre lies."""
    value: int
    is_high: bool
    """It calls the block likelier than a flat belief does."""

    @classmethod
    def of(cls, settings: WorldSettings, speaker: Any, topic: int, value: int) -> Self:
        torus, (row, column) = torus_of(settings), map(int, speaker)
        down, right = map(int, block_offset(torus, topic))
        return cls((row, column), (down, right), int(value), value > flat_byte(torus))

    @property
    def share(self) -> float:
        return (self.value / MAX_COUNT) ** 2

    def block(self, shape: Cell) -> Cell:
        row, column = (np.add(self.speaker, self.offset) % shape).tolist()
        return row, column


@dataclass(frozen=True)
class Scene:
    """What a world does not have is None."""

    settings: WorldSettings
    steps: int
    food: Cell
    positions: NDArray[np.int64]
    """[fish, (row, column)]"""
    last_moves: NDArray[np.int64]
    found: NDArray[np.bool_]
    shows_food: bool = True
    decoy: Cell | None = None
    patch: Patch | None = None
    messages: Sequence[Message] | None = None
    topic: Cell | None = None
    """The centre of the block that a player has chosen to speak of."""

    @classmethod
    def of(cls, settings: WorldSettings, world: Any, fish: NDArray[Any], **more: Any) -> Self:
        return cls(
            settings,
            steps=int(world["steps"]),
            food=(int(world["food_row"]), int(world["food_column"])),
            positions=np.column_stack([fish["row"], fish["column"]]).astype(np.int64),
            last_moves=fish["last_move"].astype(np.int64),
            found=fish["hidden"] > 0,
            **more,
        )

    @classmethod
    def seen_in(cls, observation: Observation, sensor_range: int, size: Cell) -> Self:
        """The planes and flags of an observation, around a fish in the centre of such a grid."""
        side, centre = 2 * sensor_range + 1, np.array(size) // 2
        planes = observation[: N_PLANES * side**2].reshape(N_PLANES, side, side)
        moved = observation[planes.size : planes.size + N_FLAGS - 1]
        corner = centre - sensor_range
        neighbours = np.argwhere(planes[FIRST_MOVE_PLANE:])
        row, column = corner + np.unravel_index(planes[FOOD_PLANE].argmax(), (side, side))
        return cls(
            WorldSettings(size, sensor_range, n_fish=1),
            steps=0,
            food=(row, column),
            positions=np.vstack([centre, corner + neighbours[:, 1:]]),
            last_moves=np.append(moved.argmax() if moved.any() else NO_MOVE, neighbours[:, 0]),
            found=np.zeros(1 + len(neighbours), np.bool_),
            shows_food=bool(planes[FOOD_PLANE].any()),
        )

    def with_talk(self, said: NDArray[np.uint8]) -> Self:
        """From each fish's topic and value, the messages with a listener nearest the first fish."""
        messages: list[Message] = []
        for fish in self._distances(0).argsort(kind="stable"):
            listeners = (self._distances(fish) <= self.settings.sensor_range) & ~self.found
            listeners[fish] = False
            if said[fish, 0] != SILENCE and listeners.any():
                messages.append(
                    Message.of(self.settings, self.positions[fish], *said[fish].tolist())
                )
            if len(messages) == MOST_MESSAGES:
                break
        return replace(self, messages=messages)

    def _distances(self, fish: int) -> NDArray[np.int64]:
        apart = abs(self.positions - self.positions[fish])
        return np.minimum(apart, self.settings.shape - apart).max(axis=1)  # type: ignore[no-any-return]

    def square(self, centre: Any) -> NDArray[np.bool_]:
        """[row, column]: the cells that a fish at `centre` senses."""
        sensor_range = self.settings.sensor_range
        square = np.zeros(self.settings.shape, np.bool_)
        square[: 2 * sensor_range + 1, : 2 * sensor_range + 1] = True
        return np.roll(square, np.subtract(centre, sensor_range), (0, 1))

    def caption(self) -> str:
        if self.patch is None:
            return f"step {self.steps}, {int((~self.found).sum())} of {len(self.found)} searching"
        splash = ", splash" * self.patch.splashed
        return f"step {self.steps}, {self.patch.left:,.15g} portions left{splash}"
