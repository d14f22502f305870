"""The command-line flags of settings, and how their text is read."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import tyro
from tyro.constructors import PrimitiveConstructorSpec

from fishworld.errors import BadValueError
from fishworld.policies.mixture import Mixture
from fishworld.settings import Settings, read_number

SWITCH_VALUES = {"": True, "true": True, "false": False}
"""What may follow the flag of a setting that is true or false. The flag alone means true."""


class Reader(NamedTuple):
    """How the text after one setting's flag becomes its value."""

    metavar: str
    """What the help shows after the flag."""
    read: Callable[[str], Any]
    takes_one_word: bool = True
    """If not, it takes any number of words, which are joined by spaces."""


def reader_of(field: dataclasses.Field[Any]) -> Reader | None:
    """The reader of a setting, or None if the setting has no flag, as an array has none."""
    declared = field.metadata
    if declared.get("parse"):
        return Reader("VALUE", declared["parse"], takes_one_word=False)
    if declared.get("policies"):
        return Reader("POLICY|NAME=N,NAME=N|NAME=P%,NAME=P%", _read_policy_or_counts)
    if isinstance(field.default, bool):
        return Reader("[true|false]", _read_switch, takes_one_word=False)
    if isinstance(field.default, str):
        return Reader("|".join(declared.get("choices") or ["TEXT"]), str)
    if declared.get("within") or field.type in (int, float, int | None, float | None):
        return Reader("NUMBER", read_number)
    return None


def flags_for(settings: type[Settings]) -> type:
    """A dataclass for tyro, with a field for each setting. A field is None unless it is given."""
    fields = []
    for field in dataclasses.fields(settings):
        if reader := reader_of(field):
            default = "" if field.default is None else f"(default: {field.default})"
            text = tyro.conf.arg(help=field.metadata.get("meaning"), help_behavior_hint=default)
            fields.append((field.name, Annotated[Any, _constructor_for(reader), text], None))
    return dataclasses.make_dataclass(settings.__name__, fields, namespace={"__doc__": " "})


def _constructor_for(reader: Reader) -> PrimitiveConstructorSpec[Any]:
    return PrimitiveConstructorSpec(
        nargs=1 if reader.takes_one_word else "*",
        metavar=reader.metavar,
        instance_from_str=lambda words: reader.read(" ".join(words)),
        is_instance=lambda _: True,
        str_from_instance=lambda value: [str(value)],
    )


def _read_switch(text: str) -> bool | str:
    """Any other text is passed on, for the setting's own check to refuse."""
    return SWITCH_VALUES.get(text.lower(), text)


def read_policy(text: str) -> Mixture | str:
    """`producer=40%,scrounger=60%` is a `Mixture`. Other text stays as it is."""
    if "=" not in text or not text.endswith("%") or Path(text).exists():
        return text
    amounts = _amounts(text)
    if not all(amount.endswith("%") for amount in amounts.values()):
        raise BadValueError(f"{text!r} mixes counts and shares; write every share with %")
    return Mixture({name: read_number(amount[:-1]) for name, amount in amounts.items()})


def _read_policy_or_counts(text: str) -> Any:
    """As `read_policy`, and `producer=4,scrounger=5` is a number of agents for each policy."""
    if "=" not in text or text.endswith("%") or Path(text).exists():
        return read_policy(text)
    return {name: read_number(count) for name, count in _amounts(text).items()}


def _amounts(text: str) -> dict[str, str]:
    """`a=1,b=2` as `{"a": "1", "b": "2"}`."""
    amounts = {}
    for item in text.split(","):
        name, _, amount = item.rpartition("=")
        if name.strip() in amounts:
            raise BadValueError(f"{text!r} names a policy twice")
        amounts[name.strip()] = amount.strip()
    return amounts


def read_vary(words: Iterable[str], *groups: type[Settings]) -> dict[str, list[Any]]:
    """The values that `--vary n_fish=1,10 size=9,15` gives each setting.

    A value is read as its flag reads it. Semicolons separate values that contain commas.
    """
    readers = {field.name: reader_of(field) for group in groups for field in group.declared()}
    vary = {}
    for word in words:
        key, equals, text = word.partition("=")
        key = key.replace("-", "_")
        if not equals or key in vary:
            raise BadValueError(
                f"--vary takes each setting once, as in n_fish=1,10,95, not {word!r}"
            )
        reader = readers.get(key.partition("+")[0])
        read = reader.read if reader else str
        separator = ";" if ";" in text else ","
        vary[key] = [read(value) for value in text.split(separator) if value]
    return vary
