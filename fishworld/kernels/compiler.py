"""How every kernel is compiled, cached and called."""

import contextlib
import hashlib
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    text = b"".join(source.read_bytes() for source in sources)
    return f"{hashlib.sha256(text).hexdigest()} boundscheck={numba.config.BOUNDSCHECK}"


_SOURCE_DIGEST = _source_digest()


class _CoreCache(FunctionCache):  # type: ignore[misc]
    """Expires when any file of `core` changes. Numba's own cache misses edits to callees."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # One file for each source and signature. In a shared one, an entry for a renamed class
        # cannot be read, and two processes that compile at once can swap their entries.
        variant = f"{_SOURCE_DIGEST} {signature} {codegen.magic_tuple()}"
        name = f"{self._impl.filename_base}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, _SOURCE_DIGEST)
        return super()._index_key(signature, codegen)


# Without Numba's runtime there is no reference counting, which costs more than a step.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile and cache a function that Python calls. No compiled code may allocate arrays.

    Kernels are serial and release the GIL: Numba's own thread pool kills forked children.
    """
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    if not numba.config.DISABLE_JIT:
        with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
            dispatcher._cache = _CoreCache(function)
    return cast(Function, dispatcher)


def helper(function: Function, **options: Any) -> Function:
    """Let compiled code call a function. Called from Python, it runs as plain Python."""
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
