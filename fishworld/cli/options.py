"""The options that commands share, and parsing a command line into options and settings."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tyro

from fishworld import registry, wrappers
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.baselines.learned.user_networks import introduce
from fishworld.cli.positionals import positionals_first
from fishworld.cli.setting_flags import flags_for, reader_of
from fishworld.cli.setting_flags import read_policy as read_policy
from fishworld.cli.setting_flags import read_vary as read_vary
from fishworld.errors import BadValueError
from fishworld.evaluation.scenarios import scenario_named
from fishworld.evaluation.seeds import first_run, policy_or_seeds
from fishworld.policies import resolve
from fishworld.policies.named import Named, as_named
from fishworld.protocols import Policy
from fishworld.settings import Settings

Options = TypeVar("Options")

Repeatable = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]
WorkerCount = Annotated[int | None, tyro.conf.arg(help="how many cores to use; all by default")]
RayAddress = Annotated[
    str | None, tyro.conf.arg(help="run on this Ray cluster", metavar="auto|HOST:PORT")
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicyOptions:
    """How a policy that is named on the command line is run."""

    wrapper: str | None = None
    """the observation wrapper that the policy needs, such as UnseenMap, or module:callable"""
    batched: bool = False
    """the policy is a function that takes a batch of observations, which is much faster"""
    deterministic: bool = False
    """a trained policy takes its likeliest action, and does not sample"""
    network: Annotated[str | None, tyro.conf.arg(metavar="MODULE:CLASS")] = None
    """the class of your own network, which a run folder that was trained with it needs"""

    def resolved(self, source: str) -> Policy:
        """The policy that `source` names, to be run with these options."""
        wrapper = None
        if self.wrapper is not None:
            module = "" if ":" in self.wrapper else f"{wrappers.__name__}:"
            wrapper = resolve.imported(module + self.wrapper)
        return resolve.policy(
            read_policy(source), wrapper, self.batched or None, self.deterministic
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Playing(PolicyOptions):
    """What every command that plays a policy takes."""

    policy: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="POLICY")]
    """a baseline's name, a run folder, a model's .zip, module:attribute, or NAME=40%,NAME=60%"""
    env: str | None = None
    """an environment's id, or module:id; by default the one that the policy is made for"""
    scenario: str | None = None
    """take the settings and episodes from this scenario: one of ours, or module:attribute"""
    episodes: int | None = None
    """how many episodes to play"""
    seed: int = 0
    """policies meet the same episodes for the same seed"""

    def keywords(self) -> dict[str, Any]:
        """These options as arguments of `evaluate`, or of a function like it."""
        return {
            "policy": self.resolved(self.policy),
            "env": self.env,
            "scenario": self.scenario,
            "episodes": self.episodes,
            "seed": self.seed,
        }


def parse(
    command: str,
    kind: type[Options],
    arguments: Sequence[str],
    *more: type[Settings],
    game: bool = True,
) -> tuple[Options, dict[str, Any]]:
    """Parse a command line into the command's own options, and the settings that were given.

    `kind` is the dataclass of the options. There are also flags for the settings classes in `more`
    and, with `game`, for the settings of the environment that the line names. Their values are
    checked by whatever they are passed to, as they would be from Python.
    """
    takes_policy = issubclass(kind, PolicyOptions) or "policy" in kind.__annotations__
    if takes_policy:
        arguments = positionals_first(arguments, kind, game_of)
    groups = (*more, game_of(arguments, takes_policy)) if game else more
    _refuse_clashing_flags(command, kind, groups)

    fields: list[tuple[str, Any]] = [("own", Annotated[kind, tyro.conf.arg(name="", help="")])]
    for group in groups:
        heading = group.__name__.removesuffix("Settings").lower() or "environment"
        fields.append((heading, flags_for(group)))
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

    options, *parsed_groups = vars(parsed).values()
    if isinstance(options, PolicyOptions) and options.network is not None:
        introduce(options.network)
    given: dict[str, Any] = {}
    for flags in parsed_groups:
        given |= {name: value for name, value in vars(flags).items() if value is not None}
    return options, given


def _refuse_clashing_flags(command: str, kind: type, groups: Sequence[type[Settings]]) -> None:
    taken = {field.name for field in dataclasses.fields(kind)}
    for group in groups:
        flags = {field.name for field in group.declared() if reader_of(field)}
        if clashes := flags & taken:
            raise BadValueError(
                f"{min(clashes)} is both a setting of the environment and an option of {command}; "
                "rename the setting"
            )
        taken |= flags


def game_of(arguments: Sequence[str], plays: bool = True) -> type[Settings]:
    """The settings class of the environment that a command line is about.

    A flag may name it. Otherwise, in a command that `plays` a policy, it is the environment that
    the policy is made for. The policy must be the first argument.
    """
    env = _env_named_by_flags(arguments)
    if not env and plays and arguments and not arguments[0].startswith("-"):
        policy = first_run(policy_or_seeds(read_policy(arguments[0])))
        if named := as_named(policy):
            env = named.usual_env
    return registry.game(env or registry.DEFAULT_ID).settings


def _env_named_by_flags(arguments: Sequence[str]) -> str | None:
    parser = argparse.ArgumentParser("fishworld", add_help=False, allow_abbrev=False)
    for flags in (["--env"], ["--scenario", "--scenarios"], ["--resume"], ["--init"]):
        parser.add_argument(*flags)
    named, _ = parser.parse_known_args(arguments)
    if named.env:
        return str(named.env)
    if named.scenario:
        return scenario_named(named.scenario).env
    if named.resume:
        folder = Path(named.resume).expanduser()
        return RunFolder.open(next(folder.glob("seed-*"), folder)).env
    return Named(named.init).usual_env if named.init else None
