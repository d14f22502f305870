"""Compiling the plain functions that users write, and saying what is wrong with them."""

import dis
import functools
import inspect
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba import types

from fishworld.baselines.allocation import new_memories
from fishworld.baselines.fish import table_of
from fishworld.baselines.memory import memory_of
from fishworld.envs.fish.state import State
from fishworld.errors import RuleError
from fishworld.grid.rules import Rules
from fishworld.grid.world import World
from fishworld.kernels.compiler import helper, kernel

_NOTHING = "nothing, and change the world or the view in place", (types.NoneType,)
_TRUTH = "True or False", (types.Boolean, types.Integer)
_NUMBER = "a number", (types.Boolean, types.Integer, types.Float)
_CONTRACT = {
    "reset": (("world",), *_NOTHING),
    "steer": (("world", "fish", "move"), "the move that the fish makes", (types.Integer,)),
    "step": (("world",), *_NOTHING),
    "is_done": (("world", "fish"), *_TRUTH),
    "reward": (("world", "fish"), *_NUMBER),
    "share": (("world", "own", "mean"), *_NUMBER),
    "notice": (("world", "fish", "other", "view"), *_TRUTH),
    "observe": (("world", "fish", "view"), _NOTHING[0], (types.NoneType, types.Boolean)),
}
_ADVICE = (
    "Rules may use numbers, tuples, loops, `math`, NumPy's functions of single numbers, and "
    "functions of their own module or of fishworld.worlds. In place of a list, a dictionary or a "
    "new array, declare a field. NUMBA_DISABLE_JIT=1 runs them as plain Python."
)


def where(function: Any, line: int | None = None) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_name} ({code.co_filename}, line {line or code.co_firstlineno})"


def is_plain(function: Any) -> bool:
    return not hasattr(function, "jit_options") or hasattr(function, "is_adopted")


def adopt(function: Any) -> None:
    """Let kernels call a function, and those of its module that it calls. Indexes are checked."""
    if hasattr(function, "jit_options") or numba.config.DISABLE_JIT:
        return
    helper(function, forceinline=True, boundscheck=True)
    function.is_adopted = True
    # Looked up now, or at the first use for those that stand below it in their module.
    adopt_callees(function)


def adopt_callees(function: Any) -> None:
    nonlocals, module_names, *_ = inspect.getclosurevars(function)
    for used in (*nonlocals.values(), *module_names.values()):
        if isinstance(used, FunctionType) and used.__module__ == function.__module__:
            adopt(used)


def check_arguments(rule: str, function: Any, arguments: tuple[str, ...] | None = None) -> None:
    arguments = arguments or _CONTRACT[rule][0]
    wanted = f"def {rule}({', '.join(arguments)})"
    if not isinstance(function, FunctionType):
        raise RuleError(f"{rule} must be a plain function, as in `{wanted}`, not {function!r}")
    if len(inspect.signature(function).parameters) != len(arguments):
        raise RuleError(f"{where(function)} takes the wrong arguments: write `{wanted}`")


def check_rules(settings: Any, state: State) -> None:
    """Compile each changed rule and script alone, where a failure can be traced to its line."""
    rules: Rules = settings.game.rules
    if numba.config.DISABLE_JIT or not (rules.changed or rules.scripts):
        return
    of = dict(zip(State._fields, numba.typeof(state), strict=True))
    constants, places = of["constants"].dtype, of["foods"].copy(ndim=1)
    records = constants.typeof("settings"), constants.typeof("layout"), of["worlds"].dtype
    arrays = of["fish"].copy(ndim=1), places, places, of["cells"].copy(ndim=2)
    world = types.NamedTuple((of["torus"], *records, *arrays, types.boolean), World)
    fish, view = of["fish"].dtype, of["sensed"]
    kinds = {"world": world, "fish": fish, "other": fish, "view": view, "move": types.int64}
    for rule in rules.changed:
        arguments, *returns = _CONTRACT[rule]
        signature = tuple(kinds.get(name, types.float64) for name in arguments)
        _check(getattr(rules.functions, rule), signature, *returns)
    for script in rules.scripts:
        unfussy = script._replace(check=None, tables=None)
        memories, beliefs = new_memories(settings, [unfussy], 1, (*table_of(settings), unfussy))
        memory = numba.typeof(inspect.unwrap(memory_of)(memories, 0))
        signature = (memory, numba.typeof(beliefs), types.int64, view)
        meaning = "a move, or worlds.choice(move, word, voice)"
        _check(script.move, signature[: 4 if beliefs else 1], meaning, (types.Integer,))


@functools.cache
def _check(function: Callable[..., Any], signature: Any, meaning: str, allowed: Any) -> None:
    adopt_callees(function)
    alone: Any = kernel(function)
    try:
        alone.compile(signature)
    except Exception as error:  # Numba's errors share no other base.
        line, message = getattr(getattr(error, "loc", None), "line", None), str(error)
        if isinstance(error, KeyError):  # All that older Numbas say of a missing field.
            uses = (step for step in dis.get_instructions(function) if step.argval in error.args)
            line = next((step.positions.lineno for step in uses if step.positions), None)
            message = f"Field {error}"
        reason = _reason(message, function.__code__.co_varnames[0], signature[0])
        raise RuleError(f"{where(function, line)} cannot be compiled: {reason}") from None
    returned = alone.nopython_signatures[0].return_type
    if not isinstance(returned, allowed):
        raise RuleError(f"{where(function)} must always return {meaning}, not {returned}")


def _reason(message: str, name: str, first: Any) -> str:
    """The gist of Numba's message, without the types that it spells out."""
    if missing := re.search(r"(?:Field|[Aa]ttribute) '(\w+)'", message):
        parts = dict(zip(first.fields, first, strict=True))
        known = {part: of for part, of in parts.items() if isinstance(of, types.Record)}
        known |= {"school[0]": parts["school"].dtype} if "school" in parts else {}
        listed = "; ".join(
            f"{name}.{part} has {', '.join(of.fields)}" for part, of in known.items()
        )
        return f"nothing there is named {missing[1]}; declare it, or mend the name. {listed}."
    lines = re.sub(r"\x1b\[\d+m", "", message).splitlines()
    gist = next((line for line in lines if line and not line.startswith("Failed in")), "")
    if called := re.search(r"No implementation of function .*?function (\w+)", gist):
        gist = f"{called[1]} does not take such arguments."
        gist = "an index must be a whole number." if called[1].endswith("etitem") else gist
    return f"{gist:.200}\n{_ADVICE}"
