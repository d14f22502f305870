"""Hand-built scenes: the cells that `reset` is given in its options."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.settings import WorldSettings
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Key, below

RANDOM_CELL = -1
Layout = NDArray[np.int64]
"""The flat cells of a world's landmarks, then of its fish. Missing ones are `RANDOM_CELL`."""
RANDOM_LAYOUT = np.empty(0, np.int64)


@inline
def given_or(layout: Layout, slot: int, otherwise: int) -> int:
    return layout[slot] if slot < len(layout) and layout[slot] != RANDOM_CELL else otherwise


@inline
def given_or_drawn(layout: Layout, slot: int, bits: Key, n_cells: int) -> int:
    return given_or(layout, slot, below(bits, n_cells))


def layout_from(
    options: Mapping[str, Any] | None, settings: WorldSettings, landmarks: Sequence[str]
) -> Layout:
    """Read a cell for each of `landmarks`, and `positions` for the fish, where they are given."""
    if not options:
        return RANDOM_LAYOUT
    names = (*landmarks, "positions")
    if not isinstance(options, Mapping):
        raise BadTypeError(f"options must be a dictionary with {names}, not {options!r}")
    # Not an error, because libraries pass options of their own.
    if unknown := [name for name in options if name not in names]:
        warnings.warn(f"ignoring reset options {unknown}: Fishworld has {names}", stacklevel=5)
    layout = np.full(len(landmarks) + settings.n_fish, RANDOM_CELL)
    for slot, name in enumerate(names):
        if options.get(name) is not None:
            slots: Any = slot if name in landmarks else slice(slot, None)
            layout[slots] = _flat_cells(name, options[name], layout[slots].shape, settings)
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
