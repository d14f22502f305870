"""What a trained fish's network is shown: its observation and its map, turned so that it faces up.

The turn makes four situations one, so a learner needs a quarter of the experience. Its actions are
then relative too: straight on, right, back, left. No input depends on the size of the world.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.belief import Cells, padded_width
from fishworld.baselines.learned.feature_kernels import (
    FeatureLayout,
    see_and_write,
)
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
from fishworld.grid.torus import N_MOVES, NO_MOVE, Torus
from fishworld.kernels.compiler import Bound, frozen_call

_NEAR = 2
"""Cells this far beyond the sensed square are shown one by one."""
_N_STRIPS = 8
"""So many strips are shown in each direction."""
_N_BLOCKS = 5
"""The surroundings are shown as this many blocks square, each the size of the sensed square."""

Offsets = list[tuple[int, int]]


class Features:
    """Inputs for `n_rows` fish.

    "raw" is the observation alone. "belief" adds the previous one and the social belief. "unseen"
    adds the previous one, the unseen cells, and the cells nearby on which it has seen a neighbour:
    memories of what it sensed, with nothing inferred from them.
    """

    bounds = 0, MAX_COUNT

    def __init__(
        self, settings: WorldSettings, kind: str, n_rows: int, weights: Any = None
    ) -> None:
        torus, self.action_space = torus_of(settings), spaces.Discrete[np.int64](N_MOVES)
        self._n_entries = observation_length(torus.sensor_range)
        self._maps = Maps(settings, n_rows, "social" if kind == "belief" else "unseen")
        self._layout = _layout(torus, kind)
        self._write: Any = Bound(see_and_write)
        self.length = (
            self._layout.entries.shape[1] + self._layout.n_remembered + len(self._layout.ends)
        )
        self._sighted = np.zeros((n_rows * (kind == "unseen"), *settings.shape), np.bool_)
        self._nearby = by_heading(nearby(torus.sensor_range)) % settings.shape
        self.length += self._nearby.shape[1] * (kind == "unseen")

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Cells, Rows]:
        """Show the fish of `rows` their next observations. Returns their inputs and headings."""
        seen, (own, headings, inputs) = first_bytes(observations, self._n_entries), self._new(rows)
        self._write.call(*self._state(), seen, own, rows, headings, inputs)
        return inputs, headings

    def bound_to(self, seen: Observation, rows: Rows) -> tuple[Callable[[], int], Cells, Rows]:
        """`__call__` for whatever these arrays will hold, and the arrays that it then fills.

        Entries of -1 pad the end of `rows`.
        """
        own, headings, inputs = self._new(rows)
        write = frozen_call(see_and_write, *self._state(), seen, own, rows, headings, inputs)
        return write, inputs, headings

    def _state(self) -> Any:
        return self._layout, *self._maps.state, self._sighted, self._nearby

    def _new(self, rows: Rows) -> tuple[Observation, Rows, Cells]:
        own, headings = np.empty((1, self._n_entries), np.uint8), np.zeros(len(rows), np.int64)
        return own, headings, np.empty((len(rows), self.length), np.float32)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_moves(relative, headings)


def first_bytes(observations: Observation, count: int) -> Observation:
    """The entries that kernels will read, since they trust their input."""
    if observations.dtype != np.uint8 or observations.shape[1:] < (count,):
        raise DoesNotFitError(f"these inputs need observations that begin with our {count} bytes")
    return np.ascontiguousarray(observations[:, :count])


def compass_moves(relative: NDArray[np.int64], headings: Rows) -> Rows:
    """Staying, in a world that allows it, is the same whichever way a fish faces."""
    return np.where(relative < N_MOVES, (relative + headings) & 3, relative)


def _layout(torus: Torus, kind: str) -> FeatureLayout:
    pools = [] if kind == "raw" else _pools(torus.sensor_range)
    offsets = by_heading([offset for pool in pools for offset in pool])
    centre = torus.rows // 2, torus.columns // 2
    cells = (offsets + centre) % (torus.rows, torus.columns) @ (padded_width(torus), 1)
    return FeatureLayout(
        entries=np.array(
            [turned_entries(torus.sensor_range, heading) for heading in range(N_MOVES)], np.uint32
        ),
        n_remembered=0 if kind == "raw" else N_MOVES * (2 * torus.sensor_range + 1) ** 2,
        cells=np.array(cells, np.uint32),
        ends=np.cumsum([len(pool) for pool in pools]).astype(np.uint32),
        belief_scale=float(torus.rows * torus.columns) if kind == "belief" else 0.0,
    )


def by_heading(offsets: Offsets) -> NDArray[np.int64]:
    """[heading, offset, (down, right)] for offsets from a fish that faces north."""
    turned = [np.array(offsets, np.int64).reshape(-1, 2)]
    for _ in range(N_MOVES - 1):
        turned.append(turned[-1][:, ::-1] * (1, -1))  # A quarter turn clockwise.
    return np.array(turned)


def nearby(sensor_range: int) -> Offsets:
    span = range(-sensor_range - _NEAR, sensor_range + _NEAR + 1)
    return [(down, right) for down in span for right in span]


def turned_entries(sensor_range: int, heading: int) -> NDArray[np.int64]:
    """The neighbours' planes as a fish with this heading sees them, then the "none" flag."""
    side = 2 * sensor_range + 1
    planes = np.arange(N_PLANES * side**2).reshape(N_PLANES, side, side)
    moves = [*np.roll(range(N_MOVES), -heading), NO_MOVE]
    turned = np.rot90(planes[FIRST_MOVE_PLANE + np.array(moves)], heading, (1, 2))
    return np.append(turned, planes.size + NO_MOVE)


def _pools(sensor_range: int) -> list[Offsets]:
    """The groups of cells, as (down, right) from a fish that faces north, to take means over."""
    across, side = range(-sensor_range, sensor_range + 1), 2 * sensor_range + 1
    blocks = range(-(_N_BLOCKS // 2) * side, (_N_BLOCKS // 2) * side + 1, side)
    distances = [
        sign * (sensor_range + step) for sign in (-1, 1) for step in range(1, _N_STRIPS + 1)
    ]
    return [
        *(
            [(down, right)]
            for down, right in nearby(sensor_range)
            if max(abs(down), abs(right)) > sensor_range
        ),
        *([(down, right) for right in across] for down in distances),
        *([(down, right) for down in across] for right in distances),
        *(
            [(top + down, left + right) for down in across for right in across]
            for top in blocks
            for left in blocks
            if top or left
        ),
    ]
