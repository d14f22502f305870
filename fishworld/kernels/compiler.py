"""How every kernel is compiled, cached and called. All use of Numba's private API is here."""

import contextlib
import functools
import hashlib
import importlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import is_jitted, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, which costs more than a step.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_LIBRARIES = ("builtins", "cmath", "math", "numba", "numpy", "operator", "_operator")
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), type(...), slice, np.generic)


class _UntraceableError(Exception):
    """A kernel uses something whose changes would go unnoticed, so it is not cached."""


def _ingredients(value: Any, seen: set[int], names: tuple[str, ...] = ()) -> Iterator[object]:
    """Everything that Numba compiles in when a kernel uses `value`, or its attributes `names`."""
    if isinstance(value, _CONSTANTS):
        yield value
    elif isinstance(value, np.ndarray):
        yield from (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
    elif isinstance(value, tuple | frozenset):
        yield len(value), getattr(value, "_fields", None)
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _ingredients(item, seen, names)
    elif isinstance(value, np.dtype | np.ufunc | numba.types.Type):
        yield str(value), getattr(value, "instance_class", None), getattr(value, "fields", None)
        yield from _ingredients(tuple(getattr(value, "types", ())), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount
        yield from _ingredients(value.co_consts, seen)
    elif is_jitted(value):
        yield sorted(value.targetoptions.items(), key=str), value.locals
        yield from _function_ingredients(value.py_func, seen)
    elif isinstance(value, FunctionType) and hasattr(value, "jit_options"):
        yield value.jit_options
        yield from _function_ingredients(value, seen)
    elif _home(value) in _LIBRARIES:
        yield _home(value), getattr(value, "__name__", None)
    elif isinstance(value, ModuleType):
        for name in names:
            if name in vars(value):
                yield from _ingredients(vars(value)[name], seen, tuple(sorted(set(names) - {name})))
    elif isinstance(value, type) and issubclass(value, tuple | Exception):
        yield value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    else:
        raise _UntraceableError


def _home(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return (name or "").partition(".")[0]


def _function_ingredients(function: Any, seen: set[int]) -> Iterator[object]:
    yield function.__module__, function.__qualname__
    if id(function) in seen:
        return
    seen.add(id(function))
    names = _names_in(function.__code__)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _ingredients((function.__code__, function.__defaults__, *used), seen, names)


def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(sorted(set(code.co_names).union(*inner)))


def _digest(*values: Any) -> str:
    parts = _ingredients(values, set())
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:24]


class _Cache(FunctionCache):  # type: ignore[misc]
    """Expires when anything that a kernel uses changes. Numba's own sees one file's edits only."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher, self._first_digest = dispatcher, ""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        code = _digest(self._dispatcher)
        self._first_digest = self._first_digest or code
        if code != self._first_digest:  # A constant was changed after callees had compiled it in.
            raise _UntraceableError
        built_with = numba.__version__, np.__version__, str(numba.config.BOUNDSCHECK)
        key = _digest(code, tuple(signature), str(codegen.magic_tuple()), built_with)
        # One file for each key. In a shared one, an entry for a renamed class cannot be read,
        # and two processes that compile at once can swap their entries.
        folder = numba.config.CACHE_DIR or self.cache_path
        self._cache_file = IndexDataCacheFile(folder, f"{self._py_func.__name__}.{key}", key)
        return key

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        return contextlib.suppress(OSError, _UntraceableError)  # Compiling always works.


def kernel(function: Function) -> Function:
    """Compile and cache a function that Python calls. No compiled code may allocate arrays.

    Kernels are serial and release the GIL: Numba's own thread pool kills forked children.
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        dispatcher._cache = _Cache(dispatcher)
    return cast(Function, dispatcher)


def _interpreted(function: Function) -> Function:
    """Under `NUMBA_DISABLE_JIT=1`, records still need their fields as attributes."""

    def as_records(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.names:
            return value.view(np.recarray)
        return value._make(map(as_records, value)) if hasattr(value, "_make") else value

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*map(as_records, arguments))

    return cast(Function, call)


def helper(function: Function, **options: Any) -> Function:
    """Let compiled code call a function. Called from Python, it runs as plain Python."""
    cast(Any, function).jit_options = repr(
        (_OPTIONS, {k: sorted(v) if isinstance(v, set) else v for k, v in options.items()})
    )
    return cast(Function, register_jitable(**_OPTIONS, **options)(function))


def inline(function: Function) -> Function:
    """A helper that is merged into its callers: for small ones, and those in inner loops."""
    return helper(function, forceinline=True)


def vectorised(function: Function) -> Function:
    """A helper whose sums may be reordered, so that they use vector instructions."""
    return helper(function, fastmath={"reassoc", "nsz"})


@inline
def as_int(value: Any) -> int:
    """Widen a small or unsigned integer: each other type would compile its callees again."""
    return np.int64(value)  # type: ignore[return-value]


def bind(function: Function, *example: Any) -> Function:
    """Return `function` for arguments typed like `example`, without Numba's type lookup.

    The lookup costs more than a single world's step. The caller must pass those exact types.
    """
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(numba.typeof(argument) for argument in example)
    return cast(Function, cast(Any, function).compile(signature))


class Bound(Generic[Function]):
    """`call` is a kernel that `bind`s itself at its first call, and again in a copy or pickle."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.call = cast(Function, self._bind_and_call)

    def _bind_and_call(self, *arguments: Any) -> Any:
        self.call = bind(self._function, *arguments)
        return self.call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        function = cast(Any, self._function)
        return _bound_by_name, (function.__module__, function.__name__)


def _bound_by_name(module: str, name: str) -> Bound[Any]:
    return Bound(getattr(importlib.import_module(module), name))
