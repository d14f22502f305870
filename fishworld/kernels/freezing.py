"""Copies of a user's functions that keep the code and values of one moment.

A Python function looks up its helpers and constants each time it runs, and Numba looks them up
once, when it compiles. A function could therefore do one thing here and another in a worker, which
imports its module again. A frozen copy has its own helpers and constants, and is pickled with them.
"""

import builtins
import contextlib
import functools
import pickle
import uuid
from abc import ABC, abstractmethod
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numba.extending import is_jitted

from fishworld.errors import RuleError
from fishworld.inspecting import is_editable, is_ours, outer_names, package_of, scope_of, where
from fishworld.kernels.cache import declared_signatures


class Decoration(NamedTuple):
    """How a function was marked for compiling. A frozen copy keeps this as its `decoration`."""

    options: dict[str, Any]
    is_dispatcher: bool = False
    """Whether it was decorated with `numba.njit`, and not as a helper."""
    signatures: tuple[Any, ...] = ()


def decoration_of(function: Any) -> Decoration:
    """A plain function is compiled like one that is marked `inline`."""
    if is_jitted(function):
        options = function.targetoptions | {"locals": function.locals}
        return Decoration(options, True, declared_signatures(function))
    if hasattr(function, "jit_options"):
        return Decoration(function.jit_options.options)
    return getattr(function, "decoration", Decoration({"forceinline": True}))


class UndefinedNameError(RuleError):
    """A function reads a variable that has no value yet."""


class Copier(ABC):
    """Copies a function, with the functions and data that it reads from outside itself.

    A subclass says which functions and modules are copied, and what becomes of each copy.
    """

    def __init__(self) -> None:
        self._copies: dict[Any, Any] = {}

    @abstractmethod
    def takes_function(self, function: Any) -> bool:
        """Whether to copy this function. Otherwise its callers' copies call the original."""

    @abstractmethod
    def takes_module(self, name: str) -> bool:
        """Whether to copy the attributes that are read from the module of this name."""

    @abstractmethod
    def decorate(self, copy: FunctionType, decoration: Decoration) -> Any:
        """What takes the place of the original function, given a plain copy of it."""

    def copy_function(self, function: Any) -> Any:
        """A copy with global and enclosed variables of its own."""
        if function in self._copies:
            return self._copies[function]
        original = function.py_func if is_jitted(function) else function
        code = original.__code__
        variables: dict[str, Any] = {"__name__": original.__module__}
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, variables, original.__name__, closure=tuple(cells.values()))
        copy.__defaults__ = self._copy_value(original.__defaults__)
        copy.__kwdefaults__ = self._copy_value(original.__kwdefaults__)
        # It is recorded before its variables are copied, since they may lead back to it.
        self._copies[function] = self.decorate(copy, decoration_of(function))

        scope = scope_of(original)
        for name, paths in _by_first_name(outer_names(code)).items():
            if name in scope and name in cells:
                cells[name].cell_contents = self._copy_reached(scope[name], paths)
            elif name in scope:
                variables[name] = self._copy_reached(scope[name], paths)
            elif name in cells or not hasattr(builtins, name):
                raise UndefinedNameError(f"{where(code)} uses {name}, which is not defined")
        return self._copies[function]

    def _copy_reached(self, value: Any, paths: list[list[str]]) -> Any:
        """A copy of a value. Of a module, it has only the attributes that these paths reach."""
        if not isinstance(value, ModuleType):
            return self._copy_value(value)
        is_used_whole = [] in paths
        if is_used_whole or not self.takes_module(value.__name__):
            return value
        # Under the module's own name, the copy would be pickled as a reference to the module.
        copy = ModuleType(f"<copy of {value.__name__}>")
        for name, further_paths in _by_first_name(paths).items():
            if hasattr(value, name):
                setattr(copy, name, self._copy_reached(getattr(value, name), further_paths))
        return copy

    def _copy_value(self, value: Any) -> Any:
        """A copy of a function, array or container. Anything else is shared with the original."""
        if isinstance(value, FunctionType) or is_jitted(value):
            return self.copy_function(value) if self.takes_function(value) else value
        if isinstance(value, np.ndarray):
            return value.copy(order="K")
        if type(value) in (tuple, list):
            return type(value)(map(self._copy_value, value))
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(self._copy_value, value))
        if type(value) is dict:
            return {key: self._copy_value(item) for key, item in value.items()}
        return value


def _by_first_name(paths: list[list[str]]) -> dict[str, list[list[str]]]:
    """For each name with which some paths begin, the rest of those paths."""
    groups: dict[str, list[list[str]]] = {}
    for name, *rest in paths:
        groups.setdefault(name, []).append(rest)
    return groups


class _Freezer(Copier):
    """Copies what a user may edit. The code of Fishworld and of libraries is left as it is."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__()
        self._own_packages = {package_of(function.__module__)}

    def takes_function(self, function: Any) -> bool:
        if is_ours(function.__module__):
            return False
        is_marked = is_jitted(function) or hasattr(function, "jit_options")
        return is_marked or self.takes_module(function.__module__)

    def takes_module(self, name: str) -> bool:
        return is_editable(name, self._own_packages)

    def decorate(self, copy: Any, decoration: Decoration) -> Any:
        copy.decoration = decoration
        return copy


class Frozen:
    """A function as it was when this was made. Any pickler can send it to another process.

    If the function uses a name that is defined further down its file, it is frozen at its first
    use instead. A pickled copy equals its original, and so shares the original's kernels.
    """

    def __init__(self, function: FunctionType) -> None:
        self.__name__ = function.__name__
        self._identity = uuid.uuid4()
        self._source: FunctionType | bytes = function
        """The user's function, or the pickled copy once there is one."""
        with contextlib.suppress(UndefinedNameError):
            self.__wrapped__ = _Freezer(function).copy_function(function)

    @functools.cached_property
    def __wrapped__(self) -> Any:
        """The frozen copy, as a plain function."""
        if isinstance(self._source, bytes):
            return pickle.loads(self._source)
        return _Freezer(self._source).copy_function(self._source)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<frozen function {self.__name__}>"

    def __deepcopy__(self, memo: object) -> "Frozen":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Only cloudpickle can send a function by value, so its bytes go in the state."""
        if not isinstance(self._source, bytes):
            self._source = cloudpickle.dumps(self.__wrapped__)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }


def frozen(value: Any) -> Any:
    """A `Frozen` in place of a user's function. Any other value is returned as it is."""
    is_users = isinstance(value, FunctionType) and not is_ours(value.__module__)
    return Frozen(value) if is_users else value
