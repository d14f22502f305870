"""Where an episode's foods, landmarks and fish start: at random, or as `reset` is told."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.settings import WorldSettings
from fishworld.grid.world import FOOD_KEY, LANDMARK_KEY, POSITION_KEY, World, put
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Key, below, branch

Given = NDArray[np.int64]
"""The flat cells of a world's foods, landmarks and fish, or nothing. Any may be `RANDOM_CELL`."""
RANDOM_CELL = -1
NOTHING_GIVEN = np.empty(0, np.int64)


@inline
def _cell(world: World, given: Given, slot: int, bits: Key) -> tuple[int, bool]:
    if len(given) and given[slot] != RANDOM_CELL:
        return given[slot], True
    return below(bits, world.torus.rows * world.torus.columns), False


@inline
def scatter(world: World, given: Given) -> None:
    key, n_foods, n_landmarks = world.state.key, len(world.foods), len(world.landmarks)
    bits = branch(key, FOOD_KEY)
    for slot in range(n_foods):
        cell, world.foods[slot].by_hand = _cell(world, given, slot, bits)
        put(world, world.foods[slot], cell)
        bits = branch(bits, slot)
    for slot in range(n_landmarks):
        bits = branch(branch(key, LANDMARK_KEY), slot)
        cell, world.landmarks[slot].by_hand = _cell(world, given, n_foods + slot, bits)
        put(world, world.landmarks[slot], cell)
    for number in range(len(world.school)):
        bits = branch(branch(key, POSITION_KEY), number)
        cell, _ = _cell(world, given, n_foods + n_landmarks + number, bits)
        put(world, world.school[number], cell)


def given_cells(
    options: Mapping[str, Any] | None, settings: WorldSettings, landmarks: Sequence[str]
) -> Given:
    if not options:
        return NOTHING_GIVEN
    counts: dict[str, tuple[int, ...]] = {
        "food": (settings.n_foods,) if settings.n_foods != 1 else (),
        **dict.fromkeys(landmarks, ()),
        "positions": (settings.n_fish,),
    }
    if not isinstance(options, Mapping):
        raise BadTypeError(f"options must be a dictionary with {(*counts,)}, not {options!r}")
    # Not an error, because libraries pass options of their own.
    if unknown := [name for name in options if name not in counts]:
        warnings.warn(f"ignoring reset options {unknown}: Fishworld has {(*counts,)}", stacklevel=5)
    cells = [_flat_cells(name, options.get(name), each, settings) for name, each in counts.items()]
    return np.concatenate(cells, axis=None)


def _flat_cells(name: str, value: Any, count: tuple[int, ...], settings: WorldSettings) -> Any:
    if value is None:
        return np.full(count, RANDOM_CELL)
    rows, columns = settings.shape
    each = f" for each of the {count[0]} {'foods' if name == 'food' else 'fish'}" if count else ""
    message = (
        f"options[{name!r}] must be a (row, column) pair of integers{each}, "
        f"from (0, 0) to ({rows - 1}, {columns - 1}), not {value!r:.200}"
    )
    try:
        cells = np.asarray(value)
        if cells.shape == (*count, 2) and cells.dtype.kind in "iu":
            return np.ravel_multi_index(tuple(cells.T), settings.shape)
    except ValueError as error:
        raise BadValueError(message) from error
    raise BadValueError(message)
