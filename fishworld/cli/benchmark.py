"""`fishworld benchmark`."""

import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from fishworld.cli.options import (
    PolicyOptions,
    RayAddress,
    Repeatable,
    WorkerCount,
    game_of,
    parse,
    read_vary,
)
from fishworld.cli.output import print_json, print_table
from fishworld.errors import PolicyError
from fishworld.evaluation.benchmarking.files import as_json
from fishworld.evaluation.benchmarking.leaderboard import check_replaceable, write_leaderboard
from fishworld.evaluation.benchmarking.run import benchmark
from fishworld.evaluation.scenarios import scenario_named


@dataclass(frozen=True, kw_only=True)
class Options(PolicyOptions):
    """Evaluate policies in scenarios or a sweep, on the same worlds, with their social gains."""

    policies: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="POLICY ...")]
    """each a baseline's name, a run or folder of seeds, a model's .zip or module:attribute"""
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
    gains: bool = True
    """also play the controls, which takes several times as long"""
    seed: int = 0
    """policies meet the same worlds for the same seed"""
    out: Path | None = None
    """a new folder for the plot, JSON and CSV"""
    leaderboard: Path | None = None
    """also write this Markdown page, with a ranking and a picture for each game"""
    json: bool = False
    """print JSON in place of the table"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("benchmark", Options, arguments)
    policies = {text: options.resolved(text) for text in options.policies}
    scenarios = [scenario_named(name) for name in itertools.chain(*options.scenarios)]
    vary = read_vary(itertools.chain(*options.vary), game_of(arguments)) if options.vary else None
    if options.leaderboard:
        check_replaceable(options.leaderboard)
    outcome = benchmark(
        policies,
        scenarios=scenarios if options.scenarios else None,
        env=options.env,
        vary=vary,
        episodes=options.episodes,
        scale=options.scale,
        out=options.out,
        gains=options.gains,
        seed=options.seed,
        workers=options.workers,
        ray=options.ray,
        progress=True,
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
        write_leaderboard(options.leaderboard, outcome, command)
    if outcome.failures:
        raise PolicyError("\n".join(outcome.causes(outcome.failures)))
