"""The learned map: the inputs of a fish that learns what its neighbours reveal about the food.

The fish keeps a map of the odds that the food is on each cell. At every step the map moves with
the fish, the sensed cells are ruled out, and each piece of evidence (such as a neighbour that
swims east) adds a table of log-odds around the place where it was seen. The network is then shown
sums over regions of the map, which are called pools. The tables are learned. All else is fixed.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.learned.feature_layout import consecutive_slices
from fishworld.baselines.learned.features import compass_moves, first_bytes
from fishworld.baselines.learned.map_kernels import (
    MAP_RECORD,
    MAX_INPUT,
    MAX_SIGHTINGS,
    N_BANDS,
    N_STRIPS,
    Float32Array,
    LearnedMaps,
    Logits,
    Rows,
    read_observations,
    update_learned_maps,
)
from fishworld.baselines.learned.map_pools import new_map_layout, shared_inputs
from fishworld.baselines.learned.map_tables import Tables, TableShape
from fishworld.baselines.learned.sightings import Sightings
from fishworld.baselines.learned.tags import TagReader
from fishworld.baselines.learned.tracker import Tracker
from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError, TooLargeError
from fishworld.grid.layout import TAGS
from fishworld.grid.observation import Observation, observation_length
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES, sensed_side
from fishworld.kernels.compiler import Bound
from fishworld.kernels.vectors import aligned_zeros

MAPS = "map", "map+raw", "tracker", "tracker+raw"
"""The names of the inputs that are learned maps."""

_NEIGHBOUR_READERS: dict[str, type[Sightings | Tracker]] = {"map": Sightings, "tracker": Tracker}
_INPUT_MULTIPLE = 16
"""The inputs are padded to a multiple of this length, which is quicker to multiply."""
_SPARE_TABLE_BYTES = 2**27
"""Tables for own shares that no fish has any more are kept for reuse, up to this size."""


def is_map(inputs: str | None) -> bool:
    """Whether this name of a learner's inputs stands for a learned map."""
    return str(inputs).partition("+")[0] in _NEIGHBOUR_READERS


class MapFeatures:
    """Turns the observations of `n_rows` fish into a network's inputs, by way of their maps.

    `kind` is "map" or "tracker", which are two ways to read neighbours. With "+raw" the network
    is also shown the neighbours' cells, and with "+tags" unlike neighbours get their own tables.

    For observations that hold more evidence, a subclass overrides `more_inputs` or `last_inputs`,
    `_more_tables` and `_read_more`.
    """

    bounds = -1, MAX_INPUT
    more_inputs: ClassVar[Mapping[str, int]] = {}
    """The names and lengths of a subclass's inputs that come before the padding."""
    last_inputs: ClassVar[Mapping[str, int]] = {}
    """The names and lengths of those that come after it."""

    def __init__(
        self,
        settings: WorldSettings,
        kind: str,
        n_rows: int,
        weights: Mapping[str, Float32Array] | None = None,
    ) -> None:
        reader, *extras = kind.split("+")
        shows_entries = "raw" in extras
        self.shape = TableShape(torus_of(settings))
        self._neighbours = _NEIGHBOUR_READERS[reader](settings, self.shape, n_rows)
        self._tables = {reader: self._neighbours.tables}
        self._tags = None
        if TAGS.name in extras:
            self._tags = TagReader(settings, self.shape, n_rows, self._neighbours.steps_ago)
            self._tables[f"{reader}+{TAGS.name}"] = self._neighbours.tables
        self._neighbours_sets = list(self._tables)
        self._tables |= self._more_tables()

        self.parts_read = [TAGS] if self._tags and not shows_entries else []
        """The observation's plain parts that the map reads, so that the network need not."""
        self.rates = np.concatenate([tables.rates for tables in self._tables.values()])
        """[weight]: its learning rate, relative to the others'."""
        self.weight_layout = consecutive_slices(
            {name: len(tables.rates) for name, tables in self._tables.items()}
        )
        """By name, the slice of the map's weights that each set of tables takes."""
        self.maps = self._new_maps(n_rows)
        self.layout = new_map_layout(self.shape, shows_entries)
        self.feature_layout = self._name_inputs(shows_entries)
        """By name, the slice that each group of inputs takes."""
        self.length = max(group.stop for group in self.feature_layout.values())
        self.action_space: spaces.Space[Any] = spaces.Discrete(N_MOVES)
        self.n_entries = observation_length(settings.sensor_range)
        """How many of an observation's first bytes it reads."""

        self._read = Bound(read_observations)
        self._update = Bound(update_learned_maps)
        self._weights = np.zeros_like(self.rates)
        self._usual_share = self._neighbours.usual_share
        self._has_unusual_shares = False
        self._tables_by_share: dict[float, Logits] = {}
        if weights is not None:
            self.set_weights(weights.get("map", np.empty(0, np.float32)))

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Float32Array, Rows]:
        """Show the fish of `rows` their next observations. Returns their inputs and headings."""
        views = first_bytes(observations, self.n_entries)
        inputs = np.empty((len(rows), self.length), np.float32)
        self._read.call(self.layout, self.maps, views, rows, inputs)
        self._neighbours.read(self.layout, self.maps, rows, inputs)
        if self._tags:
            self._tags.read(self.layout, self.maps, observations, rows)
        self._read_more(views, rows, inputs)
        self._update_maps(rows, inputs)
        return inputs, self.maps.records["heading"][rows].astype(np.int64)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        """The environment's actions, for actions that are relative to the fish's headings."""
        return compass_moves(relative, headings)

    def set_weights(self, weights: Float32Array) -> None:
        """Make the tables from these weights. The fish keep their maps."""
        if weights.shape != self.rates.shape:
            raise BadValueError(f"the map has shape {weights.shape}, not {self.rates.shape}")
        self._weights = weights.copy()
        self._tables_by_share.clear()
        self._fill_tables(self.maps.tables, self._usual_share)

    def gradient(self, of_tables: Float32Array) -> Float32Array:
        """The gradient with respect to the weights, given that with respect to `maps.tables`."""
        gradients = [
            self._tables[name].gradient(cells, self._context(name, self._usual_share))
            for name, cells in self._split(of_tables)
        ]
        return np.concatenate(gradients)

    def set_usual_own_share(self, share: float) -> None:
        """Tell all fish this share of co-players that follow their policy. Gradients assume it.

        Until then, they are told the share that are focal.
        """
        self._usual_share = share
        self._neighbours.own_shares[:] = share
        self._has_unusual_shares = False
        self.set_weights(self._weights)

    def tell_own_shares(self, rows: Rows, shares: NDArray[np.float64]) -> None:
        """Tell the fish of `rows`, as their episodes begin, their `Batch.own_shares`."""
        if self._neighbours.uses_own_share and len(rows):
            self._neighbours.own_shares[rows] = shares
            self._has_unusual_shares |= bool((shares != self._usual_share).any())

    def first_table(self, name: str) -> int:
        """The number of the first table in the set of this name."""
        earlier = itertools.takewhile(lambda other: other != name, self._tables)
        return sum(self._tables[other].count for other in earlier)

    def _more_tables(self) -> dict[str, Tables]:
        """By name, the sets of tables for other evidence than neighbours' moves."""
        return {}

    def _read_more(self, observations: Observation, rows: Rows, inputs: Float32Array) -> None:
        """Add further evidence to the maps, and write `more_inputs` and `last_inputs`."""

    def _name_inputs(self, shows_entries: bool) -> dict[str, slice]:
        lengths = shared_inputs(self.shape.torus.sensor_range, shows_entries)
        lengths |= self._neighbours.inputs
        lengths |= self.more_inputs
        n_used = sum(lengths.values()) + sum(self.last_inputs.values())
        lengths["padding"] = -n_used % _INPUT_MULTIPLE
        lengths |= self.last_inputs
        return consecutive_slices(lengths)

    def _new_maps(self, n_rows: int) -> LearnedMaps:
        shape = self.shape
        n_cells = shape.torus.rows * shape.width
        n_table_cells = sum(tables.count for tables in self._tables.values()) * shape.length
        fits_in_memory(f"the maps of {n_rows:,} fish", 4 * (n_rows * n_cells + n_table_cells))
        if n_table_cells > np.iinfo(np.int32).max:
            raise TooLargeError(f"a learned map's tables cannot have {n_table_cells:,} cells")

        n_sensed = sensed_side(shape.torus) ** 2
        n_sightings = min(4 * n_sensed, MAX_SIGHTINGS)
        n_evidence = 2 * n_sightings + min(n_sensed, n_sightings)
        n_sums = n_cells + N_BANDS * shape.width + N_BANDS**2 + 2 * N_STRIPS
        return LearnedMaps(
            tables=np.zeros(n_table_cells, np.int32),
            records=np.zeros(n_rows, MAP_RECORD),
            logits=aligned_zeros((n_rows, n_cells), np.int32),
            sightings=np.zeros((n_rows, n_sightings), np.int32),
            earlier=np.zeros((n_rows, n_sightings), np.int32),
            evidence=np.zeros((n_rows, n_evidence), np.int32),
            work=aligned_zeros((n_cells,), np.int32),
            sums=aligned_zeros((n_sums,), np.float32),
        )

    def _update_maps(self, rows: Rows, inputs: Float32Array) -> None:
        """Add the evidence, and write the pools. Fish use the tables for their own share."""
        if not self._has_unusual_shares:
            self._update.call(self.layout, self.maps, rows, inputs)
            return
        shares = self._neighbours.own_shares[rows]
        for share in np.unique(shares).tolist():
            in_group = shares == share
            maps = self.maps._replace(tables=self._tables_for(share))
            group_inputs = inputs[in_group]
            self._update.call(self.layout, maps, rows[in_group], group_inputs)
            inputs[in_group] = group_inputs

    def _tables_for(self, share: float) -> Logits:
        if share == self._usual_share:
            return self.maps.tables
        kept = self._tables_by_share
        if share not in kept:
            n_bytes = self.maps.tables.nbytes
            if len(kept) * n_bytes > _SPARE_TABLE_BYTES:
                for unused in kept.keys() - set(self._neighbours.own_shares.tolist()):
                    del kept[unused]
            fits_in_memory("a tracker's tables, for each mix of policies", len(kept) * n_bytes)
            kept[share] = np.empty_like(self.maps.tables)
            self._fill_tables(kept[share], share)
        return kept[share]

    def _fill_tables(self, out: Logits, own_share: float) -> None:
        for name, cells in self._split(out):
            weights = self._weights[self.weight_layout[name]]
            self._tables[name].fill(weights, self._context(name, own_share), cells)

    def _context(self, name: str, own_share: float) -> Sequence[float]:
        """The terms in which a set of tables is linear. Only the neighbours' may have several."""
        return self._neighbours.context(own_share) if name in self._neighbours_sets else [1]

    def _split(self, cells: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
        """Each set's name, and its part of an array that is laid out as `maps.tables` is."""
        start = 0
        for name, tables in self._tables.items():
            stop = start + tables.count * self.shape.length
            yield name, cells[start:stop]
            start = stop
