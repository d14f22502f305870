"""Which variables of modules and classes a policy's code names.

This decides what its copies take with them. What it misses stays shared, as in a plain loop, and
`audit` finds out whether that matters.
"""

import dis
import inspect
import sys
from collections.abc import Iterable
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

Variables = dict[tuple[int, str], tuple[Any, str]]
"""Owners and names, under the owner's id and the name."""

_UNCHANGING = (type, ModuleType, FunctionType, int, float, str, bytes, tuple, type(None))


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def homes_of(source: Any) -> set[ModuleType]:
    """The modules of a function, and of the functions that a callable itself names or holds."""
    if isinstance(source, partial):
        return set().union(*map(homes_of, [source.func, *source.args, *source.keywords.values()]))
    parts = [source, *getattr(getattr(source, "__self__", source), "__dict__", {}).values()]
    if isinstance(source, FunctionType):
        parts += inspect.getclosurevars(source).nonlocals.values()
        parts += map(source.__globals__.get, _names(source.__code__))
    functions = (each for each in parts if isinstance(each, FunctionType))
    return {sys.modules[each.__module__] for each in functions if each.__module__ in sys.modules}


def variables_of(things: Iterable[type | FunctionType]) -> Variables:
    """Those of these classes, those that these functions name, and so on through all they call."""
    found, waiting = Variables(), list(dict.fromkeys(things))
    seen = set(waiting)
    places: list[tuple[Any, str]]
    for thing in waiting:
        if isinstance(thing, type):
            places = [(kind, name) for kind in thing.__mro__ for name in vars(kind)]
        else:
            names = _names(thing.__code__)
            owners = [sys.modules.get(thing.__module__), *map(thing.__globals__.get, names)]
            owners = [each for each in owners if hasattr(each, "__dict__")]
            places = [(owner, name) for owner in owners for name in names if name in vars(owner)]
        for owner, name in places:
            found[id(owner), name], value = (owner, name), vars(owner)[name]
            value = value.__func__ if type(value) in (staticmethod, classmethod) else value
            if type(value) is FunctionType and value not in seen:
                seen.add(value)
                waiting.append(value)
    return found


def tied_to(
    methods: Variables, functions: list[FunctionType], harmless: tuple[type, ...]
) -> set[int]:
    """The ids of the functions whose module has a changing variable that methods use too.

    No class is copied, so a copy of such a function would write what the methods never read.
    """
    values = [vars(owner)[name] for owner, name in methods.values()]
    users = [each for each in (*functions, *values) if type(each) is FunctionType]

    def changes(variables: dict[str, Any], name: str) -> bool:
        code = (each for each in users if each.__globals__ is variables)
        steps = ((step.opname, step.argval) for each in code for step in dis.get_instructions(each))
        is_mutable = not isinstance(variables.get(name), _UNCHANGING + harmless)
        return is_mutable or ("STORE_GLOBAL", name) in steps

    homes = {
        each.__module__
        for each in functions
        for name in _names(each.__code__)
        if (id(sys.modules.get(each.__module__)), name) in methods
        and changes(each.__globals__, name)
    }
    return {id(each) for each in functions if each.__module__ in homes and not each.__closure__}
