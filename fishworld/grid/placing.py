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
"""The cells of the foods, landmarks and fish, counted row by row. Any may be `RANDOM_CELL`."""
RANDOM_CELL = -1
NOTHING_GIVEN = np.empty(0, np.int64)
"""Everything starts on a random cell."""


@inline
def _cell(world: World, given: Given, slot: int, bits: Key) -> tuple[int, bool]:
    """The cell that is given in this slot, or else a random one, and whether it was given."""
    if len(given) and given[slot] != RANDOM_CELL:
        return given[slot], True
    return below(bits, world.torus.rows * world.torus.columns), False


@inline
def scatter(world: World, given: Given) -> None:
    """Put everything on its first cell.

    Each thing has random bits of its own, so adding a fish or placing one moves nothing else.
    """
    key = world.state.key
    n_foods = len(world.foods)
    n_landmarks = len(world.landmarks)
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
    """Check the options of `reset`, and turn them into what `scatter` takes."""
    if not options:
        return NOTHING_GIVEN
    # For each option, how many (row, column) pairs it lists. None stands for one bare pair.
    counts: dict[str, int | None] = {
        "food": settings.n_foods if settings.n_foods > 1 else None,
        **dict.fromkeys(landmarks),
        "positions": settings.n_fish,
    }
    names = tuple(counts)
    if not isinstance(options, Mapping):
        raise BadTypeError(f"options must be a dictionary with {names}, not {options!r}")
    # Not an error, because libraries pass options of their own.
    if unknown := [name for name in options if name not in counts]:
        warnings.warn(f"ignoring reset options {unknown}: Fishworld has {names}", stacklevel=5)
    cells = [_flat_cells(name, options.get(name), counts[name], settings) for name in names]
    return np.concatenate(cells, axis=None)


def _flat_cells(name: str, value: Any, count: int | None, settings: WorldSettings) -> Any:
    """The cells of one option, counted row by row."""
    shape = () if count is None else (count,)
    if value is None:
        return np.full(shape, RANDOM_CELL)
    rows, columns = settings.shape
    things = "foods" if name == "food" else "fish"
    for_each = "" if count is None else f" for each of the {count} {things}"
    message = (
        f"options[{name!r}] must be a (row, column) pair of integers{for_each}, "
        f"from (0, 0) to ({rows - 1}, {columns - 1}), not {value!r:.200}"
    )
    try:
        pairs = np.asarray(value)
        if pairs.shape == (*shape, 2) and pairs.dtype.kind in "iu":
            return np.ravel_multi_index(tuple(pairs.T), settings.shape)
    except ValueError as error:
        raise BadValueError(message) from error
    raise BadValueError(message)
