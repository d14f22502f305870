"""Compiled kernels on disk, which expire when anything that they use changes."""

import builtins
import cmath
import contextlib
import dis
import enum
import functools
import hashlib
import itertools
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

_LIBRARIES = (builtins, cmath, math, numba, np, operator)
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), type(...), slice, np.dtype)
_PLAIN_TYPES = (types.Array, types.Boolean, types.NoneType, types.Number, types.Record)
_UNTRACEABLE = "<untraceable>"
"""Stands for something whose changes would go unnoticed. A kernel that uses it is not cached."""

_first_seen: dict[Any, tuple[str, list[Any]]] = {}

# Numba counts its symbols, alike in each process and each fork. Two cached closures of one function
# could get the same symbol, and a process that loads both would run one in place of the other.
FunctionIdentity._unique_ids = iter(lambda: secrets.randbits(48), None)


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
    elif is_jitted(value) and type(value._cache) is not FunctionCache:  # That one can be stale.
        yield sorted(value.targetoptions.items()), value.locals
        callees.append(value.py_func)
    elif isinstance(value, FunctionType) and hasattr(value, "jit_options"):
        yield repr(value.jit_options)
        callees.append(value)
    elif hasattr(value, "_defn") and value._defn.__module__.startswith(
        __package__
    ):  # Our intrinsics.
        yield from _ingredients(value._defn.__code__, callees)
    elif isinstance(value, type) and issubclass(value, tuple | Exception):
        yield value, getattr(value, "_fields", None)
        yield from _ingredients(tuple(getattr(value, "_field_defaults", {}).items()), callees)
    else:
        name = getattr(value, "__name__", "")
        homes = [home.__name__ for home in _LIBRARIES if vars(home).get(name) is value]
        yield (homes, name) if homes else _UNTRACEABLE


@functools.cache
def _paths(code: CodeType) -> list[list[str]]:
    """Each outer name that the code reads, followed by the attributes that it takes of it."""
    paths: list[list[str]] = []
    path: list[str] = []
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            paths.append(path := [step.argval])
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            path = []
    inner = (_paths(each) for each in code.co_consts if isinstance(each, CodeType))
    return [*paths, *itertools.chain(*inner)]


def _used_by(function: FunctionType) -> Iterator[object]:
    code, cells = function.__code__, (cell.cell_contents for cell in function.__closure__ or ())
    yield function.__module__, function.__qualname__, code, function.__defaults__
    scope = function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
    for name, *attributes in _paths(code):
        value = scope.get(name, name)
        for attribute in attributes:
            if isinstance(value, ModuleType | enum.EnumType):
                value = getattr(value, attribute, None)
        yield value


def _fingerprint(kernel: Any, signature: Any) -> str:
    """A description of a kernel, its arguments' types, and all that it calls, however deep."""
    functions: list[Any] = []
    parts: list[object] = [*_ingredients((kernel, *signature), functions)]
    for function in functions:
        callees: list[Any] = []
        own = repr([*_ingredients(tuple(_used_by(function)), callees)])
        # If a constant has changed in this process, compiled callees may hold either value.
        if _first_seen.setdefault(function, (own, callees)) != (own, callees):
            parts.append(_UNTRACEABLE)
        functions.extend(callee for callee in dict.fromkeys(callees) if callee not in functions)
        parts.append((own, [functions.index(callee) for callee in callees]))
    return repr(parts)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache sees one file's edits only, and would run old code after any other's.

    Each compilation has a file to itself. In a shared index, an entry for a renamed class cannot
    be read, and two processes that compile at once can swap their entries.
    """

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        try:
            stored = path and pickle.loads(zlib.decompress(path.read_bytes()))
            return stored and self._impl.rebuild(context, stored)
        except (OSError, zlib.error, ImportError):  # Missing or damaged: it is written afresh.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.codegen)
        if path and self._impl.check_cachable(compiled):
            with contextlib.suppress(OSError, pickle.PickleError):
                stored = cloudpickle.dumps(self._impl.reduce(compiled))
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, zlib.compress(stored, 1))  # For the sake of its checksum.

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        code = _fingerprint(self._dispatcher, signature)
        if _UNTRACEABLE in code:
            return None
        built_with = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        key = hashlib.sha256(repr((code, codegen.magic_tuple(), built_with)).encode()).hexdigest()
        name = self._py_func.__name__.strip("<>")  # Windows refuses a file named <lambda>.
        return Path(numba.config.CACHE_DIR or self.cache_path, f"{name}.{key[:24]}.kernel")
