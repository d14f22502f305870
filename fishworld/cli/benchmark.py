"""`fishworld benchmark`."""

import contextlib
import itertools
import shlex
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from fishworld import registry
from fishworld.cli.options import PolicyOptions, RayAddress, WorkerCount, game_of, parse, reader_of
from fishworld.cli.output import print_json, print_table
from fishworld.errors import BadValueError, PolicyError, UndersampledWarning, UsageError
from fishworld.evaluation.analyse import analyse, analyses_moves
from fishworld.evaluation.analysis import Analysis
from fishworld.evaluation.benchmarking.files import as_json
from fishworld.evaluation.benchmarking.leaderboard import check_replaceable, write_leaderboard
from fishworld.evaluation.benchmarking.points import DEFAULT_EPISODES
from fishworld.evaluation.benchmarking.run import benchmark
from fishworld.evaluation.benchmarking.scores import Benchmark, Cell
from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.scenarios import scenario_named
from fishworld.protocols import SEARCH_TIME, Policy
from fishworld.settings import Settings

Repeatable = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]


@dataclass(frozen=True, kw_only=True)
class Options(PolicyOptions):
    """Evaluate policies in scenarios or a sweep, on the same worlds, with their social gains."""

    policies: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="POLICY ...")]
    """each a baseline's name, a run folder, a model's .zip or module:attribute"""
    scenarios: Annotated[Repeatable, tyro.conf.arg(aliases=["--scenario"], metavar="NAME ...")] = ()
    """ours, or module:attribute; by default those of the game that each policy is made for"""
    env: str | None = None
    """an id, or module:id, to play in place of that game"""
    vary: Annotated[Repeatable, tyro.conf.arg(metavar="SETTING=A,B,C ...")] = ()
    """play every combination of these values, as in n_fish=1,10,95"""
    episodes: int | None = None
    """worlds in each scenario; by default the scenario's own sample, or 2,000"""
    scale: float = 1.0
    """multiply every sample by this"""
    seed: int = 0
    """policies meet the same worlds for the same seed"""
    out: Path | None = None
    """a new folder for the plot, JSON and CSV"""
    leaderboard: Path | None = None
    """also write this Markdown page, with each policy's digested information"""
    json: bool = False
    """print JSON in place of the table"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("benchmark", Options, arguments)
    policies = {text: options.resolved(text) for text in options.policies}
    scenarios = [scenario_named(name) for name in itertools.chain(*options.scenarios)]
    vary = _read_vary(itertools.chain(*options.vary), game_of(arguments)) if options.vary else None
    if options.leaderboard:
        check_replaceable(options.leaderboard)
    how: dict[str, Any] = {"seed": options.seed, "progress": True}
    how |= {"workers": options.workers, "ray": options.ray}
    outcome = benchmark(
        policies,
        scenarios=scenarios if options.scenarios else None,
        env=options.env,
        vary=vary,
        episodes=options.episodes,
        scale=options.scale,
        out=options.out,
        **how,
        **settings,
    )
    if options.json:
        print_json(as_json(outcome))
    else:
        for table in outcome.tables():
            print_table(*table)
        for cause in outcome.causes(outcome.misfits):
            print(cause)
    if options.leaderboard:
        command = shlex.join(["fishworld", "benchmark", *arguments])
        write_leaderboard(options.leaderboard, outcome, _analyses(outcome, policies, how), command)
    if outcome.failures:
        raise PolicyError("\n".join(outcome.causes(outcome.failures)))


def _read_vary(words: Iterable[str], game: type[Settings]) -> dict[str, list[Any]]:
    """Values are read as their flags are. Semicolons part those that have commas of their own."""
    readers = {field.name: reader_of(field) for field in game.declared()}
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


def _analyses(
    outcome: Benchmark, policies: Mapping[str, Policy], how: Mapping[str, Any]
) -> dict[Cell, Analysis]:
    analyses = {}
    for env, scenarios in outcome.by_env().items():
        # Searches are short, and a scenario's sample of them may hold too few moves.
        first = outcome.points[scenarios[0]]
        episodes = max(
            first.episodes, DEFAULT_EPISODES if first.metric == SEARCH_TIME else N_GROUPS
        )
        played = dict.fromkeys(name for name, _ in outcome.scores_in(scenarios))
        for name in played if analyses_moves(registry.game(env)) else ():
            # It may not fit the defaults. The page itself says what is undersampled.
            with contextlib.suppress(PolicyError, UsageError), warnings.catch_warnings():
                warnings.simplefilter("ignore", UndersampledWarning)
                analyses[name, env] = analyse(policies[name], env=env, episodes=episodes, **how)
    return analyses
