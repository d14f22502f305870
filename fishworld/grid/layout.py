"""The named parts of a fish's observation: the shared ones, and then an environment's own."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.observation import N_FLAGS, N_PLANES
from fishworld.grid.torus import N_MOVES


@dataclasses.dataclass(frozen=True)
class Entries:
    """`count` bytes of an observation, which the rule `observe` writes.

    A part with a `count` of 0 is absent, but rules that name it can still be compiled.
    """

    name: str
    """Its key in `env.layout`, and its attribute in `world.layout`."""
    count: int = 1
    shows_fish: bool = False
    """Whether it shows other fish. `benchmark` then takes it away to measure the social gain."""
    heard: bool = False
    """Whether it carries messages. `benchmark` then takes it away to measure the message gain."""
    plain: bool = True
    """Whether pictures and learners get it as it is. Otherwise each needs code that knows it."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        """The order of its bytes once the view of a fish with this heading is turned to face north.

        `side` is that of the sensed square.
        """
        return np.arange(self.count)


class Compass(Entries):
    """A byte each for north, east, south and west, `count` times. A learner's are turned."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        compasses = np.arange(self.count * N_MOVES).reshape(-1, N_MOVES)
        return np.roll(compasses, -heading, axis=1).ravel()


class Plane(Entries):
    """A byte for each cell of the sensed square, `count` times. A learner's are turned."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        planes = np.arange(self.count * side**2).reshape(-1, side, side)
        return np.rot90(planes, heading, (1, 2)).ravel()


class Terrain(Plane):
    """A byte for each cell of the torus, as a field of `world.cells`.

    Fish sense it as a plane without any rule, and pictures show it.
    """


STAYED = Entries("stayed", plain=False)
"""1 after a step on which the fish did not move. It is needed wherever that can happen."""
TAGS = Plane("tags", shows_fish=True)
"""Which neighbours are of another kind. The learned map and pictures tell those from the rest."""
SHARED = (
    Plane("food", plain=False),
    Plane("neighbours", N_PLANES - 1, shows_fish=True, plain=False),
    Entries("last_move", N_FLAGS, plain=False),
)
"""The parts with which every observation begins."""


class Layout(Mapping[str, slice]):
    """The slice of an observation that each part takes, by the part's name."""

    def __init__(self, sensor_range: int, own: Sequence[Entries] = ()) -> None:
        self.side = 2 * sensor_range + 1
        self.length = 0
        self.starts: dict[str, int] = {}
        """Where each part begins, even one that is absent."""
        self._slices: dict[str, slice] = {}
        for part in (*SHARED, *own):
            self._append(part)

        self.parts = tuple(part for part in (*SHARED, *own) if part.count)
        self.plain = tuple(part for part in self.parts if part.plain)
        self.neighbours = [part.name for part in self.parts if part.shows_fish]
        self.heard = [part.name for part in self.parts if part.heard]
        self.terrain = tuple(part.name for part in self.parts if isinstance(part, Terrain))

    def _append(self, part: Entries) -> None:
        """Check a declared part, and give it the next bytes."""
        if not isinstance(part, Entries):
            raise BadTypeError(f"parts holds Terrain, Plane, Compass or Entries, not {part!r}")
        if part.name in self.starts or not part.name.isidentifier():
            raise BadValueError(f"a part needs a Python name of its own, not {part.name!r}")
        if part.count < 0 or (isinstance(part, Terrain) and part.count != 1):
            raise BadValueError(f"the part {part.name} cannot have a count of {part.count}")
        start = self.length
        self.starts[part.name] = start
        if part.count:
            self.length += len(part.entries(self.side))
            self._slices[part.name] = slice(start, self.length)

    def __getitem__(self, name: str) -> slice:
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def __repr__(self) -> str:
        return repr(self._slices)

    def turned(self, parts: Sequence[Entries]) -> NDArray[np.int64]:
        """[heading, entry]: where these parts' bytes stand, for a fish that is to face north."""
        rows: list[list[int]] = [[] for _ in range(N_MOVES)]
        for heading, row in enumerate(rows):
            for part in parts:
                row.extend(self[part.name].start + part.entries(self.side, heading))
        return np.array(rows, np.int64)
