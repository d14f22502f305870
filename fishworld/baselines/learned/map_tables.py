"""The tables of a learned map, and how they are made from its weights.

A piece of evidence adds a table to the map, around the place where it was seen. Tables are linear
in the weights, which all start at zero, and are made in two stages:

1. Each *value* is a sum of a few weights. Many values share a weight, which speeds up learning.
2. Each cell of each table takes one value. Only the middle of a table, its *vicinity*, has values
   of its own, so the same weights fit a torus of any size.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import BIT, Float32Array, Logits
from fishworld.checks import fits_in_memory
from fishworld.grid.torus import Torus
from fishworld.kernels.compiler import kernel

Int64Array = NDArray[np.int64]
Places = NDArray[np.uint32]

NOBODY = -1
"""In place of how many steps ago a table's neighbour was seen, for a table about no neighbour."""
_MAX_BITS = 32
"""The most that one piece of evidence adds. Since their number is limited, no logit overflows."""
_BYTES_TO_SHARE_A_CELL = 12_000
"""Roughly the memory that working out the sharing takes, for each cell of a vicinity."""


class TableShape:
    """How a table is stored: the whole torus around one place, with a margin on every side.

    The margin lets a flat run of the table be centred on any cell in or next to the sensed square.
    """

    def __init__(self, torus: Torus) -> None:
        self.torus = torus
        self._margin = torus.sensor_range + 1
        self.width = 8 * math.ceil((torus.columns + 2 * self._margin) / 8)  # Whole vectors.
        self.length = (torus.rows + 2 * self._margin + 1) * self.width

    def offsets(self) -> tuple[Int64Array, Int64Array]:
        """Each cell's shortest offset, down and right, from the table's place."""
        rows, columns, _ = self.torus
        row, column = np.divmod(np.arange(self.length), self.width)
        down = (row - self._margin) % rows - rows // 2
        right = (column - self._margin) % columns - columns // 2
        return down, right

    def start(
        self, table: Int64Array | int, down: Int64Array | int, right: Int64Array | int
    ) -> Any:
        """Where to read a table, to add it around the place at this offset from the fish."""
        return table * self.length + (self._margin - down) * self.width + self._margin - right


def far_for(sensor_range: int) -> int:
    """The distance beyond which no table tells one cell from the next."""
    return max(5 * sensor_range + 2, 12)


class Vicinity:
    """The middle of a table. Each cell beyond it has the value of the nearest one inside."""

    def __init__(self, rows: int, columns: int) -> None:
        fits_in_memory("a map with this sensor_range", _BYTES_TO_SHARE_A_CELL * rows * columns)
        self._rows = rows
        self._columns = columns
        self.n_cells = rows * columns

    @classmethod
    def on(cls, torus: Torus) -> "Vicinity":
        """A vicinity that is no larger than the torus, and so wraps around as a small one does."""
        side = 2 * (far_for(torus.sensor_range) + 3) + 1
        return cls(min(torus.rows, side), min(torus.columns, side))

    def offsets(
        self, down: Int64Array | int = 0, right: Int64Array | int = 0
    ) -> tuple[Int64Array, Int64Array]:
        """Each cell's shortest offset from the place that is (`down`, `right`) from the centre."""
        rows, columns = self._rows, self._columns
        row, column = np.indices((rows, columns), np.int64).reshape(2, -1)
        return (row - down) % rows - rows // 2, (column - right) % columns - columns // 2

    def nearest(self, shape: TableShape) -> Places:
        """For each cell of a whole table, the nearest cell of the vicinity."""
        down, right = shape.offsets()
        cells = down + self._rows // 2, right + self._columns // 2
        nearest = np.ravel_multi_index(cells, (self._rows, self._columns), mode="clip")
        return nearest.astype(np.uint32)


class Sharing(NamedTuple):
    """One term in the sum of each value. Values whose keys are all equal share its weight."""

    keys: list[tuple[Any, int]]
    """Pairs of an array with a key for each value, and the number of keys, which clips them."""
    rate: Any
    """The relative learning rate of these weights: a number, or one for each value."""
    signs: Int64Array | int = 1
    """The factor with which each value takes its weight."""


class Summands(NamedTuple):
    """The sparse matrix from weights to values. Its first three arrays have an item per entry."""

    values: Places
    weights: Places
    signs: Float32Array
    rates: Float32Array
    """[weight]: its relative learning rate."""

    @classmethod
    def of(cls, sharing: Sequence[Sharing]) -> "Summands":
        """The matrix of these terms. Each term's weights follow those of the one before."""
        values, weights, signs, rates = [], [], [], []
        n_weights = 0
        for term in sharing:
            keys, sizes = zip(*term.keys, strict=True)
            chosen = np.ravel_multi_index(keys, sizes, mode="clip")
            term_rates = np.full(math.prod(sizes), np.max(term.rate))
            term_rates[chosen] = term.rate
            values.append(np.arange(chosen.size))
            weights.append(n_weights + chosen)
            signs.append(np.broadcast_to(term.signs, chosen.shape))
            rates.append(term_rates)
            n_weights += len(term_rates)
        return cls(
            values=np.concatenate(values, axis=None).astype(np.uint32),
            weights=np.concatenate(weights, axis=None).astype(np.uint32),
            signs=np.concatenate(signs, axis=None).astype(np.float32),
            rates=np.concatenate(rates, axis=None).astype(np.float32),
        )

    def without_idle_weights(self) -> "Summands":
        """The same, without the weights that no value uses or whose rate is 0."""
        kept = self.rates[self.weights] > 0
        used, renumbered = np.unique(self.weights[kept], return_inverse=True)
        return Summands(
            self.values[kept], renumbered.astype(np.uint32), self.signs[kept], self.rates[used]
        )


@kernel
def _scatter(
    source: Float32Array, origins: Places, targets: Places, signs: Float32Array, out: Float32Array
) -> None:
    """Add the product with a sparse matrix or, with the places swapped, with its transpose."""
    for term in range(len(signs)):
        out[targets[term]] += signs[term] * source[origins[term]]


@kernel
def _unfold(values: Logits, places: Places, nearest: Places, tables: Logits) -> None:
    """Give each cell of each table its value."""
    for table in range(len(tables)):
        own_places, out = places[table], tables[table]
        for cell in range(len(out)):
            out[cell] = values[own_places[nearest[cell]]]


@kernel
def _fold(tables: Float32Array, places: Places, nearest: Places, values: Float32Array) -> None:
    """The transpose of `_unfold`: add each cell of each table to its value."""
    for table in range(len(tables)):
        own_places, source = places[table], tables[table]
        for cell in range(len(source)):
            values[own_places[nearest[cell]]] += source[cell]


class Tables:
    """A set of tables, as a linear function of its weights.

    `summands` make the values, and `places[table, cell of the vicinity]` is the value that stands
    there. The tables may also be linear in a *context* of `n_terms` numbers about the environment.
    There is then a full set of weights for each term, which that term multiplies.
    """

    def __init__(
        self,
        shape: TableShape,
        vicinity: Vicinity,
        summands: Summands,
        places: Places,
        n_terms: int = 1,
    ) -> None:
        self._summands = summands
        self._places = places
        self._nearest = vicinity.nearest(shape)
        self._n_values = int(places.max()) + 1
        self.count = len(places)
        # The first term holds in any environment, so its weights learn fastest.
        speeds = np.where(np.arange(n_terms), 0.5, 1).astype(np.float32)
        self.rates: Float32Array = np.outer(speeds, summands.rates).ravel()

    @classmethod
    def cell_by_cell(
        cls, shape: TableShape, vicinity: Vicinity, sharing: Sequence[Sharing]
    ) -> "Tables":
        """Tables with a value for each cell. The keys have the shape [table, vicinity's cell]."""
        summands = Summands.of(sharing)
        places = np.arange(summands.values[-1] + 1, dtype=np.uint32)
        return cls(shape, vicinity, summands, places.reshape(-1, vicinity.n_cells))

    def fill(self, weights: Float32Array, context: Sequence[float], out: Logits) -> None:
        """Write the tables that these weights give in this context."""
        summands = self._summands
        terms = np.array(context, np.float32)[:, None]
        combined = (terms * weights.reshape(len(terms), -1)).sum(axis=0)
        bits = np.zeros(self._n_values, np.float32)
        _scatter(combined, summands.weights, summands.values, summands.signs, bits)
        values = np.rint(bits.clip(-_MAX_BITS, _MAX_BITS) * BIT).astype(np.int32)
        _unfold(values, self._places, self._nearest, out.reshape(self.count, -1))

    def gradient(self, of_tables: Float32Array, context: Sequence[float]) -> Float32Array:
        """The gradient with respect to the weights, given that with respect to the tables."""
        summands = self._summands
        of_values = np.zeros(self._n_values, np.float32)
        _fold(of_tables.reshape(self.count, -1), self._places, self._nearest, of_values)
        of_combined = np.zeros_like(summands.rates)
        _scatter(of_values, summands.values, summands.weights, summands.signs, of_combined)
        return np.outer(np.array(context, np.float32), of_combined).ravel()
