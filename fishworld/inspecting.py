"""Finding out what a function uses from outside itself, and whose code that is."""

import contextlib
import dis
import functools
import site
import sys
from collections.abc import Collection
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

_ALWAYS_LIBRARIES = frozenset(("fishworld", "numba", "numpy", *sys.stdlib_module_names))


@functools.cache
def outer_names(code: CodeType) -> list[list[str]]:
    """Each global or enclosed name that the code reads, followed by the attributes taken of it.

    For example, `worlds.search.reset(world)` gives `["worlds", "search", "reset"]`.
    """
    paths: list[list[str]] = []
    path: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            path = [instruction.argval]
            paths.append(path)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            path = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            paths += outer_names(constant)
    # A variable that the code shares with its own inner functions does not come from outside.
    return [path for path in paths if path[0] not in code.co_cellvars]


def scope_of(function: FunctionType) -> dict[str, Any]:
    """The global and enclosed variables that a function can read, as they are now."""
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        scope.pop(name, None)
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            scope[name] = cell.cell_contents
    return scope


def module_of(function: FunctionType) -> str:
    """The name of the module that holds a function's code. `functools.wraps` does not hide it."""
    return str(function.__globals__.get("__name__", function.__module__))


def package_of(module: str | None) -> str:
    """The outermost package of the module of this name. A function may have no module."""
    return (module or "").partition(".")[0]


def is_ours(module: str | None) -> bool:
    """Whether the module of this name is part of Fishworld."""
    return package_of(module) == "fishworld"


def is_library(module: str | None) -> bool:
    """Whether the module of this name belongs to Fishworld, Python or an installed package."""
    if package_of(module) in _ALWAYS_LIBRARIES:
        return True
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if file is None or module == "__main__":
        return False
    folders = *site.getsitepackages(), site.getusersitepackages()
    return any(Path(file).is_relative_to(folder) for folder in folders)


def is_editable(module: str | None, own_packages: Collection[str]) -> bool:
    """Whether a module is the user's. Their own packages count even if they are installed."""
    package = package_of(module)
    is_own = package in own_packages and package not in _ALWAYS_LIBRARIES
    return is_own or not is_library(module)


def where(code: CodeType, line: int | None = None) -> str:
    """A function's name, file and line, for an error. The line is its first unless one is given."""
    return f"{code.co_name} ({code.co_filename}, line {line or code.co_firstlineno})"
