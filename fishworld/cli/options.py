"""Turning a command line into a command's options, and the settings of the game that it names."""

import argparse
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tyro
from tyro.constructors import PrimitiveConstructorSpec

from fishworld import registry, wrappers
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.errors import BadValueError
from fishworld.evaluation.scenarios import scenario_named
from fishworld.evaluation.seeds import first_run, policy_or_seeds
from fishworld.policies import resolve
from fishworld.policies.mixture import Mixture
from fishworld.policies.named import Named
from fishworld.protocols import Policy
from fishworld.settings import Settings, read_number

Options = TypeVar("Options")

Repeatable = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]
WorkerCount = Annotated[int | None, tyro.conf.arg(help="how many cores to use; all by default")]
RayAddress = Annotated[
    str | None, tyro.conf.arg(help="run on this Ray cluster", metavar="auto|HOST:PORT")
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicyOptions:
    wrapper: str | None = None
    """what a model or function saw the world through: UnseenMap, say, or module:callable"""
    batched: bool = False
    """a function is right for a batch of observations, which is much faster"""
    deterministic: bool = False
    """a trained policy takes its likeliest action, and does not sample"""

    def resolved(self, source: str) -> Policy:
        wrapper: Any = self.wrapper
        if wrapper is not None:
            wrapper = resolve.imported(
                wrapper if ":" in wrapper else f"{wrappers.__name__}:{wrapper}"
            )
        return resolve.policy(
            read_policy(source), wrapper, self.batched or None, self.deterministic
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Playing(PolicyOptions):
    """What every command that plays a policy takes."""

    policy: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="POLICY")]
    """a baseline's name, a run folder, a model's .zip, module:attribute, or NAME=40%,NAME=60%"""
    env: str | None = None
    """an id, or module:id; by default the one that the policy is made for"""
    scenario: str | None = None
    """take the world and the sample from this scenario: one of ours, or module:attribute"""
    episodes: int | None = None
    """how many worlds or games"""
    seed: int = 0
    """policies meet the same episodes for the same seed"""

    def keywords(self) -> dict[str, Any]:
        names = "env", "scenario", "episodes", "seed"
        return {"policy": self.resolved(self.policy)} | {
            name: getattr(self, name) for name in names
        }


def parse(
    command: str,
    kind: type[Options],
    arguments: Sequence[str],
    *more: type[Settings],
    game: bool = True,
) -> tuple[Options, dict[str, Any]]:
    """A command's own options, and those settings of its `game` and of `more` that were given.

    The settings are checked by whatever they are passed to, as they would be from Python.
    """
    early = argparse.ArgumentParser(f"fishworld {command}", add_help=False, allow_abbrev=False)
    early.add_argument("--policy")
    named, rest = early.parse_known_args(arguments)
    arguments = rest if named.policy is None else [named.policy, *rest]
    plays = issubclass(kind, PolicyOptions) or "policy" in kind.__annotations__
    groups = (*more, game_of(arguments, plays)) if game else more
    fields: list[tuple[str, Any]] = [("own", Annotated[kind, tyro.conf.arg(name="", help="")])]
    taken = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for group in groups:
        flags = {field.name for field in group.declared() if reader_of(field)}
        if clashes := flags & taken:
            raise BadValueError(
                f"{min(clashes)} is both a setting of the world and an option of {command}; "
                "rename the setting"
            )
        taken |= flags
        fields.append(
            (group.__name__.removesuffix("Settings").lower() or "game", _flags_for(group))
        )
    parsed: Any
    parsed, unknown = tyro.cli(
        dataclasses.make_dataclass("Arguments", fields),
        prog=f"fishworld {command}",
        description=kind.__doc__,
        args=arguments,
        return_unknown_args=True,
        config=(tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff),
    )
    if unknown:
        raise BadValueError(f"unknown setting or argument {unknown[0]}; add --help to list them")
    options, *given = vars(parsed).values()
    values = (item for group in given for item in vars(group).items())
    return options, {name: value for name, value in values if value is not None}


def game_of(arguments: Sequence[str], plays: bool = True) -> type[Settings]:
    """The settings of the game that a command line names, or that its policy is made for."""
    early = argparse.ArgumentParser("fishworld", add_help=False, allow_abbrev=False)
    for flags in (["--env"], ["--scenario", "--scenarios"], ["--resume"], ["--init"]):
        early.add_argument(*flags)
    named, rest = early.parse_known_args(arguments)
    env = named.env or (named.scenario and scenario_named(named.scenario).env)
    if not env and named.resume:
        folder = Path(named.resume).expanduser()
        env = RunFolder.open(next(folder.glob("seed-*"), folder)).env
    if not env and named.init:
        env = Named(named.init).usual_env
    bare = [
        word for before, word in itertools.pairwise(["", *rest]) if "-" not in before[:1] + word[:1]
    ]
    if (
        not env
        and plays
        and bare
        and isinstance(policy := first_run(policy_or_seeds(read_policy(bare[0]))), Named)
    ):
        env = policy.usual_env
    return registry.game(env or registry.DEFAULT_ID).settings


def _flag(text: str) -> Any:
    return {"": True, "true": True, "false": False}.get(text.lower(), text)


def read_policy(text: str) -> Any:
    """`producer=40%,scrounger=60%` is a `Mixture`. Other text stays as it is."""
    if "=" not in text or not text.endswith("%") or Path(text).exists():
        return text
    amounts = _amounts(text)
    if not all(amount.endswith("%") for amount in amounts.values()):
        raise BadValueError(f"{text!r} mixes counts and shares; write every share with %")
    return Mixture({name: read_number(amount[:-1]) for name, amount in amounts.items()})


def _policy_or_mix(text: str) -> Any:
    if "=" not in text or text.endswith("%") or Path(text).exists():
        return read_policy(text)
    return {name: read_number(count) for name, count in _amounts(text).items()}


def _amounts(text: str) -> dict[str, str]:
    groups = [group.rpartition("=") for group in text.split(",")]
    amounts = {name.strip(): amount.strip() for name, _, amount in groups}
    if len(amounts) < len(groups):
        raise BadValueError(f"{text!r} names a policy twice")
    return amounts


def reader_of(field: dataclasses.Field[Any]) -> tuple[str, Callable[[str], Any]] | None:
    """What a setting's flag looks like, and how its text is read. An array has no flag."""
    rule = field.metadata
    if rule.get("parse"):
        return "VALUE", rule["parse"]
    if rule.get("policies"):
        return "POLICY|NAME=N,NAME=N|NAME=P%,NAME=P%", _policy_or_mix
    if isinstance(field.default, bool):
        return "[true|false]", _flag
    if isinstance(field.default, str):
        return "|".join(rule.get("choices") or ["TEXT"]), str
    if rule.get("within") or field.type in (int, float, int | None, float | None):
        return "NUMBER", read_number
    return None


def read_vary(words: Iterable[str], *groups: type[Settings]) -> dict[str, list[Any]]:
    """Values are read as their flags are. Semicolons part those that have commas of their own."""
    readers = {field.name: reader_of(field) for group in groups for field in group.declared()}
    vary = {}
    for word in words:
        key, equals, text = word.partition("=")
        key = key.replace("-", "_")
        if not equals or key in vary:
            raise BadValueError(
                f"--vary takes each setting once, as in n_fish=1,10,95, not {word!r}"
            )
        _, read = readers.get(key.partition("+")[0]) or ("", str)
        vary[key] = [read(each) for each in text.split(";" if ";" in text else ",") if each]
    return vary


def _flags_for(settings: type[Settings]) -> type:
    """A twin of a settings dataclass in which every field is None unless it is given."""
    fields = []
    for field in dataclasses.fields(settings):
        if reader := reader_of(field):
            metavar, read = reader
            spec = PrimitiveConstructorSpec(
                nargs="*" if read is _flag or field.metadata.get("parse") else 1,
                metavar=metavar,
                instance_from_str=lambda words, read=read: read(" ".join(words)),  # type: ignore[misc]
                is_instance=lambda _: True,
                str_from_instance=lambda value: [str(value)],
            )
            hint = "" if field.default is None else f"(default: {field.default})"
            text = tyro.conf.arg(help=field.metadata.get("meaning"), help_behavior_hint=hint)
            fields.append((field.name, Annotated[Any, spec, text], None))
    return dataclasses.make_dataclass(settings.__name__, fields, namespace={"__doc__": " "})
