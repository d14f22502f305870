"""Compiling each of a user's rules and scripts by itself, to explain what is wrong with it.

Inside the driver's kernels, the same mistakes would give pages of Numba's types.
"""

import dataclasses
import dis
import functools
import inspect
import re
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numba
from numba import types

from fishworld.baselines.allocation import new_memories
from fishworld.baselines.decide import Script, with_called
from fishworld.baselines.fish import table_of
from fishworld.baselines.memory import memory_of
from fishworld.envs.fish.state import State
from fishworld.errors import RuleError
from fishworld.grid.rules import Rules
from fishworld.grid.settings import WorldSettings
from fishworld.grid.world import World
from fishworld.inspecting import is_ours, module_of, where
from fishworld.kernels.compiler import kernel, type_of
from fishworld.kernels.rule import Rule


class _Result(NamedTuple):
    """What a function must return."""

    meaning: str
    allowed: tuple[type, ...]
    """Classes of Numba's types."""


_IN_PLACE = "nothing, and change the world or the view in place"
_NOTHING = _Result(_IN_PLACE, (types.NoneType,))
_TRUTH = _Result("True or False", (types.Boolean, types.Integer))
_NUMBER = _Result("a number", (types.Boolean, types.Integer, types.Float))
_MOVE = _Result("the move that the fish makes", (types.Integer,))
_CHOICE = _Result("a move, or worlds.choice(move, word, voice)", (types.Integer,))
_CONTRACT = {
    "reset": (("world",), _NOTHING),
    "steer": (("world", "fish", "move"), _MOVE),
    "step": (("world",), _NOTHING),
    "is_done": (("world", "fish"), _TRUTH),
    "reward": (("world", "fish"), _NUMBER),
    "share": (("world", "own", "mean"), _NUMBER),
    "notice": (("world", "fish", "other", "view"), _TRUTH),
    "observe": (("world", "fish", "view"), _Result(_IN_PLACE, (types.NoneType, types.Boolean))),
}
"""Each rule's arguments and result."""
_ADVICE = (
    "Rules may use numbers, tuples, loops, `math`, NumPy's functions of single numbers, your own "
    "functions and those of fishworld.worlds. In place of a list, a dictionary or a new array, "
    "declare a field. NUMBA_DISABLE_JIT=1 runs them as plain Python."
)


def as_rule(name: str, function: Any, checked: bool) -> Any:
    """What the driver calls as the rule `name`, given the function that was passed for it."""
    arguments, _ = _CONTRACT[name]
    _check_arguments(name, function, arguments)
    return _callable_by_kernels(function, f"the rule {name}", checked)


def as_script(name: str, script: Script, checked: bool) -> Script:
    """A script whose `move` the driver can call, as it can those of the fish that it calls."""
    _check_arguments(name, script.move, script.arguments)
    move = _callable_by_kernels(script.move, f"the script {name}", checked)
    calls = [as_script(f"called_by_{name}", called, checked) for called in script.calls]
    return dataclasses.replace(script, move=move, calls=calls)


def _callable_by_kernels(function: Any, role: str, checked: bool) -> Any:
    """Our own helpers and the rules of other variants are that already."""
    is_helper = hasattr(function, "jit_options") or numba.config.DISABLE_JIT
    if isinstance(function, Rule) or (is_helper and is_ours(function.__module__)):
        return function
    return Rule(function, role, checked)


def _check_arguments(name: str, function: Any, arguments: tuple[str, ...]) -> None:
    wanted = f"def {name}({', '.join(arguments)})"
    if not isinstance(function, FunctionType | Rule):
        raise RuleError(f"{name} must be a plain function, as in `{wanted}`, not {function!r}")
    if len(inspect.signature(function).parameters) != len(arguments):
        code = inspect.unwrap(function).__code__
        raise RuleError(f"{where(code)} takes the wrong arguments: write `{wanted}`")


def check_rules(settings: WorldSettings, state: State) -> None:
    """Raise a `RuleError` if a user's rule or script cannot be compiled for this state."""
    if numba.config.DISABLE_JIT:
        return
    rules: Rules = settings.game.rules
    for name, rule in rules.functions._asdict().items():
        if isinstance(rule, Rule):
            arguments, result = _CONTRACT[name]
            _check(rule, _rule_signature(arguments, state), result)
    for script in with_called(table_of(settings)):
        if isinstance(script.move, Rule):
            _check(script.move, _script_signature(script, settings, state), _CHOICE)


def _rule_signature(arguments: tuple[str, ...], state: State) -> tuple[Any, ...]:
    """The Numba types of the arguments with these names."""
    fish = type_of(state.fish).dtype
    kinds = {
        "world": _world_type(state),
        "fish": fish,
        "other": fish,
        "view": type_of(state.sensed),
        "move": types.int64,
        "own": types.float64,
        "mean": types.float64,
    }
    return tuple(kinds[name] for name in arguments)


def _world_type(state: State) -> Any:
    """The Numba type of what `world_of` gives."""
    constants = type_of(state.constants).dtype
    fields = {
        "torus": type_of(state.torus),
        "settings": constants.typeof("settings"),
        "layout": constants.typeof("layout"),
        "state": type_of(state.worlds).dtype,
        "school": type_of(state.fish).copy(ndim=1),
        "foods": type_of(state.foods).copy(ndim=1),
        "landmarks": type_of(state.landmarks).copy(ndim=1),
        "cells": type_of(state.cells).copy(ndim=2),
        "usual_search": types.boolean,
    }
    return types.NamedTuple([fields[name] for name in World._fields], World)


def _script_signature(script: Script, settings: WorldSettings, state: State) -> tuple[Any, ...]:
    """The Numba types of a script's arguments."""
    # Only types are wanted, so its settings are not checked and its tables are not computed.
    bare = dataclasses.replace(script, check=None, tables=None, parameters=None, calls=())
    memories, beliefs = new_memories(settings, [bare], 1, (*table_of(settings), bare))
    memory = inspect.unwrap(memory_of)(memories, 0)
    signature = type_of(memory), type_of(beliefs), types.int64, type_of(state.sensed)
    suggestions = (types.int64,) * len(script.calls)
    return (*signature, *suggestions) if script.observes else signature[:1]


@functools.cache
def _check(rule: Rule, signature: tuple[Any, ...], result: _Result) -> None:
    """Compile one function, and check the type of what it returns."""
    code = rule.__wrapped__.__code__
    alone: Any = kernel(rule.as_helper)
    rule.failures.clear()
    try:
        alone.compile(signature)
    except Exception as error:  # Numba's errors share no other base.
        culprit, cause = _first_failure(rule) or (code, error)
        line, message = _line_and_message(cause, culprit)
        reason = _reason(message, code.co_varnames[0], signature[0])
        caller = "" if culprit is code else f", which {where(code)} calls,"
        raise RuleError(f"{where(culprit, line)}{caller} cannot be compiled: {reason}") from None
    returned = alone.nopython_signatures[0].return_type
    if not isinstance(returned, result.allowed):
        raise RuleError(f"{where(code)} must always return {result.meaning}, not {returned}")


def _first_failure(rule: Rule) -> tuple[CodeType, Exception] | None:
    """The innermost of the user's helpers that could not be compiled, if any, and its error."""
    for function, error in rule.failures:
        if not is_ours(module_of(function)):
            return function.__code__, error
    return None


def _line_and_message(error: Exception, code: CodeType) -> tuple[int | None, str]:
    """Where compiling failed, if that is known, and what Numba said."""
    if not isinstance(error, KeyError):
        location = getattr(error, "loc", None)
        return getattr(location, "line", None), str(error)
    # Of a missing field, older versions of Numba give only the name.
    uses = (each for each in dis.get_instructions(code) if each.argval in error.args)
    line = next((use.positions.lineno for use in uses if use.positions), None)
    return line, f"Field {error}"


def _reason(message: str, first_name: str, first_type: Any) -> str:
    """The gist of Numba's message, for a function whose first argument has this name and type."""
    if missing := re.search(r"(?:Field|[Aa]ttribute) '(\w+)'", message):
        known = _known_fields(first_name, first_type)
        return f"nothing there is named {missing[1]}; declare it, or fix the name. {known}."
    lines = re.sub(r"\x1b\[\d+m", "", message).splitlines()  # Without the terminal's colours.
    gist = next((line for line in lines if line and not line.startswith("Failed in")), "")
    if called := re.search(r"No implementation of function .*?function (\w+)", gist):
        if called[1].endswith(("getitem", "setitem")):
            gist = "an index must be a whole number."
        else:
            gist = f"{called[1]} does not take such arguments."
    return f"{gist:.200}\n{_ADVICE}"


def _known_fields(name: str, kind: Any) -> str:
    """A list of the fields in each record of an instance or of a script's memory."""
    parts = dict(zip(kind.fields, kind, strict=True))
    records = {part: record for part, record in parts.items() if isinstance(record, types.Record)}
    if "school" in parts:
        records["school[0]"] = parts["school"].dtype
    return "; ".join(
        f"{name}.{part} has {', '.join(record.fields)}" for part, record in records.items()
    )
