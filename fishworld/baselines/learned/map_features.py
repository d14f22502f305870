"""The inputs of a fish that learns for itself what its neighbours tell of the food.

Hand-written are the odometry, the ruling out of sensed cells, the pooling, and which weights the
tables share. What any sighting means is learned.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.learned.features import (
    by_heading,
    compass_moves,
    first_bytes,
    nearby,
    turned_entries,
)
from fishworld.baselines.learned.map_kernels import (
    MAP_RECORD,
    MAX_INPUT,
    MAX_SIGHTINGS,
    N_BANDS,
    N_STRIPS,
    N_SUMMARIES,
    LearnedMaps,
    MapLayout,
    Masses,
    Rows,
    read_observations,
    update_learned_maps,
)
from fishworld.baselines.learned.map_tables import Tables, TableShape
from fishworld.baselines.learned.sightings import Sightings
from fishworld.baselines.learned.tags import TagReader
from fishworld.baselines.learned.tracker import Tracker
from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError, TooLargeError
from fishworld.grid.layout import TAGS
from fishworld.grid.observation import Observation, observation_length
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import Bound
from fishworld.kernels.vectors import aligned_zeros

MAPS = "map", "map+raw", "tracker", "tracker+raw"
_READERS: dict[str, type[Sightings | Tracker]] = {"map": Sightings, "tracker": Tracker}


def is_map(inputs: str | None) -> bool:
    return str(inputs).partition("+")[0] in _READERS


class MapFeatures:
    """The pooled map and a count of the neighbours. "+raw" adds their cells.

    With "+tags", unlike neighbours have tables of their own.
    A world whose observations hold more extends `_more_tables`, `n_more_inputs` and `_read_more`.
    """

    bounds = -1, MAX_INPUT
    n_more_inputs = 0

    def __init__(
        self, settings: Any, kind: str, n_rows: int, weights: Mapping[str, Masses] | None = None
    ) -> None:
        self.shape = shape = TableShape(torus_of(settings))
        reader, *extras = kind.split("+")
        self._neighbours = _READERS[reader](settings, shape, n_rows)
        self._tags, self._tables = None, [self._neighbours.tables]
        if TAGS.name in extras:
            self._tags = TagReader(settings, shape, n_rows, self._neighbours)
            self._tables.append(self._tags.tables)
        self._tables += self._more_tables()
        self.parts_read = [TAGS] if self._tags and "raw" not in extras else []
        """The plain parts that a network need not also be given as they are."""
        self.rates = np.concatenate([tables.rates for tables in self._tables])
        """[weight]: how fast it learns."""
        n_cells, n_sensed = shape.torus.rows * shape.width, (2 * settings.sensor_range + 1) ** 2
        tables_length = self.first_table(None) * shape.length
        fits_in_memory(f"the maps of {n_rows:,} fish", 4 * (n_rows * n_cells + tables_length))
        if tables_length > np.iinfo(np.int32).max:
            raise TooLargeError(f"a learned map's tables cannot have {tables_length:,} cells")

        self.action_space: Any = spaces.Discrete(N_MOVES)
        self.n_entries = observation_length(settings.sensor_range)
        self.layout = _layout(shape, shows_entries="raw" in extras)
        self.first_more = self.layout.n_inputs + self._neighbours.n_inputs
        self.length = -(-(self.first_more + self.n_more_inputs) // 16) * 16  # Quicker to multiply.
        n_sightings = min(4 * n_sensed, MAX_SIGHTINGS)
        n_sums = n_cells + N_BANDS * (shape.width + N_BANDS) + 2 * N_STRIPS
        self.maps = LearnedMaps(
            tables=np.zeros(tables_length, np.int32),
            records=np.zeros(n_rows, MAP_RECORD),
            logits=aligned_zeros((n_rows, n_cells), np.int32),
            sightings=np.zeros((n_rows, n_sightings), np.int32),
            earlier=np.zeros((n_rows, n_sightings), np.int32),
            evidence=np.zeros((n_rows, 2 * n_sightings + min(n_sensed, n_sightings)), np.int32),
            work=aligned_zeros((n_cells,), np.int32),
            sums=aligned_zeros((n_sums,), np.float32),
        )
        self._read, self._update = Bound(read_observations), Bound(update_learned_maps)
        if weights is not None:
            self.set_weights(weights.get("map", np.empty(0, np.float32)))

    def first_table(self, tables: Tables | None) -> int:
        """How many tables come before these."""
        before = itertools.takewhile(lambda each: each is not tables, self._tables)
        return sum(each.count for each in before)

    def _parts_of(self, cells: NDArray[Any]) -> Iterator[tuple[Tables, NDArray[Any]]]:
        for tables in self._tables:
            first = self.first_table(tables) * self.shape.length
            yield tables, cells[first : first + tables.count * self.shape.length]

    def set_weights(self, weights: Masses) -> None:
        if weights.shape != self.rates.shape:
            raise BadValueError(f"the map has shape {weights.shape}, not {self.rates.shape}")
        for tables, out in self._parts_of(self.maps.tables):
            tables.fill(weights[: len(tables.rates)], out)
            weights = weights[len(tables.rates) :]

    def gradient(self, of_tables: Masses) -> Masses:
        """That of the weights."""
        return np.concatenate([tables.gradient(own) for tables, own in self._parts_of(of_tables)])

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Masses, Rows]:
        whole, observations = observations, first_bytes(observations, self.n_entries)
        inputs = np.empty((len(rows), self.length), np.float32)
        self._read.call(self.layout, self.maps, observations, rows, inputs)
        self._neighbours.read(self.layout, self.maps, rows, inputs)
        if self._tags:
            self._tags.read(self.layout, self.maps, whole, rows)
        self._read_more(observations, rows, inputs)
        self._update.call(self.layout, self.maps, rows, inputs)
        return inputs, self.maps.records["heading"][rows].astype(np.int64)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_moves(relative, headings)

    def _more_tables(self) -> list[Tables]:
        """For other evidence than neighbours' moves. `first_table` says where each set begins."""
        return []

    def _read_more(self, observations: Observation, rows: Rows, inputs: Masses) -> None:
        """Add evidence, say where the food is, or write the inputs from `first_more` on."""


def _layout(shape: TableShape, shows_entries: bool) -> MapLayout:
    """The pools are strips in each direction, the cells around the square, and 5 x 5 blocks.

    The blocks are as large as the square, but the outer ones hold all that lies beyond.
    """
    (rows, columns, reach), width = shape.torus, shape.width
    side, size = 2 * reach + 1, np.array([rows, columns])
    inner = size[:, None] // 2 - reach + side * np.arange(-1, N_BANDS - 2)
    edges = np.column_stack([(0, 0), inner.clip(0, size[:, None]), size])

    distances = reach + 1 + np.arange(N_STRIPS)
    lines = (rows // 2 + np.concatenate([-distances, distances])) % rows
    first_band, first_block = rows * width, (rows + N_BANDS) * width
    north, south = first_block + N_BANDS**2 + np.arange(2 * N_STRIPS).reshape(2, -1)
    west, east = first_band + 2 * width + (columns // 2 + np.outer((-1, 1), distances)) % columns
    ring = [offset for offset in nearby(reach) if max(map(abs, offset)) > reach]
    cells = (by_heading(ring) + size // 2) % size @ (width, 1)
    blocks = first_block + np.arange(N_BANDS**2).reshape(N_BANDS, N_BANDS)
    pools = [
        np.concatenate(
            [np.roll([north, east, south, west], -turn, 0), cells[turn], np.rot90(blocks, turn)],
            axis=None,
        )
        for turn in range(N_MOVES)
    ]
    areas = np.repeat([side, 1, side**2], [N_MOVES * N_STRIPS, len(ring), N_BANDS**2])
    entries = [turned_entries(reach, heading)[:-1] for heading in range(N_MOVES)]
    return MapLayout(
        torus=shape.torus,
        width=width,
        edges=edges.astype(np.uint32),
        strips=(lines * width + edges[1, 2]).astype(np.uint32),
        pools=np.array(pools, np.uint32),
        scales=(rows * columns / areas).astype(np.float32),
        turned=np.argsort(entries, axis=1).astype(np.uint32),
        shows_entries=shows_entries,
        n_inputs=len(areas) + N_SUMMARIES + len(entries[0]) * shows_entries,
    )
