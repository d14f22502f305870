"""Checks on actions and hand-built scenes."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.search.rules import DECOY_SLOT, FOOD_SLOT, LANDMARKS
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.scenes import RANDOM_CELL, Layout, layout_from
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES

ALLOWED_MOVES = "0 (north), 1 (east), 2 (south) or 3 (west)"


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
    layout = layout_from(options, settings, LANDMARKS)
    food, decoy = (layout[FOOD_SLOT], layout[DECOY_SLOT]) if len(layout) else (0, RANDOM_CELL)
    if decoy != RANDOM_CELL and food in (RANDOM_CELL, decoy):
        raise BadValueError("options['decoy'] needs options['food'], on a different cell")
    return layout
