"""How a setting is declared: once, with its default, its meaning, and its range or choices."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Collection, Container, Mapping
from typing import Any, Protocol, Self

import numpy as np

from fishworld.checks import one_of, real_number, whole_number
from fishworld.errors import BadTypeError
from fishworld.protocols import Game


class Registered(Protocol):
    """What settings know of their entry in the registry."""

    @property
    def id(self) -> str: ...

    @property
    def game(self) -> Game: ...

    def settings(self, values: Mapping[str, Any]) -> Any: ...


def setting(
    default: Any,
    meaning: str,
    within: tuple[float, float] | None = None,
    *,
    choices: Collection[Any] | None = None,
    holds_policies: bool = False,
    parse: Callable[[str], Any] | None = None,
) -> Any:
    """A field of a `Settings` dataclass, which is then also a keyword and a command-line flag.

    A range of two integers asks for a whole number, unless the default is a float. None is allowed
    if it is the default. `parse` reads a flag's text, for a value that is no number, choice or
    policy.
    """
    if isinstance(default, bool):
        choices = (False, True)
    if within and isinstance(default, float):
        within = float(within[0]), float(within[1])
    metadata = {"meaning": meaning, "within": within, "choices": choices, "parse": parse}
    return dataclasses.field(default=default, metadata=metadata | {"policies": holds_policies})


@dataclasses.dataclass(frozen=True)
class Settings:
    """The base class of an environment's settings, which are frozen and checked.

    Declare each with `fishworld.setting`. A subclass with its own checks extends `__post_init__`.
    """

    registration: Registered = dataclasses.field(
        default=None,  # type: ignore[assignment]
        kw_only=True,
        repr=False,
        compare=False,
    )
    """The id that these settings were made for. The registry fills it in."""

    def __post_init__(self) -> None:
        for field in self.declared():
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                self.keep(field.name, _checked(field, value))

    def keep(self, name: str, value: Any) -> None:
        """Store a value in its checked form. For `__post_init__` only."""
        object.__setattr__(self, name, value)

    @classmethod
    @functools.cache
    def declared(cls) -> tuple[dataclasses.Field[Any], ...]:
        # The fields that are settings.
        fields = dataclasses.fields(cls)
        return tuple(field for field in fields if field.init and field.name != "registration")

    @classmethod
    def policy_holders(cls) -> list[str]:
        # The names of the settings that hold a policy, or a mix of them.
        return [field.name for field in cls.declared() if field.metadata.get("policies")]

    @classmethod
    def from_keywords(cls, values: Mapping[str, Any], **known: Any) -> Self:
        names = [field.name for field in cls.declared()]
        for name in values:
            if name not in names:
                raise BadTypeError(f"unknown setting {name!r}; the settings are {', '.join(names)}")
        return cls(**values, **known)

    @classmethod
    def for_many_agents(cls, values: dict[str, Any]) -> dict[str, Any]:
        """What PettingZoo and `Simulator` add to the keywords that they are given."""
        return values

    @property
    def default_episodes(self) -> int:
        """How many `evaluate` plays unless it is told."""
        return 2_000

    @property
    def bytes_per_env(self) -> int:
        """Roughly the most memory that one environment and its agents take."""
        return 2**16

    @property
    def env(self) -> str:
        return self.registration.id

    @property
    def game(self) -> Game:
        return self.registration.game

    def replace(self, **changes: Any) -> Self:
        return self.from_keywords(self.as_keywords() | changes, registration=self.registration)

    def as_keywords(self) -> dict[str, Any]:
        """The settings as plain values. They fit JSON, unless a policy among them is an object."""
        return {field.name: _plain(getattr(self, field.name)) for field in self.declared()}

    def policies(self) -> list[Any]:
        """Each policy that these settings hold, alone or in a mix."""
        return [each for name in self.policy_holders() for each in policies_in(getattr(self, name))]

    def with_policies(
        self, change: Callable[[Any], Any], names: Container[str] | None = None
    ) -> Self:
        """These settings with `change` applied to each policy in them, or in those `names`."""
        changes = {}
        for name in self.policy_holders():
            held = getattr(self, name)
            if held is None or (names is not None and name not in names):
                continue
            changed = each_policy(held, change)
            if list(map(id, policies_in(changed))) != list(map(id, policies_in(held))):
                changes[name] = changed
        return dataclasses.replace(self, **changes) if changes else self


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """A setting's value, if it is among the choices or within the range that `setting` declared."""
    choices = field.metadata.get("choices")
    within = field.metadata.get("within")
    if choices is not None:
        return one_of(field.name, value, choices)
    if within and all(isinstance(end, int) for end in within):
        return whole_number(field.name, value, *within)
    if within:
        return real_number(field.name, value, *within)
    if field.metadata.get("policies") and isinstance(value, Mapping):
        return dict(value)  # So that the caller's later changes do not reach it.
    return value


def policies_in(held: Any) -> list[Any]:
    """The policy that a setting holds, if any, or each one of its mix."""
    if isinstance(held, Mapping):
        return list(held)
    return [] if held is None else [held]


def each_policy(held: Any, change: Callable[[Any], Any]) -> Any:
    """`change` applied to a policy, or to each one of a mix."""
    if not isinstance(held, Mapping):
        return change(held)
    mix: dict[Any, int] = {}
    for policy, count in held.items():
        changed = change(policy)
        mix[changed] = mix.get(changed, 0) + count
    return mix


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def policy_or_folder(value: Any) -> Any:
    """A policy as settings keep it. A `Path` becomes text that can only mean a folder."""
    if not isinstance(value, os.PathLike):
        return value
    text = os.fspath(value)
    return text if os.sep in text else os.curdir + os.sep + text


def read_number(text: str) -> Any:
    """The number in a flag's text. Other text stays, for the setting's own check to refuse."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            number = kind(text)
            return int(number) if number % 1 == 0 else number
    return text
