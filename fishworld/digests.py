"""Short digests of a user's code, by which stored work notices that the code has been edited.

A digest is the same in every process. It ignores file paths, line numbers, comments and docstrings.
It is made from bytecode, so another minor version of Python gives another digest.
"""

import collections
import dis
import enum
import functools
import hashlib
import numbers
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from fishworld.inspecting import is_editable, is_ours, module_of, outer_names, package_of, scope_of
from fishworld.protocols import Policy
from fishworld.registry import is_built_in
from fishworld.settings import Settings

_LITERALS = (numbers.Number, str, bytes, range, slice, enum.Enum, np.dtype, type(None))
_JUMPS = frozenset((*dis.hasjrel, *dis.hasjabs))
_OF_RULES = (
    "functions",
    "parts",
    "world_fields",
    "fish_fields",
    "cell_fields",
    "landmarks",
    "words",
    "can_stay",
)
"""The attributes of a fish environment's `Rules` that decide what happens in an episode."""


def digest(value: Any) -> str:
    """A digest of a function, class or object, with the helpers and data that it uses.

    The user's own functions and classes count by their code. Those of Fishworld and of other
    libraries count by their names, so that an upgrade is not taken for an edit.
    """
    return _Describer(value).digest(value)


def rules_digest(settings: Settings) -> str | None:
    """A digest of the rules of the environment that these settings belong to.

    It covers the classes of the settings and the environment, the rules and declarations of a fish
    environment, and the user's scripted policies. It leaves out the settings' values, pictures and
    training defaults. Fishworld's own ids give None.
    """
    if is_built_in(settings.env):
        return None
    game = settings.game
    rules = [getattr(game.rules, name) for name in _OF_RULES] if game.rules else []
    scripted = {name: policy for name, policy in game.scripted.items() if _has_users_code(policy)}
    describer = _Describer(game.settings, game.make_env)
    return describer.digest((game.settings, game.make_env, game.metric, rules, scripted))


def _has_users_code(policy: Any) -> bool:
    describer = _Describer(policy)
    describer.digest(policy)
    return describer.has_met_users_code


class _Describer:
    """Turns a value into a flat series of plain values, which differs if its behaviour can."""

    def __init__(self, *given: Any) -> None:
        """The packages that define what the user has `given` count as the user's own."""
        definitions = [each for each in given if isinstance(each, FunctionType | type | Policy)]
        self._own_packages = {package_of(each.__module__) for each in definitions}
        self._open: list[int] = []
        """The identities of the values that are being described, outermost first."""
        self._described: dict[Any, str] = {}
        self.has_met_users_code = False

    def digest(self, value: Any) -> str:
        description = repr(list(self.describe(value)))
        return hashlib.sha256(description.encode()).hexdigest()[:16]

    def _is_users(self, module: str) -> bool:
        return is_editable(module, self._own_packages)

    def describe(self, value: Any) -> Iterator[object]:
        """A literal as it is written, and anything else as a hash of its parts."""
        if isinstance(value, np.generic):
            yield repr(value.item())
        elif isinstance(value, _LITERALS):
            yield repr(value)
        elif id(value) in self._open:
            yield "an enclosing value", self._open[::-1].index(id(value))
        elif isinstance(value, FunctionType | type) and value in self._described:
            yield self._described[value]
        else:
            self._open.append(id(value))
            summary = hashlib.sha256(repr(list(self._parts(value))).encode()).hexdigest()
            self._open.pop()
            if isinstance(value, FunctionType | type):
                self._described[value] = summary
            yield summary

    def _parts(self, value: Any) -> Iterator[object]:
        """The descriptions of what a value is made of."""
        if isinstance(value, np.ndarray):
            yield str(value.dtype), value.shape
            if value.dtype.hasobject:
                yield from self.describe(value.tolist())
            else:
                yield hashlib.sha256(value.tobytes()).hexdigest()
        elif isinstance(value, Mapping):
            for key, item in value.items():
                yield from self.describe((key, item))
        elif isinstance(value, set | frozenset):
            yield sorted(repr(list(self.describe(item))) for item in value)
        elif isinstance(value, tuple | list | collections.deque):
            yield getattr(value, "_fields", None)
            for item in value:
                yield from self.describe(item)
            if self._is_users(type(value).__module__):
                yield from self.describe(type(value))
        elif isinstance(value, CodeType):
            yield from self._code(value)
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, ModuleType):
            yield "a module"
        else:
            yield from self._object(value)

    def _code(self, code: CodeType) -> Iterator[object]:
        """The instructions, without those that exist only to mark a line."""
        instructions = list(dis.get_instructions(code))
        kept = [each for each in instructions if each.opname not in ("NOP", "EXTENDED_ARG")]
        offsets = [each.offset for each in kept]
        self.has_met_users_code = True
        yield code.co_argcount, code.co_kwonlyargcount
        for instruction in kept:
            yield instruction.opname
            if instruction.opcode in _JUMPS:
                yield int(np.searchsorted(offsets, instruction.argval))
            elif instruction.opcode in dis.hasconst and instruction.arg is not None:
                yield from self.describe(code.co_consts[instruction.arg])
            else:
                yield from self.describe(instruction.argval)

    def _function(self, function: FunctionType) -> Iterator[object]:
        """A user's function counts by its code, its defaults and all that it reads."""
        # A frozen copy has a `decoration`, and is the user's even if its package is installed.
        if not self._is_users(module_of(function)) and not hasattr(function, "decoration"):
            if hasattr(function, "__wrapped__"):  # A decorator may hold the user's code.
                yield from self._parts(function.__wrapped__)
            else:
                yield function.__name__
            return
        yield from self.describe(function.__code__)
        yield from self.describe((function.__defaults__, function.__kwdefaults__))
        scope = scope_of(function)
        for name, *attributes in outer_names(function.__code__):
            value = scope.get(name)
            for attribute in attributes:
                if isinstance(value, ModuleType) and self._is_users(value.__name__):
                    value = getattr(value, attribute, None)
            yield from self.describe(value)

    def _class(self, kind: type) -> Iterator[object]:
        """A user's class counts by its bases, methods and attributes."""
        if not self._is_users(kind.__module__):
            yield kind.__name__
            return
        yield from self.describe(kind.__bases__)
        for name, member in sorted(vars(kind).items()):
            # Python keeps its own records, such as the module's name, under special names.
            if not name.startswith("__") or isinstance(member, FunctionType):
                yield from self.describe((name, member))

    def _object(self, value: Any) -> Iterator[object]:
        """An object counts by its class, and by its attributes unless a library keeps them."""
        kind = type(value)
        yield from self.describe(kind)
        if isinstance(value, functools.partial):
            yield from self.describe((value.func, value.args, value.keywords))
        elif isinstance(value, MethodType):
            yield from self.describe((value.__func__, value.__self__))
        elif isinstance(value, property):
            yield from self.describe((value.fget, value.fset))
        elif isinstance(value, functools.cached_property):
            yield from self.describe(value.func)
        elif hasattr(value, "__wrapped__"):  # Such as a function that Numba compiles.
            yield from self.describe(value.__wrapped__)
        elif hasattr(kind, "detach") and hasattr(kind, "numpy"):  # A torch tensor.
            yield from self.describe(value.detach().cpu().double().numpy())
        elif hasattr(kind, "__array__"):
            yield from self.describe(np.asarray(value))
        elif self._has_telling_attributes(kind):
            yield from self.describe(_attributes(value))
        elif hasattr(kind, "get_parameters"):  # A Stable-Baselines3 model.
            yield from self.describe(value.get_parameters())
        else:
            yield getattr(value, "__name__", None)

    def _has_telling_attributes(self, kind: type) -> bool:
        """Those of a library's object, such as a logger or a random generator, vary by process."""
        is_network = hasattr(kind, "state_dict")
        is_plain = kind is SimpleNamespace or is_ours(kind.__module__)
        return is_network or is_plain or self._is_users(kind.__module__)


def _attributes(value: Any) -> dict[str, Any]:
    """An object's attributes in order of name, without those that it only caches."""
    state: Any = object.__getstate__(value)
    in_dictionary, in_slots = state if isinstance(state, tuple) else (state, None)
    attributes = (in_dictionary or {}) | (in_slots or {})
    if hasattr(type(value), "state_dict"):
        attributes.pop("training", None)  # Using a torch network often switches its mode.
    return {
        name: attributes[name]
        for name in sorted(attributes)
        if not isinstance(getattr(type(value), name, None), functools.cached_property)
    }
