"""A disk cache of compiled kernels, whose entries expire when anything that they use changes.

An entry's key is a fingerprint: a description of the kernel's code and constants, and of those of
every function that it calls. If any of them cannot be described, the kernel is not cached.
"""

import builtins
import cmath
import contextlib
import enum
import hashlib
import math
import operator
import pickle
import secrets
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba import types
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

from fishworld.files import write_atomically
from fishworld.inspecting import outer_names, scope_of

_LIBRARIES = (builtins, cmath, math, numba, np, operator)
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), type(...), slice, np.dtype)
_PLAIN_TYPES = (types.Array, types.Boolean, types.NoneType, types.Number, types.Record)
_UNTRACEABLE = "<untraceable>"
"""Stands for something whose changes would go unnoticed. A kernel that uses it is not cached."""

_first_seen: dict[FunctionType, tuple[str, list[Any]]] = {}
"""Each function's description and callees, as this process first saw them."""
_unreliable: set[FunctionType] = set()
"""Functions whose compiled code may hold other values than their constants have now."""

# Numba counts its symbols, alike in each process and each fork. Two cached closures of one function
# could get the same symbol, and a process that loads both would run one in place of the other.
FunctionIdentity._unique_ids = iter(lambda: secrets.randbits(48), None)


def declared_signatures(dispatcher: Any) -> tuple[Any, ...]:
    """The signatures that were given to `numba.njit`, if any. They decide what it compiles."""
    return () if dispatcher._can_compile else tuple(dispatcher.nopython_signatures)


def _ingredients(value: Any, callees: list[Any]) -> Iterator[object]:
    """What Numba compiles in when a function uses `value`. Functions are added to `callees`."""
    if isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, _CONSTANTS + _PLAIN_TYPES):
        yield value
    elif isinstance(value, tuple | frozenset | types.BaseTuple):
        yield from _ingredients(getattr(value, "instance_class", None), callees)
        yield type(value), len(value), getattr(value, "_fields", None)
        for item in sorted(value, key=repr) if isinstance(value, frozenset) else value:
            yield from _ingredients(item, callees)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
        yield value.co_freevars, value.co_argcount, value.co_flags
        yield from _ingredients(value.co_consts, callees)
    elif is_jitted(value):
        yield _dispatcher_options(value)
        callees.append(value.py_func)
    elif isinstance(value, FunctionType) and hasattr(value, "jit_options"):
        yield repr(value.jit_options)
        callees.append(value)
    elif hasattr(type(value), "as_helper"):  # A `Rule`.
        yield from _ingredients(value.as_helper, callees)
    elif _is_our_intrinsic(value):
        yield from _ingredients(value._defn.__code__, callees)
    elif isinstance(value, type) and issubclass(value, tuple | Exception):
        yield value, getattr(value, "_fields", None)
        yield from _ingredients(tuple(getattr(value, "_field_defaults", {}).items()), callees)
    else:
        name = getattr(value, "__name__", "")
        homes = [home.__name__ for home in _LIBRARIES if vars(home).get(name) is value]
        yield (homes, name) if homes else _UNTRACEABLE


def _is_our_intrinsic(value: Any) -> bool:
    return hasattr(value, "_defn") and value._defn.__module__.startswith(__package__)


def _dispatcher_options(dispatcher: Any) -> object:
    """How a function that is decorated with `numba.njit` is compiled."""
    options = dispatcher.targetoptions
    is_compiled_unseen = dispatcher.overloads and dispatcher.py_func not in _first_seen
    # One that is pasted into its callers is read afresh for each of them.
    if is_compiled_unseen and options.get("inline") != "always":
        _unreliable.add(dispatcher.py_func)
    if type(dispatcher._cache) is FunctionCache:  # Numba's own cache can be stale.
        return _UNTRACEABLE
    return sorted(options.items()), dispatcher.locals, declared_signatures(dispatcher)


def _used_by(function: FunctionType) -> Iterator[object]:
    """A function's own code, and each value that it reads from outside."""
    yield function.__module__, function.__qualname__, function.__code__, function.__defaults__
    yield getattr(function, "site", None)  # What its checks say, if it has any.
    scope = scope_of(function)
    for name, *attributes in outer_names(function.__code__):
        value = scope.get(name, name)
        for attribute in attributes:
            if isinstance(value, ModuleType | enum.EnumType):
                value = getattr(value, attribute, None)
        yield value


def _describe(function: FunctionType) -> tuple[str, list[Any]]:
    """A description of one function, and the functions that it calls.

    Once a constant has changed in this process, compiled code may hold either value, even after
    the first value is restored. The function then stays unreliable.
    """
    callees: list[Any] = []
    description = repr([*_ingredients(tuple(_used_by(function)), callees)])
    if _first_seen.setdefault(function, (description, callees)) != (description, callees):
        _unreliable.add(function)
    return description, callees


def record_compilation(function: FunctionType) -> None:
    """Note the values with which a function is about to be compiled, whoever asked for that."""
    _describe(function)


def _fingerprint(kernel: Any, signature: Any) -> str:
    """A description of a kernel, its arguments' types, and all that it calls, however deep."""
    functions: list[Any] = []
    parts: list[object] = [*_ingredients((kernel, *signature), functions)]
    for function in functions:  # The list grows as callees are found.
        description, callees = _describe(function)
        if function in _unreliable:
            parts.append(_UNTRACEABLE)
        functions.extend(callee for callee in dict.fromkeys(callees) if callee not in functions)
        parts.append((description, [functions.index(callee) for callee in callees]))
    return repr(parts)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """The cache of one kernel. Numba's own sees edits to the kernel's file only.

    Each compilation has a file to itself. In a shared index, an entry for a renamed class cannot
    be read, and two processes that compile at once can swap their entries.
    """

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel for these types of arguments, or None if it must be compiled."""
        path = self._path(signature, context.codegen())
        context.refresh()
        if path is None:
            return None
        try:
            stored = pickle.loads(zlib.decompress(path.read_bytes()))
            return self._impl.rebuild(context, stored)
        except (OSError, zlib.error, ImportError):  # Missing or damaged: it is written afresh.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store a kernel that has just been compiled, if it can be stored."""
        path = self._path(signature, compiled.codegen)
        if path and self._impl.check_cachable(compiled):
            with contextlib.suppress(OSError, pickle.PickleError):
                stored = cloudpickle.dumps(self._impl.reduce(compiled))
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, zlib.compress(stored, 1))  # For the sake of its checksum.

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        fingerprint = _fingerprint(self._dispatcher, signature)
        if _UNTRACEABLE in fingerprint:
            return None
        built_with = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        description = repr((fingerprint, codegen.magic_tuple(), built_with))
        key = hashlib.sha256(description.encode()).hexdigest()
        name = self._py_func.__name__.strip("<>")  # Windows refuses a file named <lambda>.
        return Path(numba.config.CACHE_DIR or self.cache_path, f"{name}.{key[:24]}.kernel")
