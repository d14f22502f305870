"""The named parts of a fish's observation: those of every fish world, and then a world's own."""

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

    The controls behind the gains take away each part that `shows_fish` or is `heard`. A part with
    a `count` of 0 is absent, but rules that name it can still be compiled.
    """

    name: str
    count: int = 1
    shows_fish: bool = False
    heard: bool = False
    plain: bool = True
    """Whether pictures and learners get it as it is. Otherwise each needs code that knows it."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        """The places of its bytes, in the order that a fish with this heading has them."""
        return np.arange(self.count)


class Compass(Entries):
    """A byte each for north, east, south and west, `count` times. A learner's are turned."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        return np.roll(np.arange(self.count * N_MOVES).reshape(-1, N_MOVES), -heading, 1).ravel()


class Plane(Entries):
    """A byte for each cell of the sensed square, `count` times. A learner's are turned."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        planes = np.arange(self.count * side**2).reshape(-1, side, side)
        return np.rot90(planes, heading, (1, 2)).ravel()


class Terrain(Plane):
    """A byte for each cell of the world, as a field of `world.cells`.

    Fish sense it as a plane without any rule, and pictures show it.
    """


STAYED = Entries("stayed", plain=False)
"""1 after a step on which the fish did not move. A world in which that can happen needs it."""
TAGS = Plane("tags", shows_fish=True)
"""Which neighbours are of another kind. The learned map and pictures tell those from the rest."""
SHARED = (
    Plane("food", plain=False),
    Plane("neighbours", N_PLANES - 1, shows_fish=True, plain=False),
    Entries("last_move", N_FLAGS, plain=False),
)


class Layout(Mapping[str, slice]):
    """The slice of an observation that each part takes, by the part's name."""

    def __init__(self, sensor_range: int, own: Sequence[Entries] = ()) -> None:
        self.side, self.length, declared = 2 * sensor_range + 1, 0, (*SHARED, *own)
        self.starts: dict[str, int] = {}
        """Those of absent parts too."""
        self._slices: dict[str, slice] = {}
        for part in declared:
            if not isinstance(part, Entries):
                raise BadTypeError(f"parts holds Terrain, Plane, Compass or Entries, not {part!r}")
            if part.name in self.starts or not part.name.isidentifier():
                raise BadValueError(f"a part needs a Python name of its own, not {part.name!r}")
            if part.count < 0 or (isinstance(part, Terrain) and part.count != 1):
                raise BadValueError(f"the part {part.name} cannot have a count of {part.count}")
            self.starts[part.name] = start = self.length
            if part.count:
                self.length += len(part.entries(self.side))
                self._slices[part.name] = slice(start, self.length)
        self.parts = tuple(part for part in declared if part.count)
        self.neighbours = [part.name for part in self.parts if part.shows_fish]
        self.heard = [part.name for part in self.parts if part.heard]
        self.plain = tuple(part for part in self.parts if part.plain)
        self.terrain = tuple(part.name for part in self.parts if isinstance(part, Terrain))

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
        rows = [
            [
                self[part.name].start + at
                for part in parts
                for at in part.entries(self.side, heading)
            ]
            for heading in range(N_MOVES)
        ]
        return np.array(rows, np.int64)
