"""The bytes with which every fish's observation begins, and how compiled code reads them.

Six planes come first, each with a byte for every cell of the sensed square: one for the food, and
five that count neighbours by their last move. Then five flags give the fish's own last move.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import EAST, NO_MOVE, NORTH, SOUTH, WEST, Torus, sensed_side
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.vectors import load_eight, store_eight

Observation = NDArray[np.uint8]

FOOD_PLANE = 0
FIRST_MOVE_PLANE = 1
"""Neighbours are counted in plane `FIRST_MOVE_PLANE + move`, with `NO_MOVE` the last."""
N_PLANES = 6
N_FLAGS = 5
MAX_COUNT = 255
ALIKE, UNLIKE = 1, 2
"""A neighbour's tag: whether it is of the viewer's own kind."""
BLANK = -1
"""The last move of an observation that flags none: the fish has stayed, or has finished."""


def observation_length(sensor_range: int) -> int:
    """How many bytes the planes and the flags take."""
    return N_PLANES * (2 * sensor_range + 1) ** 2 + N_FLAGS


@inline
def plane_start(torus: Torus, plane: int) -> int:
    """Where a plane begins. The flags begin where plane `N_PLANES` would."""
    return plane * sensed_side(torus) * sensed_side(torus)


@inline
def erase(torus: Torus, view: Observation, planes: bool, more: bool) -> None:
    """Zero the flags and, if asked, the `planes` before them and the `more` that follows them."""
    # In pieces, because a loop whose length the compiler knows becomes a few wide stores.
    n_shared = plane_start(torus, N_PLANES) + N_FLAGS
    if planes:
        for index in range(plane_start(torus, N_PLANES)):
            view[index] = 0
    for flag in range(N_FLAGS):
        view[np.uint64(plane_start(torus, N_PLANES) + flag)] = 0
    if more:
        # What follows is often short, and one store of the last eight bytes then covers it.
        store_eight(view, len(view) - 8, np.uint64(0))
        for index in range(n_shared, len(view) - 8):
            view[np.uint64(index)] = 0


@inline
def own_last_move(torus: Torus, observation: Observation) -> int:
    """The last move that is flagged, or BLANK. NO_MOVE wins over a move that is flagged too."""
    flags = plane_start(torus, N_PLANES)
    last_move = BLANK
    for move in range(NO_MOVE + 1):
        last_move = move if observation[flags + move] else last_move
    return last_move


@inline
def next_nonzero(observation: Observation, index: int, stop: int) -> int:
    """The first entry from `index` on that is not zero, or `stop`."""
    while index + 8 <= stop:
        if load_eight(observation, index):  # Most entries are zero.
            break
        index += 8
    while index < stop and not observation[index]:
        index += 1
    return index


@inline
def locate(torus: Torus, index: int) -> tuple[int, int, int]:
    """The plane of an entry, and its cell's offset (down, right) from the fish."""
    side = np.uint32(sensed_side(torus))
    line, column = divmod(np.uint32(index), side)
    plane, row = divmod(np.uint32(line), side)
    return as_int(plane), as_int(row) - torus.sensor_range, as_int(column) - torus.sensor_range


@inline
def sensed_food(torus: Torus, view: Observation) -> tuple[bool, int, int]:
    """Whether food is in the square and, if so, how far down and right."""
    stop = plane_start(torus, FIRST_MOVE_PLANE)
    index = next_nonzero(view, 0, stop)
    _, down, right = locate(torus, index)
    return index < stop, down, right


@inline
def show_way(view: Observation, start: int, down: int, right: int) -> None:
    """Write an offset in a `Compass`, as distances that are capped at 255."""
    for move, distance in enumerate((-down, right, down, -right)):
        view[np.uint64(start + move)] = min(max(distance, 0), MAX_COUNT)


@inline
def shown_way(view: Observation, start: int) -> tuple[int, int]:
    """How far down and right a `Compass` of distances points."""
    north = as_int(view[np.uint64(start + NORTH)])
    east = as_int(view[np.uint64(start + EAST)])
    south = as_int(view[np.uint64(start + SOUTH)])
    west = as_int(view[np.uint64(start + WEST)])
    return south - north, east - west
