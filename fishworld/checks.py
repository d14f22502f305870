"""Checks on users' values. Each error names the value and what is allowed."""

import contextlib
import contextvars
import importlib
import math
import numbers
import os
import re
import secrets
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

from fishworld.errors import BadTypeError, BadValueError, MissingExtraError, TooLargeError

MAX_SEED = 2**62
_n_copies = contextvars.ContextVar("n_copies", default=1)
# Where versions 2 and 1 of Linux's control groups give the limit, the usage and the cached files.
_CONTROL_FILES = {
    "": ("memory.max", "memory.current", rb"^(?:in)?active_file (\d+)"),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        rb"^total_(?:in)?active_file (\d+)",
    ),
}


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """The value as an `int`, if it is an integer from `low` to `high`."""
    message = f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise BadTypeError(message)
    if not low <= int(value) <= high:
        raise BadValueError(message)
    return int(value)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """The value as a `float`, if it is a finite number from `low` to `high`."""
    message = f"{name} must be a number from {low:g} to {high:g}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise BadTypeError(message)
    if not (math.isfinite(value) and low <= float(value) <= high):
        raise BadValueError(message)
    return float(value)


def one_of(name: str, value: Any, allowed: Collection[Any]) -> Any:
    """The value, if it is allowed. Its type must match too, so 1 does not pass for True."""
    kind = str if isinstance(value, str) else type(value)
    if not any(kind is type(option) and value == option for option in allowed):
        raise BadValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def seed_or_entropy(seed: object) -> int:
    """The seed, which may be as large as Gymnasium allows, or a random one for None."""
    if seed is None:
        return secrets.randbelow(MAX_SEED)
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise BadValueError(f"seed must be a whole number from 0 up, not {seed!r}")
    return int(seed)


def free_memory() -> int:
    """Bytes: the least that the machine, the container, the Slurm job and `ulimit` have left."""
    free = [psutil.virtual_memory().available, *_free_in_control_groups()]
    process = psutil.Process()
    taken = process.memory_info()
    mebibytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    if mebibytes:
        free.append(mebibytes * 2**20 - taken.rss)
    if sys.platform == "linux":
        for kind, used in ((psutil.RLIMIT_AS, taken.vms), (psutil.RLIMIT_DATA, taken.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(limit - used)
    return max(int(min(free)), 0)


def _slurm(name: str) -> int:
    """One of the Slurm job's limits, or 0 if it is not set."""
    return int(os.environ.get(f"SLURM_{name}") or 0)


def _free_in_control_groups(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left in this process's Linux control group, and in each group above it."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text("utf-8").splitlines() if listing.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CONTROL_FILES:
            continue
        limit, usage, caches = _CONTROL_FILES[controller]
        for level in (Path(group), *Path(group).parents):
            folder = root / "sys/fs/cgroup" / controller / level.relative_to("/")
            with contextlib.suppress(OSError, ValueError):  # Hidden from a container, or "max".
                free = int((folder / limit).read_bytes()) - int((folder / usage).read_bytes())
                cached = re.findall(caches, (folder / "memory.stat").read_bytes(), re.MULTILINE)
                yield free + sum(map(int, cached))  # Cached files give way.


def fits_in_memory(what: str, n_bytes: int) -> None:
    """Refuse an allocation before it is made: the system may grant it, then kill the process."""
    if (count := _n_copies.get()) > 1:
        what = f"{count} times {what}"
        n_bytes *= count
    if n_bytes < 2**26:
        return
    available = free_memory()
    if n_bytes > available:
        raise TooLargeError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB, but only "
            f"{available / 2**30:,.1f} GiB of memory is free; ask for fewer or smaller ones"
        )


@contextlib.contextmanager
def first_of(count: int) -> Iterator[None]:
    """Inside this, `fits_in_memory` asks for room for `count` times as much.

    Checking each of several allocations in turn would not do: free memory falls only as an array is
    written.
    """
    token = _n_copies.set(count)
    try:
        yield
    finally:
        _n_copies.reset(token)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}, which comes with the {extra!r} extra; "
            f'in a clone of Fishworld, run: pip install ".[{extra}]"'
        ) from error
