"""The command that a run records, with which it can be trained again."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np

from fishworld.baselines.learned.stored_settings import portable
from fishworld.policies.mixture import Mixture
from fishworld.training.task_distribution import as_words


def command_for(given: Mapping[str, Any]) -> str:
    """The `fishworld train` command for these keywords. Arrays have no flag, and are left out."""
    words = ["fishworld", "train"]
    for name, value in given.items():
        if name == "vary" and value:
            grids = [
                {key: [_portable(each) for each in values] for key, values in axes.items()}
                for axes in value
            ]
            words += ["--vary", *as_words(grids)]
        elif (text := _as_text(_portable(value))) is not None:
            words += [f"--{name.replace('_', '-')}", text]
    return shlex.join(words)


def _portable(value: Any) -> Any:
    """A value with no absolute path in it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mixture):
        shares = value.shares.items()
        return ",".join(f"{portable(each.name)}={100 * share:.15g}%" for each, share in shares)
    if isinstance(value, Mapping):
        return {_portable(policy): count for policy, count in value.items()}
    return portable(value) if isinstance(value, str | os.PathLike) else value


def _as_text(value: Any) -> str | None:
    if isinstance(value, Mapping):
        return ",".join(f"{policy}={count}" for policy, count in value.items())
    if isinstance(value, tuple | list) and all(isinstance(n, int | np.integer) for n in value):
        return ",".join(map(str, value))
    return str(value) if isinstance(value, str | int | float) else None
