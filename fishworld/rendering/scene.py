"""A snapshot of one world, as a viewer needs it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.talk.belief import SILENCE, block_offset, flat_byte
from fishworld.grid.layout import TAGS, Compass, Layout, Plane
from fishworld.grid.observation import (
    MAX_COUNT,
    UNLIKE,
    Observation,
)
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE
from fishworld.grid.world import World

MOST_MESSAGES = 6
"""More than this would hide the world."""

Cell = tuple[int, int]


class Patch(NamedTuple):
    """Food that runs out."""

    left: float
    full: float
    splash: Cell | None
    can_splash: bool = True


class Remark(NamedTuple):
    speaker: Cell
    offset: Cell
    """How far down and right of the speaker the block's centre lies."""
    value: int
    is_high: bool
    """It calls the block likelier than a flat belief does or, of a claim, it is believed."""
    note: str = ""
    """What text adds of it."""
    label: str = ""
    """What a player's picture writes in its block."""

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
    foods: Sequence[Cell]
    positions: NDArray[np.int64]
    """[fish, (row, column)]"""
    last_moves: NDArray[np.int64]
    found: NDArray[np.bool_]
    landmarks: Mapping[str, Cell] = field(default_factory=dict)
    layers: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)
    """[row, column] of the terrain, and of the first fish's further planes."""
    readings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The first fish's further entries."""
    unlike: NDArray[np.bool_] | None = None
    """[fish]: it is of another kind than the first."""
    kind_names: tuple[str, str] = "own kind", "other kind"
    patch: Patch | None = None
    messages: Sequence[Remark] | None = None
    message_names: tuple[str, str] = '"likely here"', '"unlikely here"'
    topic: Cell | None = None
    """The centre of the block that a player has chosen to speak of."""

    @classmethod
    def of(cls, settings: WorldSettings, world: World) -> Self:
        fish, cells = np.asarray(world.school), np.asarray(world.cells)
        names = settings.game.rules.landmarks
        return cls(
            settings,
            steps=int(world.state.steps),
            foods=[(food.row, food.column) for food in world.foods],
            positions=np.column_stack([fish["row"], fish["column"]]).astype(np.int64),
            last_moves=fish["last_move"].astype(np.int64),
            found=fish["finished"] > 0,
            landmarks={
                n: (at.row, at.column) for n, at in zip(names, world.landmarks, strict=True)
            },
            layers={name: cells[name] for name in layout_of(settings).terrain},
        )

    @classmethod
    def seen_in(cls, observation: Observation, layout: Layout, size: Cell) -> Self:
        """What an observation shows, around a fish in the centre of such a grid."""
        side, centre = layout.side, np.array(size) // 2
        moved, corner = observation[layout["last_move"]][:NO_MOVE], centre - side // 2
        neighbours = np.argwhere(observation[layout["neighbours"]].reshape(-1, side, side))
        foods = corner + np.argwhere(observation[layout["food"]].reshape(side, side))
        unlike = None
        if TAGS in layout.parts:
            tags = observation[layout[TAGS.name]].reshape(side, side)
            unlike = np.append(False, tags[*neighbours[:, 1:].T] == UNLIKE)
        return cls(
            WorldSettings(size, side // 2, n_fish=1),
            steps=0,
            foods=[(row, column) for row, column in foods.tolist()],
            positions=np.vstack([centre, corner + neighbours[:, 1:]]),
            last_moves=np.append(moved.argmax() if moved.any() else NO_MOVE, neighbours[:, 0]),
            found=np.zeros(1 + len(neighbours), np.bool_),
            unlike=unlike,
        ).with_parts(observation, layout)

    def with_parts(self, observation: Observation, layout: Layout) -> Self:
        """With the parts of the first fish's observation that it does not yet show."""
        layers, readings, side = dict(self.layers), {}, layout.side
        shown = [*layers, *[TAGS.name] * (self.unlike is not None)]
        for part in (part for part in layout.plain if part.name not in shown):
            values = observation[layout[part.name]]
            if isinstance(part, Plane):
                layer = np.zeros(self.settings.shape, np.uint8)
                layer[:side, :side] = values.reshape(-1, side, side).max(axis=0)
                name = f"{part.name}, as sensed" if part.name in self.landmarks else part.name
                layers[name] = np.roll(layer, self.positions[0] - side // 2, (0, 1))
            else:
                labels = itertools.cycle("NESW" if isinstance(part, Compass) else [""])
                readings[part.name] = [f"{next(labels)}{value}" for value in values]
        return replace(self, layers=layers, readings=readings)

    def with_talk(self, said: NDArray[np.uint8]) -> Self:
        """From each fish's topic and value, the messages with a listener nearest the first fish."""
        messages: list[Remark] = []
        for fish in self._distances(0).argsort(kind="stable"):
            listeners = (self._distances(fish) <= self.settings.sensor_range) & ~self.found
            listeners[fish] = False
            if said[fish, 0] != SILENCE and listeners.any():
                messages.append(
                    Remark.of(self.settings, self.positions[fish], *said[fish].tolist())
                )
            if len(messages) == MOST_MESSAGES:
                break
        return replace(self, messages=messages)

    def kinds(self) -> list[NDArray[np.bool_]]:
        """[fish]: which are still here of the first fish's kind and, if there is one, the other."""
        here = ~self.found
        return [here] if self.unlike is None else [here & ~self.unlike, here & self.unlike]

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
        words = f"{int((~self.found).sum())} of {len(self.found)} searching"
        if self.patch is not None:
            words = f"{self.patch.left:,.15g} portions left" + ", splash" * bool(self.patch.splash)
        return ", ".join([f"step {self.steps}", words, *self.captions_of_readings()])

    def captions_of_readings(self) -> list[str]:
        return [" ".join([name, *values]) for name, values in self.readings.items()]
