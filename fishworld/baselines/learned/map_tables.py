"""The tables of a learned map, and the weights that they share.

Every neighbour in a fish's last two observations adds a table to the map, around the place where
it was seen. Which table depends on its move, on whether the fish could also see where it came
from, and on how deep inside the square that was. All values are learned, from zero. Sharing them
between tables only makes learning quicker, and lets one set of weights fit any size of world.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import STAYED
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus

Whole = NDArray[np.int64]

_N_DEPTHS = 4
_ARRIVED, _STILL_HERE, _A_STEP_AGO = 0, 1, 1 + _N_DEPTHS
"""Kinds of sighting. The last two have a table for each depth."""
_N_KINDS = _A_STEP_AGO + _N_DEPTHS
_N_PLANES = NO_MOVE + 1
N_NEIGHBOUR_TABLES = _N_KINDS * _N_PLANES


class Sharing(NamedTuple):
    """One term of some tables: each of their cells adds the weight that its keys pick out."""

    tables: Whole
    """[table, 1]"""
    keys: list[tuple[Whole, int]]
    """Each is [table, cell], with the number of its values. Larger ones count as the largest."""
    rate: float
    """How fast these weights learn."""
    signs: Whole | int = 1


class TableShape:
    """A table is the torus around one place, with a margin so that it can start anywhere nearby."""

    def __init__(self, torus: Torus) -> None:
        self.torus, self._margin = torus, torus.sensor_range + 1
        self.width = -(-(torus.columns + 2 * self._margin) // 8) * 8
        self.length = (torus.rows + 2 * self._margin + 1) * self.width

    def offsets(self, down: Whole | int = 0, right: Whole | int = 0) -> tuple[Whole, Whole]:
        """Each cell's shortest offset from the place that is (`down`, `right`) from the centre."""
        rows, columns, _ = self.torus
        row, column = np.divmod(np.arange(self.length), self.width)
        return (
            (row - self._margin - down) % rows - rows // 2,
            (column - self._margin - right) % columns - columns // 2,
        )

    def start(self, table: Whole, down: Whole, right: Whole) -> Whole:
        """Where to read a table, to add it around the place at this offset from the fish."""
        return table * self.length + (self._margin - down) * self.width + self._margin - right


def neighbour_starts(shape: TableShape) -> Whole:
    """[own move, steps ago, neighbour's entry]"""
    reach = shape.torus.sensor_range
    move, down, right = np.indices((_N_PLANES, 2 * reach + 1, 2 * reach + 1)).reshape(3, -1)
    down, right = down - reach, right - reach
    own = np.arange(STAYED + 1)[:, None]
    own_down, own_right = ROW_STEP[own.clip(max=NO_MOVE)], COLUMN_STEP[own.clip(max=NO_MOVE)]

    def depth(down: Whole, right: Whole) -> Whole:
        return np.minimum(reach + 1 - np.maximum(abs(down), abs(right)), _N_DEPTHS - 1)  # type: ignore[no-any-return]

    origin = down - ROW_STEP[move], right - COLUMN_STEP[move]
    was_seen = (depth(origin[0] + own_down, origin[1] + own_right) > 0) & (own != NO_MOVE)
    kind = np.where(was_seen, _STILL_HERE + depth(*origin), _ARRIVED)
    place = down - own_down, right - own_right
    now = shape.start(kind * _N_PLANES + move, down, right)
    ago = shape.start((_A_STEP_AGO + depth(*place)) * _N_PLANES + move, *place)
    return np.stack([now, ago], axis=1)


def neighbour_sharing(shape: TableShape) -> list[Sharing]:
    reach, side = shape.torus.sensor_range, 2 * shape.torus.sensor_range + 1
    far, tables = max(2 * side + reach, 12), np.arange(N_NEIGHBOUR_TABLES)[:, None]
    kind, move = np.divmod(tables, _N_PLANES)
    family, depth = np.divmod(kind - _STILL_HERE + _N_DEPTHS, _N_DEPTHS)
    still, is_now = move == NO_MOVE, kind < _A_STEP_AGO

    def sorted_distances(down: Whole, right: Whole) -> tuple[Whole, Whole]:
        return np.maximum(abs(down), abs(right)), np.minimum(abs(down), abs(right))

    down, right = shape.offsets()
    longer, shorter = sorted_distances(down, right)
    ahead = np.where(still, longer, down * ROW_STEP[move] + right * COLUMN_STEP[move])
    aside = np.where(still, shorter, abs(down * COLUMN_STEP[move] - right * ROW_STEP[move]))
    ahead = (ahead + far).clip(0)
    fine = [(still, 2), (ahead, 2 * far + 1), (aside, far + 1)]
    coarse = [(still, 2), (ahead // side, 2 * far // side + 1), ((aside + reach) // side, 3)]
    # These two terms cancel for a neighbour that is seen twice, and so stand for one that is not.
    longer, shorter = sorted_distances(
        *shape.offsets(-ROW_STEP[move] * is_now, -COLUMN_STEP[move] * is_now)
    )
    vanishing = [(depth, _N_DEPTHS), (longer, reach + 4), (shorter, reach + 3)]
    return [
        Sharing(tables, [(family, 3), *fine], 0.3),
        Sharing(tables, [(family, 3), *coarse], 0.15),
        Sharing(tables, [(kind, _N_KINDS), *fine], 0.05),
        Sharing(tables, vanishing, 1.0, np.where(is_now, -1, 1) * (kind != _ARRIVED)),
    ]


class Terms(NamedTuple):
    """The sparse matrix from weights to tables."""

    cells: NDArray[np.uint32]
    weights: NDArray[np.uint32]
    signs: NDArray[np.float32]
    rates: NDArray[np.float32]
    """[weight]"""

    @classmethod
    def of(cls, shape: TableShape, sharing: list[Sharing]) -> "Terms":
        parts, n_weights = [], 0
        for term in sharing:
            cells = term.tables * shape.length + np.arange(shape.length)
            keys, sizes = zip(*term.keys, strict=True)
            weights = n_weights + np.ravel_multi_index(keys, sizes, mode="clip")
            rates = np.full(np.prod(sizes), term.rate)
            parts.append((*np.broadcast_arrays(cells, weights, term.signs), rates))
            n_weights += len(rates)
        kinds = np.uint32, np.uint32, np.float32, np.float32
        columns = zip(zip(*parts, strict=True), kinds, strict=True)
        return cls._make(np.concatenate(column, axis=None).astype(kind) for column, kind in columns)
