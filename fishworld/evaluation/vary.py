"""`vary`, which gives each of some settings several values, for a benchmark or for training."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fishworld.errors import BadTypeError, BadValueError
from fishworld.settings import policy_or_folder

MAX_VALUES = 10_000

Vary = Mapping[str, Iterable[Any]]
"""The values of each setting. A key such as "n_fish+n_focal" gives each value to several."""
Axes = dict[str, list[Any]]
"""The same, once it has been checked."""


def checked_axes(vary: Vary, fixed: Iterable[str] = ()) -> Axes:
    """A user's `vary`, checked, with each key's values in a list. `fixed` settings may not vary."""
    example = 'as in vary={"n_fish": [1, 10, 95]}'
    if not isinstance(vary, Mapping) or not all(isinstance(key, str) for key in vary):
        raise BadTypeError(f"vary maps settings to their values, {example}, not {vary!r:.80}")
    if not vary:
        raise BadValueError(f"vary names no setting; name one, {example}")
    names = [*fixed, *(name for key in vary for name in key.split("+"))]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadValueError(f"{twice[0]} is given more than once, in vary or beside it")
    return {key: _checked_values(key, given) for key, given in vary.items()}


def _checked_values(key: str, given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not np.iterable(given):
        raise BadTypeError(f"vary needs a list of values for {key!r}, not {given!r:.80}")
    # Take one more than is allowed, so that an endless iterable is refused and not exhausted.
    values = [_plain(each) for each in itertools.islice(given, MAX_VALUES + 1)]
    if not 0 < len(values) <= MAX_VALUES:
        found = "more" if values else "none"
        raise BadValueError(f"vary needs 1 to {MAX_VALUES:,} values for {key!r}, but has {found}")
    return values


def by_setting(values: Mapping[str, Any]) -> dict[str, Any]:
    """One value for each setting, from one for each key: "a+b" gives its value to a and to b."""
    return {name: value for key, value in values.items() for name in key.split("+")}


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, and a path as text."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else policy_or_folder(value)


def label(value: Any, number: int = 1) -> Any:
    """A value as a table or a flag shows it. One without a name, such as a lambda, is "#number"."""
    value = _plain(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return ",".join(f"{label(policy, number)}={count}" for policy, count in value.items())
    if isinstance(value, tuple | list) and len(value) == 2 and np.isscalar(value[0]):
        return "x".join(map(str, value))
    name = getattr(value, "name", None) or getattr(value, "__name__", None)
    return name if isinstance(name, str) and name != "<lambda>" else f"#{number}"
