"""The inputs "raw", "belief" and "unseen": a fish's observation and a hand-made map.

Like all our inputs, they are turned so that the fish faces up. That makes four situations one, so
a learner needs a quarter of the experience. Its actions are then relative too: straight on, right,
back and left. No input depends on the size of the torus.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.belief import Cells, padded_width
from fishworld.baselines.learned.feature_kernels import InputSources, see_and_write
from fishworld.baselines.learned.feature_layout import consecutive_slices
from fishworld.baselines.maps import Rows
from fishworld.baselines.observer import Maps
from fishworld.errors import DoesNotFitError
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    MAX_COUNT,
    N_PLANES,
    Observation,
    observation_length,
)
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES, NO_MOVE, Torus, sensed_side
from fishworld.kernels.compiler import Bound, frozen_call

_NEAR = 2
"""Cells up to this far beyond the sensed square are shown one by one."""
_N_STRIPS = 8
"""The number of strips that are shown in each direction."""
_N_BLOCKS = 5
"""The surroundings are shown as a grid of this many blocks a side, each like the sensed square."""

Offsets = list[tuple[int, int]]
"""Cells as (down, right) from a fish that faces north."""


class Features:
    """Turns the observations of `n_rows` fish into a network's inputs.

    - "raw" is the observation alone.
    - "belief" adds the previous observation and the social fish's belief.
    - "unseen" adds the previous observation, the cells that it has not sensed, and the cells nearby
      on which it has seen a neighbour. These are memories, with nothing inferred from them.
    """

    bounds = 0, MAX_COUNT

    def __init__(
        self, settings: WorldSettings, kind: str, n_rows: int, weights: object = None
    ) -> None:
        torus = torus_of(settings)
        self.action_space = spaces.Discrete[np.int64](N_MOVES)
        self._n_entries = observation_length(torus.sensor_range)
        self._maps = Maps(settings, n_rows, "social" if kind == "belief" else "unseen")
        self._sources = _input_sources(torus, kind)
        self._write: Any = Bound(see_and_write)
        marks_sightings = kind == "unseen"
        self._sighted = np.zeros((n_rows if marks_sightings else 0, *settings.shape), np.bool_)
        self._nearby = by_heading(_nearby(torus.sensor_range)) % settings.shape

        lengths = {
            "neighbours": self._sources.entries.shape[1] - 1,
            "search_begins": 1,
            "previous_neighbours": self._sources.n_remembered,
            f"{kind}_pools": len(self._sources.ends),
            "sighted_cells": self._nearby.shape[1] if marks_sightings else 0,
        }
        self.feature_layout = consecutive_slices(lengths)
        """By name, the slice that each group of inputs takes."""
        self.length = sum(lengths.values())

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Cells, Rows]:
        """Show the fish of `rows` their next observations. Returns their inputs and headings."""
        views = first_bytes(observations, self._n_entries)
        scratch, headings, inputs = self._new_arrays(rows)
        self._write.call(*self._state(), views, scratch, rows, headings, inputs)
        return inputs, headings

    def bound_to(self, seen: Observation, rows: Rows) -> tuple[Callable[[], int], Cells, Rows]:
        """A quicker `__call__` for whatever these arrays will hold, and the arrays that it fills.

        Entries of -1 pad the end of `rows`.
        """
        scratch, headings, inputs = self._new_arrays(rows)
        write = frozen_call(see_and_write, *self._state(), seen, scratch, rows, headings, inputs)
        return write, inputs, headings

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        """The environment's actions, for actions that are relative to the fish's headings."""
        return compass_moves(relative, headings)

    def _state(self) -> Any:
        """The first arguments of `see_and_write`."""
        return self._sources, *self._maps.state, self._sighted, self._nearby

    def _new_arrays(self, rows: Rows) -> tuple[Observation, Rows, Cells]:
        scratch = np.empty(self._n_entries, np.uint8)
        headings = np.zeros(len(rows), np.int64)
        inputs = np.empty((len(rows), self.length), np.float32)
        return scratch, headings, inputs


def first_bytes(observations: Observation, count: int) -> Observation:
    """The first `count` entries of each observation, checked, since kernels trust their input."""
    if observations.dtype != np.uint8 or observations.shape[1:] < (count,):
        raise DoesNotFitError(f"these inputs need observations that begin with our {count} bytes")
    return np.ascontiguousarray(observations[:, :count])


def compass_moves(relative: NDArray[np.int64], headings: Rows) -> Rows:
    """Moves relative to a heading, as north, east, south or west. A stay remains a stay."""
    return np.where(relative < N_MOVES, (relative + headings) & 3, relative)


def by_heading(offsets: Offsets) -> NDArray[np.int64]:
    """[heading, offset, (down, right)]: the offsets, turned for a fish with each heading."""
    turned = [np.array(offsets, np.int64).reshape(-1, 2)]
    for _ in range(N_MOVES - 1):
        turned.append(turned[-1][:, ::-1] * (1, -1))  # A quarter turn clockwise.
    return np.array(turned)


def _nearby(sensor_range: int) -> Offsets:
    """The sensed square and the ring around it."""
    span = range(-sensor_range - _NEAR, sensor_range + _NEAR + 1)
    return [(down, right) for down in span for right in span]


def ring_around_square(sensor_range: int) -> Offsets:
    """The cells that are near the sensed square, but outside it."""
    return [offset for offset in _nearby(sensor_range) if max(map(abs, offset)) > sensor_range]


def turned_entries(sensor_range: int, heading: int) -> NDArray[np.int64]:
    """The indexes of the neighbours' planes, turned for this heading, and of the "none" flag."""
    side = 2 * sensor_range + 1
    planes = np.arange(N_PLANES * side**2).reshape(N_PLANES, side, side)
    moves = np.array([*np.roll(range(N_MOVES), -heading), NO_MOVE])
    turned = np.rot90(planes[FIRST_MOVE_PLANE + moves], heading, (1, 2))
    return np.append(turned, planes.size + NO_MOVE)


def _input_sources(torus: Torus, kind: str) -> InputSources:
    pools = [] if kind == "raw" else _pools(torus.sensor_range)
    offsets = by_heading([offset for pool in pools for offset in pool])
    rows = (torus.rows // 2 + offsets[..., 0]) % torus.rows
    columns = (torus.columns // 2 + offsets[..., 1]) % torus.columns
    entries = [turned_entries(torus.sensor_range, heading) for heading in range(N_MOVES)]
    return InputSources(
        entries=np.array(entries, np.uint32),
        n_remembered=0 if kind == "raw" else N_MOVES * sensed_side(torus) ** 2,
        cells=np.ascontiguousarray(rows * padded_width(torus) + columns, np.uint32),
        ends=np.cumsum([len(pool) for pool in pools]).astype(np.uint32),
        belief_scale=float(torus.rows * torus.columns) if kind == "belief" else 0.0,
    )


def _pools(sensor_range: int) -> list[Offsets]:
    """The groups of cells over which the map is averaged: single cells, strips and blocks."""
    side = 2 * sensor_range + 1
    across = range(-sensor_range, sensor_range + 1)
    pools = [[offset] for offset in ring_around_square(sensor_range)]

    ahead = [sensor_range + step for step in range(1, _N_STRIPS + 1)]
    distances = [-distance for distance in ahead] + ahead
    pools += [[(down, right) for right in across] for down in distances]
    pools += [[(down, right) for down in across] for right in distances]

    centres = [side * (block - _N_BLOCKS // 2) for block in range(_N_BLOCKS)]
    for row in centres:
        for column in centres:
            if row or column:  # The middle block is the sensed square.
                pools.append([(row + down, column + right) for down in across for right in across])
    return pools
