"""How every kernel is compiled, cached and called."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    text = b"".join(source.read_bytes() for source in sources)
    return f"{hashlib.sha256(text).hexdigest()} boundscheck={numba.config.BOUNDSCHECK}"


_SOURCE_DIGEST = _source_digest()


class _CoreCache(FunctionCache):  # type: ignore[misc]
    """Expires when any file of `core` changes. Numba's own cache misses edits to callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, _SOURCE_DIGEST
        )


def _compile(function: Function, **options: Any) -> Function:
    # Without Numba's runtime there is no reference counting, which costs more than a step.
    dispatcher = numba.njit(
        function, _nrt=False, no_cfunc_wrapper=True, error_model="numpy", **options
    )
    if not numba.config.DISABLE_JIT:
        with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
            dispatcher._cache = _CoreCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that Python or another kernel calls. It may not allocate arrays.

    Kernels are serial and release the GIL: Numba's own thread pool kills forked children.
    """
    return _compile(function, nogil=True)


def inline(function: Function) -> Function:
    """Compile a small helper that is merged into the kernels that call it."""
    return _compile(function, forceinline=True)


def vectorised(function: Function) -> Function:
    """Compile a helper whose sums may be reordered, so that they use vector instructions."""
    return _compile(function, fastmath={"reassoc", "nsz"})


def bind(function: Function, *example: Any) -> Function:
    """Return `function` for arguments typed like `example`, without Numba's type lookup.

    The lookup costs more than a single world's step. The caller must pass those exact types.
    """
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(numba.typeof(argument) for argument in example)
    return cast(Function, cast(Any, function).compile(signature))
