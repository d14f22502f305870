"""The inputs of a fish that learns for itself what its neighbours tell of the food.

Hand-written are the odometry, the ruling out of sensed cells, the pooling, and which weights the
tables share. What any sighting means is learned.
"""

from collections.abc import Mapping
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
    BIT,
    MAP_RECORD,
    MAX_INPUT,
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
from fishworld.baselines.learned.map_tables import (
    Sharing,
    TableShape,
    Terms,
    neighbour_sharing,
    neighbour_starts,
)
from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError
from fishworld.grid.observation import Observation, observation_length
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import Bound, kernel

MAPS = "map", "map+raw"
_MAX_SIGHTINGS = 256
_MAX_BITS = 32
"""What one sighting can add. With the limit on their number, no logit can overflow."""


@kernel
def scatter(
    source: Masses, origins: NDArray[Any], targets: NDArray[Any], signs: Masses, out: Masses
) -> None:
    """Multiply by a sparse matrix, or with `origins` and `targets` swapped by its transpose."""
    out[:] = 0
    for term in range(len(signs)):
        out[targets[term]] += signs[term] * source[origins[term]]


class MapFeatures:
    """Inputs "map" are the pooled map and a count of the neighbours. "map+raw" adds their cells.

    A world whose observations hold more extends `_sharing` and `_read_more`.
    """

    bounds = -1, MAX_INPUT
    n_more_inputs = 0

    def __init__(
        self, settings: Any, kind: str, n_rows: int, weights: Mapping[str, Masses] | None = None
    ) -> None:
        self.shape = shape = TableShape(torus_of(settings))
        n_cells, n_sensed = shape.torus.rows * shape.width, (2 * settings.sensor_range + 1) ** 2
        fits_in_memory(f"the maps of {n_rows:,} fish", 4 * (n_rows + 3000) * shape.length)
        self.action_space: Any = spaces.Discrete(N_MOVES)
        self.n_entries = observation_length(settings.sensor_range)
        self.layout = layout = _layout(shape, shows_entries=kind == "map+raw")
        self.terms = Terms.of(shape, self._sharing())
        self.first_more = len(layout.scales) + N_SUMMARIES
        self.first_more += layout.turned.shape[1] * layout.shows_entries
        self.length = -(-(self.first_more + self.n_more_inputs) // 16) * 16  # Quicker to multiply.
        n_sightings = min(4 * n_sensed, _MAX_SIGHTINGS)
        self.maps = LearnedMaps(
            tables=np.zeros(int(self.terms.cells.max()) + 1, np.int32),
            records=np.zeros(n_rows, MAP_RECORD),
            logits=np.zeros((n_rows, n_cells), np.int32),
            sightings=np.zeros((n_rows, n_sightings), np.int32),
            evidence=np.zeros((n_rows, 2 * n_sightings + min(n_sensed, n_sightings)), np.int32),
            work=np.zeros(n_cells, np.int32),
            sums=np.zeros(n_cells + N_BANDS * (shape.width + N_BANDS) + 2 * N_STRIPS, np.float32),
        )
        self._read, self._update = Bound(read_observations), Bound(update_learned_maps)
        if weights is not None:
            self.set_weights(weights.get("map", np.empty(0, np.float32)))

    def set_weights(self, weights: Masses) -> None:
        terms = self.terms
        if weights.shape != terms.rates.shape:
            raise BadValueError(f"the map has shape {weights.shape}, not {terms.rates.shape}")
        bits = np.empty(len(self.maps.tables), np.float32)
        scatter(weights, terms.weights, terms.cells, terms.signs, bits)
        self.maps.tables[:] = np.rint(bits.clip(-_MAX_BITS, _MAX_BITS) * BIT)

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Masses, Rows]:
        observations = first_bytes(observations, self.n_entries)
        inputs = np.empty((len(rows), self.length), np.float32)
        self._read.call(self.layout, self.maps, observations, rows, inputs)
        self._read_more(observations, rows, inputs)
        self._update.call(self.layout, self.maps, rows, inputs)
        return inputs, self.maps.records["heading"][rows].astype(np.int64)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_moves(relative, headings)

    def _sharing(self) -> list[Sharing]:
        return neighbour_sharing(self.shape)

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
        starts=neighbour_starts(shape).astype(np.int32),
        edges=edges.astype(np.uint32),
        strips=(lines * width + edges[1, 2]).astype(np.uint32),
        pools=np.array(pools, np.uint32),
        scales=(rows * columns / areas).astype(np.float32),
        turned=np.argsort(entries, axis=1).astype(np.uint32),
        shows_entries=shows_entries,
    )
