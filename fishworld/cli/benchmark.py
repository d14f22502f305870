"""`fishworld benchmark`."""

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from fishworld.cli.options import PolicyOptions, RayAddress, WorkerCount, parse
from fishworld.cli.output import print_json, print_table
from fishworld.errors import DoesNotFitError, PolicyError
from fishworld.evaluation.analyse import analyse
from fishworld.evaluation.benchmarking.files import as_json
from fishworld.evaluation.benchmarking.leaderboard import check_replaceable, write_leaderboard
from fishworld.evaluation.benchmarking.run import benchmark
from fishworld.evaluation.benchmarking.scores import Benchmark


@dataclass(frozen=True, kw_only=True)
class Options(PolicyOptions):
    """Evaluate policies in every scenario, on the same worlds, with neighbours seen and hidden."""

    policies: tyro.conf.Positional[tuple[str, ...]]
    """each a baseline's name, a run folder or module:callable"""
    scenarios: tuple[str, ...] | None = None
    """only these scenarios"""
    episodes: int | None = None
    """worlds in each scenario; by default the scenario's own sample"""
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
    options, _ = parse("benchmark", Options, arguments, game=False)
    policies = {text: options.resolved(text) for text in options.policies}
    if options.leaderboard:
        check_replaceable(options.leaderboard)
    how: dict[str, Any] = {"seed": options.seed, "progress": True}
    how |= {"workers": options.workers, "ray": options.ray}
    outcome = benchmark(
        policies,
        scenarios=options.scenarios,
        episodes=options.episodes,
        out=options.out,
        **how,
    )
    if options.json:
        print_json(as_json(outcome))
    else:
        header = ["scenario", "policy", "worlds", "search time", "truncated", "social gain"]
        header += [f"minus {outcome.policies[0]}"] * (len(policies) > 1)
        title = f"Seed {outcome.seed}: mean ± 95% interval; ≥, ≤ or ≈ if any search was truncated"
        print_table(title, header, (row[: len(header)] for row in _rows(outcome)))
    if options.leaderboard:
        analyses = {}
        for name, policy in policies.items():
            with contextlib.suppress(PolicyError, DoesNotFitError):  # The scores tell of these.
                analyses[name] = analyse(policy, env="Fishworld-v0", **how)
        command = shlex.join(["fishworld", "benchmark", *arguments])
        write_leaderboard(options.leaderboard, outcome, analyses, command)
    if outcome.failures:
        causes = (
            f"{name} in {place}: {cause}" for (name, place), cause in outcome.failures.items()
        )
        raise PolicyError("\n".join(causes))


def _rows(outcome: Benchmark) -> Iterator[list[object]]:
    first = outcome.policies[0]
    for scenario in outcome.scenarios:
        for policy in outcome.policies:
            row: list[object] = [scenario if policy == first else "", policy]
            score = outcome.scores.get((policy, scenario))
            if score is None:
                yield [*row, "", "failed" if (policy, scenario) in outcome.failures else "no fit"]
                continue
            row += [f"{score.seen.episodes:,}", score.search_time]
            row += [f"{100 * score.seen.truncated:.3g}%", score.social_gain]
            if (policy, first) in outcome.pairs(scenario):
                row.append(outcome.difference(policy, first, scenario))
            yield row
