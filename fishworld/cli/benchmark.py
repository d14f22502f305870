"""`fishworld benchmark`: the command line of `fishworld.benchmark`."""

import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from fishworld.cli.benchmark_page import check_replaceable, write_page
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
from fishworld.evaluation.benchmarking.run import benchmark
from fishworld.evaluation.scenarios import scenario_named


@dataclass(frozen=True, kw_only=True)
class Options(PolicyOptions):
    """Evaluate policies in scenarios or a sweep, on the same episodes, with their social gains."""

    policies: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="POLICY ...")]
    """each a baseline's name, a run or folder of seeds, a model's .zip or module:attribute"""
    scenarios: Annotated[Repeatable, tyro.conf.arg(aliases=["--scenario"], metavar="NAME ...")] = ()
    """names, or module:attribute; by default those of the environment each policy is made for"""
    env: str | None = None
    """an id, or module:id, to play in place of that environment"""
    vary: Annotated[Repeatable, tyro.conf.arg(metavar="SETTING=A,B,C ...")] = ()
    """play every combination of these values, as in n_fish=1,10,95"""
    episodes: int | None = None
    """episodes in each scenario; by default the scenario's own number, or 2,000"""
    scale: float = 1.0
    """multiply every number of episodes by this"""
    gains: Annotated[bool, tyro.conf.arg(help_behavior_hint="")] = True
    """leave out the controls that measure gains, which is several times quicker"""
    seed: int = 0
    """policies play the same episodes for the same seed"""
    out: Path | None = None
    """a new folder for the plot, JSON and CSV"""
    leaderboard: Path | None = None
    """also write this Markdown page, with a ranking and a picture for each environment"""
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
            rows = [["" if cell is None else cell for cell in row] for row in table.rows]
            print_table(table.title, table.header, rows)
        for cause in outcome.causes(outcome.misfits):
            print(cause)
    if options.leaderboard:
        command = shlex.join(["fishworld", "benchmark", *arguments])
        write_page(options.leaderboard, outcome, command)
    if outcome.failures:
        raise PolicyError("\n".join(outcome.causes(outcome.failures)))
