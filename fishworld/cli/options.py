"""Turning a command line into a command's options, settings and policies."""

import contextlib
import dataclasses
import functools
import importlib
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tyro
from tyro.constructors import PrimitiveConstructorSpec

from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.settings import PolicyLike

Options = TypeVar("Options")

Policy = Annotated[
    str, tyro.conf.arg(help="a baseline's name, a run folder or module:callable", metavar="POLICY")
]
WorkerCount = Annotated[int | None, tyro.conf.arg(help="how many cores to use; all by default")]
RayAddress = Annotated[
    str | None, tyro.conf.arg(help="run on this Ray cluster", metavar="auto|HOST:PORT")
]


def parse(
    command: str, kind: type[Options], arguments: Sequence[str], **groups: type
) -> tuple[Options, dict[str, Any]]:
    """A command's own options, and those settings of the dataclasses in `groups` that were given.

    The settings are checked by whatever they are passed to, as they would be from Python.
    """
    fields: list[tuple[str, Any]] = [("own", Annotated[kind, tyro.conf.arg(name="", help="")])]
    fields += [(name, _flags_for(group)) for name, group in groups.items()]
    options, *given = vars(
        tyro.cli(
            dataclasses.make_dataclass("Arguments", fields),
            prog=f"fishworld {command}",
            description=kind.__doc__,
            args=arguments,
            config=(tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff),
        )
    ).values()
    values = (item for group in given for item in vars(group).items())
    return options, {name: value for name, value in values if value is not None}


def resolve_policy(text: str) -> PolicyLike:
    """Import `module:callable`. Any other text is a name or a folder."""
    match = re.fullmatch(r"([\w.]+):([\w.]+)", text)
    if match is None or Path(text).exists():
        return text
    module, name = match[1].removesuffix(".py"), match[2]
    sys.path.append(str(Path.cwd()))  # As `python` would, but a console script does not.
    try:
        policy: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise ImportError(f"cannot load {text}: {type(error).__name__}: {error}") from error
    if not callable(policy):
        raise BadTypeError(
            f"{text} must be a function from observations to actions, not {policy!r}"
        )
    return policy  # type: ignore[no-any-return]


def _number(words: list[str]) -> Any:
    """Text that is no number stays text, for the setting's own check to refuse."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            number = kind(words[0])
            return int(number) if number % 1 == 0 else number
    return words[0]


def _flag(words: list[str]) -> Any:
    text = " ".join(words)
    return {"": True, "true": True, "false": False}.get(text.lower(), text)


def _size(words: list[str]) -> Any:
    sides = [_number([side]) for side in re.split(r"[\sx,]+", " ".join(words).strip())]
    return sides[0] if len(sides) == 1 else sides


def _policy_or_mix(words: list[str]) -> Any:
    if "=" not in words[0] or Path(words[0]).exists():
        return resolve_policy(words[0])
    groups = [group.rpartition("=") for group in words[0].split(",")]
    mix = {name.strip(): _number([count]) for name, _, count in groups}
    if len(mix) < len(groups):
        raise BadValueError(f"{words[0]!r} names a policy twice")
    return mix


_Reader = tuple[str, Callable[[list[str]], Any]]
_READERS_BY_NAME: dict[str, _Reader] = {
    "size": ("SIDE|ROWSxCOLUMNS", _size),
    "others": ("POLICY|NAME=N,NAME=N", _policy_or_mix),
    "partner": ("POLICY", lambda words: resolve_policy(words[0])),
    "likelihood": ("FILE", "".join),
}
_READERS_BY_TYPE: dict[Any, _Reader] = {
    bool: ("[true|false]", _flag),
    str: ("TEXT", "".join),
    **dict.fromkeys((int, int | None), ("INT", _number)),
    **dict.fromkeys((float, float | None), ("NUMBER", _number)),
}


def _flags_for(settings: type) -> type:
    """A twin of a settings dataclass in which every field is None unless it is given."""
    fields = []
    for field in dataclasses.fields(settings):
        if reader := _READERS_BY_NAME.get(field.name) or _READERS_BY_TYPE.get(field.type):
            metavar, read = reader
            spec = PrimitiveConstructorSpec(
                nargs="*" if read in (_flag, _size) else 1,
                metavar=metavar,
                instance_from_str=read,
                is_instance=lambda _: True,
                str_from_instance=lambda value: [str(value)],
            )
            hint = "" if field.default is None else f"(default: {field.default})"
            text = tyro.conf.arg(help=field.metadata["meaning"], help_behavior_hint=hint)
            fields.append((field.name, Annotated[Any, spec, text], None))
    return dataclasses.make_dataclass(settings.__name__, fields, namespace={"__doc__": " "})
