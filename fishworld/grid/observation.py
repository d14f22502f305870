"""The layout of an observation: six planes of the sensed square, then five flags."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.grid.torus import NO_MOVE, Torus, sensed_side
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.vectors import load_eight

Observation = NDArray[np.uint8]

FOOD_PLANE = 0
FIRST_MOVE_PLANE = 1
"""Neighbours are counted in plane `FIRST_MOVE_PLANE + move`, with `NO_MOVE` the last."""
N_PLANES = 6
N_FLAGS = 5
MAX_COUNT = 255
BLANK = -1
"""The last move of an all-zero observation, which stands for a fish that has finished."""


def observation_length(sensor_range: int) -> int:
    return N_PLANES * (2 * sensor_range + 1) ** 2 + N_FLAGS


def observation_space(sensor_range: int) -> "spaces.Box[Any]":
    return spaces.Box(0, MAX_COUNT, (observation_length(sensor_range),), np.uint8)


def begins(settings: Any, observations: Observation) -> NDArray[np.bool_]:
    """Which rows have the "none" flag."""
    return observations[:, observation_length(settings.sensor_range) - 1] > 0


@inline
def plane_start(torus: Torus, plane: int) -> int:
    return plane * sensed_side(torus) * sensed_side(torus)


@inline
def erase(torus: Torus, observation: Observation, planes: bool = True) -> None:
    """Zero the flags and, unless they are known to be empty, the planes."""
    if planes:
        for index in range(plane_start(torus, N_PLANES)):
            observation[index] = 0
    for flag in range(N_FLAGS):
        observation[np.uint64(plane_start(torus, N_PLANES) + flag)] = 0


@inline
def own_last_move(torus: Torus, observation: Observation) -> int:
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
