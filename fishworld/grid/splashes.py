"""What foraging adds to an observation: a "stayed" flag, and the way to a splash."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    MAX_COUNT,
    N_FLAGS,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    observation_length,
    plane_start,
)
from fishworld.grid.torus import EAST, N_MOVES, NO_MOVE, NORTH, SOUTH, WEST, Torus, wrap
from fishworld.kernels.compiler import as_int, inline

STAY = NO_MOVE
N_FORAGING_ENTRIES = 1 + N_MOVES


def begins(settings: Any, observations: Observation) -> NDArray[np.bool_]:
    """Which rows have the "none" flag alone. At a later patch it comes with another."""
    stayed = observation_length(settings.sensor_range)
    flags = observations[:, stayed - N_FLAGS : stayed + 1] > 0
    return flags[:, NO_MOVE] & (flags.sum(axis=1) == 1)  # type: ignore[no-any-return]


@inline
def stayed_index(torus: Torus) -> int:
    """Where the flag stands. The splash's distances north, east, south and west follow it."""
    return plane_start(torus, N_PLANES) + N_FLAGS


@inline
def shortest_way(torus: Torus, down: int, right: int) -> tuple[int, int]:
    """An offset of less than a lap, the short way round. Ties go north and west."""
    up, left = torus.rows // 2, torus.columns // 2
    return wrap(down + up, torus.rows) - up, wrap(right + left, torus.columns) - left


@inline
def sensed_patch(torus: Torus, view: Observation) -> tuple[bool, int, int]:
    """Whether the patch is in the square and, if so, how far down and right."""
    stop = plane_start(torus, FIRST_MOVE_PLANE)
    index = next_nonzero(view, 0, stop)
    _, down, right = locate(torus, index)
    return index < stop, down, right


@inline
def show_splash(torus: Torus, down: int, right: int, view: Observation) -> None:
    (down, right), first = shortest_way(torus, down, right), stayed_index(torus) + 1
    for move, distance in enumerate((-down, right, down, -right)):
        view[np.uint64(first + move)] = min(max(distance, 0), MAX_COUNT)


@inline
def splash_offset(torus: Torus, view: Observation) -> tuple[int, int]:
    """How far down and right the splash is. Without one, both are 0."""
    first = stayed_index(torus) + 1
    down = as_int(view[first + SOUTH]) - as_int(view[first + NORTH])
    return down, as_int(view[first + EAST]) - as_int(view[first + WEST])
