"""Turning users' beliefs, weights, topics and utilities into checked arrays of floats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.errors import BadTypeError, BadValueError
from fishworld.kernels.vectors import Floats as Floats

Table = tuple[Any, ...] | None
"""Any array on the way in; kept as nested tuples, so that settings stay frozen and fit JSON."""

MAX_TABLE_ENTRIES = 4_000_000
MAX_TOPICS = 1024
MAX_MAGNITUDE = 1e12  # Keeps squared regrets within float32, in which trainers hold rewards.
ROUNDING = 8 * float(np.finfo(np.float64).eps)

CASES = ("priors", "beliefs", "weights")
"""The arrays that hold one vector, or one for each case that an episode may draw."""
UTILITIES = ("alice_utility", "bob_utility")
_ALLOWED_AXES = {"situations": (1,), **dict.fromkeys(CASES, (1, 2))}


def _refuse(name: str, array: Floats, wrong: NDArray[np.bool_], allowed: str) -> None:
    """If any entry is `wrong`, raise an error that names the first."""
    if wrong.any():
        index = tuple(np.argwhere(wrong)[0].tolist())
        raise BadValueError(f"{name} must be {allowed}, but {name}{list(index)} is {array[index]}")


def finite_array(name: str, values: ArrayLike, min_axes: int = 1, masks: bool = False) -> Floats:
    """`values` as floats: a rectangular array of finite numbers or, with `masks`, of -inf too."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise BadValueError(f"{name} must be rectangular, but its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise BadTypeError(f"{name} must be an array of real numbers, not {values!r:.80}")
    if array.ndim < min_axes:
        raise BadValueError(f"{name} needs {min_axes} or more axes, not shape {array.shape}")
    if array.ndim and not array.shape[-1]:
        raise BadValueError(f"{name} must not be empty, but has shape {array.shape}")
    array = array.astype(np.float64, copy=False)
    # The bound leaves room for sums and differences.
    is_allowed = np.abs(array) <= 1e300
    allowed = "finite and within ±1e300"
    if masks:
        is_allowed |= array == -np.inf
        allowed += ", or -inf"
    _refuse(name, array, ~is_allowed, allowed)
    return array


def utility_table(values: ArrayLike) -> Floats:
    """[state, action], in which -inf forbids an action."""
    table = finite_array("utility", values, masks=True)
    if table.ndim != 2 or not table.size:
        raise BadValueError(f"utility must be a [state, action] table, not shape {table.shape}")
    if np.isinf(table).all(axis=1).any():
        raise BadValueError("utility must allow an action in every state, but a row is all -inf")
    return table


def rounding_of(values: ArrayLike) -> float:
    """The relative error that values have from being stored, which is larger in float32."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and array.itemsize < 8 and (array != array.round()).any():
        return float(np.finfo(array.dtype).eps)
    return ROUNDING


def weights(name: str, values: ArrayLike) -> Floats:
    """Non-negative vectors along the last axis, none of them all zero."""
    array = finite_array(name, values)
    _refuse(name, array, array < 0, "non-negative")
    if not array.any(axis=-1).all():
        raise BadValueError(f"{name} must have a positive entry, but a vector of it is all zero")
    return array


def probabilities(name: str, values: ArrayLike) -> Floats:
    """Like `weights`, and divided by their sum."""
    array = weights(name, values)
    return np.asarray(array / array.sum(axis=-1, keepdims=True))


def log_probabilities(name: str, values: ArrayLike) -> Floats:
    """The logarithms of `probabilities`, finite even where those would underflow."""
    array = weights(name, values)
    total = array.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore"):
        shares = array / total
        logs = np.where(shares > 1e-300, np.log(shares), np.log(array) - np.log(total))
    return np.asarray(logs)


def batch_shape(**arrays: tuple[Floats, int]) -> tuple[int, ...]:
    """The broadcast leading shape of arrays, each given with its number of trailing axes."""
    try:
        return np.broadcast_shapes(*(array.shape[:-axes] for array, axes in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, (array, _) in arrays.items())
        raise BadValueError(f"the leading (batch) axes do not match: {shapes}") from None


def same_situations(**arrays: Floats) -> None:
    """Refuse arrays whose last axes differ. NumPy would silently stretch one of length 1."""
    if len({array.shape[-1] for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise BadValueError(f"the last axis must list the same situations, but shapes are {shapes}")


def matching_vectors(**arrays: Floats) -> None:
    """Refuse batches of vectors that differ in length, or whose batch axes do not broadcast."""
    same_situations(**arrays)
    batch_shape(**{name: (array, 1) for name, array in arrays.items()})


def _checked_table(name: str, values: ArrayLike) -> Floats:
    """One of an environment's arrays, checked by itself."""
    array = weights(name, values) if name in CASES else finite_array(name, values)
    axes = _ALLOWED_AXES.get(name, (2,))
    if array.ndim not in axes or not 0 < array.size <= MAX_TABLE_ENTRIES:
        raise BadValueError(
            f"{name} must have {' or '.join(map(str, axes))} axes and from 1 to "
            f"{MAX_TABLE_ENTRIES:,} entries, not shape {array.shape}"
        )
    if name not in CASES:
        _refuse(name, array, np.abs(array) > MAX_MAGNITUDE, f"within ±{MAX_MAGNITUDE:g}")
    if name == "topics" and len(array) > MAX_TOPICS:
        raise BadValueError(f"topics must have at most {MAX_TOPICS:,} rows, not {len(array):,}")
    if name == "situations" and (np.diff(array) <= 0).any():
        raise BadValueError("situations must be strictly increasing")
    return array


def _common_size(what: str, sizes: Mapping[str, int]) -> int | None:
    """The size on which all agree, or None if there are none."""
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise BadValueError(f"the number of {what} must agree, but {listed}")
    return next(iter(sizes.values()), None)


def checked_tables(
    settings: Mapping[str, Any], n_situations: int | None
) -> tuple[int | None, dict[str, Table]]:
    """Check the arrays among an environment's settings against one another.

    Returns their number of situations, and each of them as nested tuples.
    """
    names = ("situations", "topics", *CASES, *UTILITIES)
    arrays = {
        name: _checked_table(name, settings[name]) for name in names if settings[name] is not None
    }
    sizes = {name: array.shape[0 if name in UTILITIES else -1] for name, array in arrays.items()}
    if n_situations is not None:
        sizes["n_situations"] = n_situations
    n_situations = _common_size("situations", sizes)

    cases = {name: np.atleast_2d(arrays[name]) for name in CASES if name in arrays}
    _common_size("cases (rows)", {name: len(rows) for name, rows in cases.items() if len(rows) > 1})
    _common_size("actions", {name: arrays[name].shape[1] for name in UTILITIES if name in arrays})
    if "alice_utility" in arrays and "bob_utility" not in arrays:
        raise BadValueError("alice_utility needs bob_utility, by which Bob chooses his action")
    if "beliefs" in cases:
        _check_beliefs(cases)
    return n_situations, {name: _as_tuples(array) for name, array in arrays.items()}


def _check_beliefs(cases: Mapping[str, Floats]) -> None:
    """Bob must be able to reach Alice's beliefs, and something that she believes must matter."""
    is_believed = cases["beliefs"] > 0
    if "priors" in cases and (is_believed & (cases["priors"] == 0)).any():
        raise BadValueError("beliefs must be zero wherever priors are: no message revives a zero")
    if "weights" in cases and not (is_believed & (cases["weights"] > 0)).any(axis=1).all():
        raise BadValueError("weights must be positive somewhere that beliefs are, in every case")


def _as_tuples(array: Floats) -> Table:
    return tuple(array.tolist() if array.ndim == 1 else map(tuple, array.tolist()))
