"""Following a policy move by move, through the same worlds that `evaluate` plays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.searches import Searcher

Integers = NDArray[np.int64]


class Choices(NamedTuple):
    """The moves that focal fish have chosen and not yet made, with an entry for each fish."""

    rows: Integers
    """Its row in the policy's batch."""
    worlds: Integers
    """Its world's place in the list being played."""
    moves: Integers
    positions: Integers
    """[(row, column), fish]"""
    food: Integers
    """[(row, column), fish]"""


class Follower(Searcher):
    """Plays worlds for an observer, who may look at `engine`, `report` and `policy` meanwhile."""

    def choices(self, seed: int, worlds: range) -> Iterator[Choices]:
        return (self._choices(*turn) for turn in self.turns(seed, worlds))

    def _choices(self, active: NDArray[np.bool_], occupant: Integers, actions: Integers) -> Choices:
        worlds, fish = self.engine.state.worlds, self.engine.state.fish[:, : active.shape[1]]
        # A fish that sees the food at reset is due to act, but does not move.
        rows = np.flatnonzero(active & (fish["found"] == 0))
        slots = rows // active.shape[1]
        return Choices(
            rows,
            occupant[slots],
            actions[rows],
            np.array([fish["row"].take(rows), fish["column"].take(rows)], np.int64),
            np.array([worlds["food_row"][slots], worlds["food_column"][slots]], np.int64),
        )


def offset_cells(positions: Integers, food: Integers, shape: tuple[int, int]) -> Integers:
    """The flat cell of the food, in a map that has the fish at `(rows // 2, columns // 2)`."""
    offsets = food - positions + np.array(shape)[:, None] // 2
    return np.asarray(np.ravel_multi_index(tuple(offsets), shape, "wrap"))
