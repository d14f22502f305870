"""Checks on actions and hand-built scenes."""

import operator
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.search.rules import DECOY_SLOT, FIRST_FISH_SLOT, FOOD_SLOT, RANDOM_CELL, Layout
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES

ALLOWED_MOVES = "0 (north), 1 (east), 2 (south) or 3 (west)"
_SLOTS: dict[str, Any] = {
    "food": FOOD_SLOT,
    "decoy": DECOY_SLOT,
    "positions": slice(FIRST_FISH_SLOT, None),
}
_SCENE_OPTIONS = tuple(_SLOTS)
_RANDOM_LAYOUT = np.empty(0, np.int64)


def checked_move(action: Any, whose: str = "the fish") -> int:
    try:
        move = None if isinstance(action, bool) else operator.index(action)
    except TypeError:
        move = None
    if move is None or not 0 <= move < N_MOVES:
        kind = TypeError if move is None else ValueError
        raise kind(f"the action of {whose} must be the integer {ALLOWED_MOVES}, not {action!r}")
    return move


def checked_moves(actions: Any, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """A batch of actions as a flat array. The kernel checks their range, for live fish only."""
    array = np.asarray(actions)
    if array.dtype.kind not in "iu":
        raise BadTypeError(
            f"actions must be the integers {ALLOWED_MOVES}, not {array.dtype} values"
        )
    if array.shape != shape:
        raise BadValueError(f"actions must have shape {shape}, not {array.shape}")
    return array.astype(np.int64, copy=False).ravel()


def checked_layout(options: Mapping[str, Any] | None, settings: WorldSettings) -> Layout:
    if not options:
        return _RANDOM_LAYOUT
    if not isinstance(options, Mapping):
        raise BadTypeError(f"options must be a dictionary with {_SCENE_OPTIONS}, not {options!r}")
    # Not an error, because libraries pass options of their own.
    if unknown := [name for name in options if name not in _SCENE_OPTIONS]:
        warnings.warn(
            f"ignoring reset options {unknown}: Fishworld has {_SCENE_OPTIONS}", stacklevel=4
        )
    layout = np.full(FIRST_FISH_SLOT + settings.n_fish, RANDOM_CELL)
    for name, slots in _SLOTS.items():
        if options.get(name) is not None:
            layout[slots] = _flat_cells(name, options[name], layout[slots].shape, settings)
    if layout[DECOY_SLOT] != RANDOM_CELL and layout[FOOD_SLOT] in (RANDOM_CELL, layout[DECOY_SLOT]):
        raise BadValueError("options['decoy'] needs options['food'], on a different cell")
    return layout


def _flat_cells(name: str, value: Any, count: tuple[int, ...], settings: WorldSettings) -> Any:
    rows, columns = settings.shape
    each = f" for each of the {count[0]} fish" if count else ""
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
