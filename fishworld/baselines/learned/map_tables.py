"""The tables of a learned map, and how they are made from its weights.

A piece of evidence adds a table to the map, around the place where it was seen. All values are
learned, from zero. Sharing weights between tables and cells makes learning quicker, and lets one
set of weights fit any size of world.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import BIT, Logits, Masses
from fishworld.checks import fits_in_memory
from fishworld.grid.torus import Torus
from fishworld.kernels.compiler import kernel

Whole = NDArray[np.int64]
Places = NDArray[np.uint32]

NOBODY = -1
"""How many steps ago a table's neighbour was seen, if that table is about none."""
_MAX_BITS = 32
"""What one piece of evidence can add. With the limit on their number, no logit can overflow."""
_BYTES_TO_SHARE_A_CELL = 12_000


class TableShape:
    """A table is the torus around one place, with a margin so that it can start anywhere nearby."""

    def __init__(self, torus: Torus) -> None:
        self.torus, self._margin = torus, torus.sensor_range + 1
        self.width = -(-(torus.columns + 2 * self._margin) // 8) * 8
        self.length = (torus.rows + 2 * self._margin + 1) * self.width

    def offsets(self) -> tuple[Whole, Whole]:
        """Each cell's shortest offset, down and right, from the table's place."""
        rows, columns, _ = self.torus
        row, column = np.divmod(np.arange(self.length), self.width)
        return (
            (row - self._margin) % rows - rows // 2,
            (column - self._margin) % columns - columns // 2,
        )

    def start(self, table: Whole | int, down: Whole | int, right: Whole | int) -> Any:
        """Where to read a table, to add it around the place at this offset from the fish."""
        return table * self.length + (self._margin - down) * self.width + self._margin - right


def far_for(sensor_range: int) -> int:
    """Beyond this distance, no table tells one cell from the next."""
    return max(5 * sensor_range + 2, 12)


class Vicinity:
    """The middle of a table. Each cell beyond it has the value of the nearest one inside."""

    def __init__(self, rows: int, columns: int) -> None:
        fits_in_memory("a map with this sensor_range", _BYTES_TO_SHARE_A_CELL * rows * columns)
        self._rows, self._columns = rows, columns

    @classmethod
    def on(cls, torus: Torus) -> "Vicinity":
        """One that wraps around as the torus does, wherever that can show in a table."""
        side = 2 * (far_for(torus.sensor_range) + 3) + 1
        return cls(min(torus.rows, side), min(torus.columns, side))

    def offsets(self, down: Whole | int = 0, right: Whole | int = 0) -> tuple[Whole, Whole]:
        """Each cell's shortest offset from the place that is (`down`, `right`) from the centre."""
        rows, columns = self._rows, self._columns
        row, column = np.indices((rows, columns), np.int64).reshape(2, -1)
        return (row - down) % rows - rows // 2, (column - right) % columns - columns // 2

    def nearest(self, shape: TableShape) -> Places:
        """[cell of a whole table]"""
        (down, right), sides = shape.offsets(), (self._rows, self._columns)
        cells = down + self._rows // 2, right + self._columns // 2
        return np.ravel_multi_index(cells, sides, mode="clip").astype(np.uint32)


class Sharing(NamedTuple):
    """One term of some values: each adds the weight that its keys pick out."""

    keys: list[tuple[Any, int]]
    """Each has an entry for each value, and comes with its range. Beyond that it is clipped."""
    rate: Any
    """How fast these weights learn."""
    signs: Whole | int = 1


class Summands(NamedTuple):
    """The sparse matrix from weights to values."""

    values: Places
    weights: Places
    signs: Masses
    rates: Masses
    """[weight]"""

    @classmethod
    def of(cls, sharing: Sequence[Sharing]) -> "Summands":
        parts, n_weights = [], 0
        for term in sharing:
            keys, sizes = zip(*term.keys, strict=True)
            weights = np.ravel_multi_index(keys, sizes, mode="clip")
            rates = np.full(math.prod(sizes), np.max(term.rate))
            rates[weights] = term.rate
            signs = np.broadcast_to(term.signs, weights.shape)
            parts.append((np.arange(weights.size), n_weights + weights, signs, rates))
            n_weights += len(rates)
        kinds = np.uint32, np.uint32, np.float32, np.float32
        columns = zip(zip(*parts, strict=True), kinds, strict=True)
        return cls._make(np.concatenate(column, axis=None).astype(kind) for column, kind in columns)

    def without_idle_weights(self) -> "Summands":
        kept = self.rates[self.weights] > 0
        used, weights = np.unique(self.weights[kept], return_inverse=True)
        return Summands(
            self.values[kept], weights.astype(np.uint32), self.signs[kept], self.rates[used]
        )


@kernel
def _scatter(source: Masses, origins: Places, targets: Places, signs: Masses, out: Masses) -> None:
    """Add the product with a sparse matrix or, with the places swapped, with its transpose."""
    for term in range(len(signs)):
        out[targets[term]] += signs[term] * source[origins[term]]


@kernel
def _unfold(values: Logits, places: Places, nearest: Places, tables: Logits) -> None:
    for table in range(len(tables)):
        own, out = places[table], tables[table]
        for cell in range(len(out)):
            out[cell] = values[own[nearest[cell]]]


@kernel
def _fold(tables: Masses, places: Places, nearest: Places, values: Masses) -> None:
    """The transpose of `_unfold`."""
    for table in range(len(tables)):
        own, source = places[table], tables[table]
        for cell in range(len(source)):
            values[own[nearest[cell]]] += source[cell]


class Tables:
    """Some tables, as a linear function of their own weights.

    `terms` make values from the weights, and `places` is [table, cell of the vicinity]: the value
    that stands there. Each term of the `context` has a set of weights, which it multiplies.
    """

    def __init__(
        self,
        shape: TableShape,
        vicinity: Vicinity,
        terms: Summands,
        places: Places,
        context: Sequence[float] = (1,),
    ) -> None:
        self._terms, self._places, self._nearest = terms, places, vicinity.nearest(shape)
        self._context, self._n_values = np.array([context], np.float32).T, int(places.max()) + 1
        self.count = len(places)
        # What holds in any world is learned first.
        paces = np.where(np.arange(len(context)), 0.5, 1).astype(np.float32)
        self.rates: Masses = np.outer(paces, terms.rates).ravel()

    @classmethod
    def cell_by_cell(
        cls, shape: TableShape, vicinity: Vicinity, sharing: Sequence[Sharing]
    ) -> "Tables":
        """For keys that are [table, cell of the vicinity]."""
        terms, n_cells = Summands.of(sharing), len(vicinity.offsets()[0])
        places = np.arange(terms.values[-1] + 1, dtype=np.uint32).reshape(-1, n_cells)
        return cls(shape, vicinity, terms, places)

    def fill(self, weights: Masses, out: Logits) -> None:
        terms, bits = self._terms, np.zeros(self._n_values, np.float32)
        own = (self._context * weights.reshape(len(self._context), -1)).sum(axis=0)
        _scatter(own, terms.weights, terms.values, terms.signs, bits)
        values = np.rint(bits.clip(-_MAX_BITS, _MAX_BITS) * BIT).astype(np.int32)
        _unfold(values, self._places, self._nearest, out.reshape(self.count, -1))

    def gradient(self, of_tables: Masses) -> Masses:
        """That of the weights."""
        terms, of_values = self._terms, np.zeros(self._n_values, np.float32)
        _fold(of_tables.reshape(self.count, -1), self._places, self._nearest, of_values)
        own = np.zeros_like(terms.rates)
        _scatter(of_values, terms.values, terms.weights, terms.signs, own)
        return (self._context * own).ravel()
