"""Under `NUMBA_DISABLE_JIT=1` kernels run as Python, and this gives them Numba's arithmetic."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def never_interpreted(function: Function) -> Function:
    """For a pure function that would take hours under NUMBA_DISABLE_JIT=1: run it elsewhere."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        import loky

        with loky.ProcessPoolExecutor(1, env={"NUMBA_DISABLE_JIT": "0"}) as pool:
            return pool.submit(_call, function.__module__, function.__name__, *arguments).result()

    return cast(Function, call) if numba.config.DISABLE_JIT else function


def _call(module: str, name: str, *arguments: Any) -> Any:
    return getattr(importlib.import_module(module), name)(*arguments)


def interpreted(function: Function) -> Function:
    """A kernel as plain Python, which is given its arguments as compiled code would see them."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return typed(*map(with_attributes, arguments))

    typed = with_typed_numbers(function)
    return cast(Function, call)


def with_typed_numbers(function: Function) -> Function:
    """Make a function's float constants and integer arguments NumPy's 64-bit numbers.

    Python's own numbers would keep `0.0 + float32` single, and make `np.uint32(-1)` an error.
    """
    code = function.__code__
    constants = (np.float64(each) if type(each) is float else each for each in code.co_consts)
    function.__code__ = code.replace(co_consts=tuple(constants))

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        typed = (np.int64(each) if type(each) is int else each for each in arguments)
        return function(*typed, **keywords)

    return cast(Function, call)


def with_attributes(value: Any) -> Any:
    """A value as compiled code sees it: small integers widen, and fields are attributes."""
    if isinstance(value, np.integer) and value.itemsize < 8:
        return int(value)
    if isinstance(value, np.void):
        return _Record(value)
    if type(value) is np.ndarray:
        return value.view(_Array)
    return value._make(map(with_attributes, value)) if hasattr(value, "_make") else value


class _Array(np.ndarray[Any, Any]):
    """An array whose elements are given `with_attributes`."""

    def __getitem__(self, index: Any) -> Any:
        return with_attributes(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value._record if isinstance(value, _Record) else value)


class _Record:
    """One element of a structured array, whose fields are read and written as attributes."""

    def __init__(self, fields: np.void) -> None:
        vars(self)["_record"] = fields

    def __getattr__(self, name: str) -> Any:
        if name not in self._record.dtype.names:
            raise AttributeError(name)
        return with_attributes(self._record[name])

    def __setattr__(self, name: str, value: Any) -> None:
        self._record[name] = value

    def __repr__(self) -> str:
        return repr(self._record)

    __getitem__, __setitem__ = __getattr__, __setattr__
