"""What is to be drawn of one instant, whether as a picture or as text."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.grid.actions import silence_of
from fishworld.grid.layout import STAYED, TAGS, Compass, Layout, Plane
from fishworld.grid.observation import ALIKE, UNLIKE, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE
from fishworld.grid.world import World
from fishworld.rendering.marks import Cell, Food, Mark

USUAL_KEY = {"food": Food((0, 0))}

_GROUPS_OF_TAGS = ("not tagged", "tagged unlike", "tagged alike")


@dataclass(frozen=True)
class Scene:
    """One instant of an episode. Change it with `with_marks` or `dataclasses.replace`.

    The first fish is the one whose square and heat map are shown.
    """

    shape: Cell
    """The rows and columns of the grid."""
    sensor_range: int
    steps: int
    foods: Sequence[Cell]
    positions: NDArray[np.int64]
    """[fish, (row, column)]"""
    last_moves: NDArray[np.int64]
    """[fish]"""
    finished: NDArray[np.bool_]
    """[fish]: those that have finished are not drawn."""
    groups: NDArray[np.int64]
    """[fish]: 0, 1 or 2, for a dark, a purple or a green fish."""
    group_names: Sequence[str] = ("others",)
    """What the key calls each of those groups."""
    can_stay: bool = False
    words: Mapping[int, int] = field(default_factory=dict)
    """The word of each fish that has just spoken, by the fish's number."""
    n_words: int = 0
    """How many words the key explains. Silence is not one of them."""
    landmarks: Mapping[str, Cell] = field(default_factory=dict)
    layers: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)
    """[row, column] of the terrain, and of the first fish's further planes."""
    readings: Sequence[str] = ()
    """The first fish's further parts that are not planes, each as its name and its numbers."""
    marks: Sequence[Mark] = ()
    """Further shapes, which are drawn under the fish."""
    key: Mapping[str, Mark] = field(default_factory=USUAL_KEY.copy)
    """An example of each kind of mark, by its meaning. Keep it the same for a whole episode."""
    status: str = ""
    """A few words for the caption."""
    notes: Sequence[str] = ()
    """Further lines for the text."""

    @classmethod
    def of(cls, settings: WorldSettings, world: World) -> Self:
        """The whole truth about one instance."""
        rules, layout = settings.game.rules, layout_of(settings)
        school, cells = np.asarray(world.school), np.asarray(world.cells)
        finished = school["finished"] > 0
        landmarks = zip(rules.landmarks, world.landmarks, strict=True)
        scene = cls(
            shape=settings.shape,
            sensor_range=settings.sensor_range,
            steps=int(world.state.steps),
            foods=[(int(food.row), int(food.column)) for food in world.foods],
            positions=np.column_stack([school["row"], school["column"]]).astype(np.int64),
            last_moves=school["last_move"].astype(np.int64),
            finished=finished,
            groups=np.zeros(len(school), np.int64),
            can_stay=STAYED.name in layout,
            landmarks={name: (int(at.row), int(at.column)) for name, at in landmarks},
            layers={name: cells[name] for name in layout.terrain},
            status=f"{sum(~finished)} of {len(school)} fish" if rules.functions.is_done else "",
        )
        if (silence := silence_of(settings)) is None:
            return scene
        speakers = np.flatnonzero((school["word"] != silence) & ~finished).tolist()
        words = {fish: int(school["word"][fish]) for fish in speakers}
        return replace(scene, words=words, n_words=silence)

    @classmethod
    def seen_in(cls, observation: Observation, layout: Layout, shape: Cell) -> Self:
        """Only what an observation shows, around a fish in the centre of a grid of this shape."""
        side = layout.side
        centre = np.array(shape) // 2
        corner = centre - side // 2
        foods = corner + np.argwhere(observation[layout["food"]].reshape(side, side))
        # There is a plane of neighbours for each last move.
        neighbours = np.argwhere(observation[layout["neighbours"]].reshape(-1, side, side))
        flags = observation[layout["last_move"]][:NO_MOVE]
        own_move = flags.argmax() if flags.any() else NO_MOVE
        n_fish = 1 + len(neighbours)
        return cls(
            shape=shape,
            sensor_range=side // 2,
            steps=0,
            foods=[(row, column) for row, column in foods.tolist()],
            positions=np.vstack([centre, corner + neighbours[:, 1:]]),
            last_moves=np.append(own_move, neighbours[:, 0]),
            finished=np.zeros(n_fish, np.bool_),
            groups=np.zeros(n_fish, np.int64),
            can_stay=STAYED.name in layout,
        ).with_parts(observation, layout)

    def with_parts(self, observation: Observation, layout: Layout) -> Self:
        """This scene, with the environment's own parts of the first fish's observation."""
        scene, layers, readings = self, dict(self.layers), []
        for part in layout.plain:
            values = observation[layout[part.name]]
            if part.name == TAGS.name:
                scene = scene._with_tags(self._around_first_fish(values))
            elif not isinstance(part, Plane):
                prefixes = itertools.cycle("NESW" if isinstance(part, Compass) else [""])
                numbers = (f"{next(prefixes)}{value}" for value in values)
                readings.append(" ".join([part.name, *numbers]))
            elif part.name not in self.layers:
                name = f"{part.name}, as sensed" if part.name in self.landmarks else part.name
                layers[name] = self._around_first_fish(values)
        return replace(scene, layers=layers, readings=readings)

    def _around_first_fish(self, planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """[row, column]: the greatest of some planes of its square, laid out on the grid."""
        side = 2 * self.sensor_range + 1
        grid = np.zeros(self.shape, np.uint8)
        grid[:side, :side] = planes.reshape(-1, side, side).max(axis=0)
        return np.roll(grid, self.positions[0] - self.sensor_range, (0, 1))

    def _with_tags(self, tags: NDArray[np.uint8]) -> Self:
        """Each fish takes the colour of the tag that the first fish sees on its cell."""
        own_tags = tags[*self.positions.T]
        groups = np.select([own_tags == UNLIKE, own_tags == ALIKE], [1, 2])
        return replace(self, groups=groups, group_names=_GROUPS_OF_TAGS)

    def with_marks(self, marks: Iterable[Mark], key: Mapping[str, Mark] | None = None) -> Self:
        """This scene with more marks, and with more entries in its key."""
        return replace(self, marks=[*self.marks, *marks], key={**self.key, **(key or {})})

    def cell_of(self, fish: int) -> Cell:
        row, column = self.positions[fish].tolist()
        return row, column

    def distances_from(self, cell: ArrayLike) -> NDArray[np.int64]:
        """[fish]: the least sensor range at which each fish would sense this cell."""
        gaps = abs(self.positions - np.asarray(cell))
        return np.asarray(np.minimum(gaps, self.shape - gaps).max(axis=1))

    def others_in(self, group: int) -> NDArray[np.bool_]:
        """[fish]: those of a group that are drawn, apart from the first fish."""
        shown = (self.groups == group) & ~self.finished
        shown[0] = False
        return np.asarray(shown)

    def sensed_cells(self) -> NDArray[np.bool_]:
        """[row, column]: the first fish's square."""
        return self._around_first_fish(np.ones((2 * self.sensor_range + 1) ** 2, np.uint8)) > 0

    def caption(self) -> str:
        return f"step {self.steps}, {self.status}" if self.status else f"step {self.steps}"
