"""A benchmark as tables for people to read."""

import itertools
from typing import TYPE_CHECKING

from fishworld.evaluation.benchmarking.gains import Score
from fishworld.evaluation.results import Probability
from fishworld.evaluation.tables import Table

if TYPE_CHECKING:
    from fishworld.evaluation.benchmarking.scores import Benchmark

Cells = dict[str, object]
"""One row of a table, by column."""

_ERROR_NOTE = "mean ± standard error; ≥, ≤ or ≈ for a bound"
_HIGHEST_SHOWN = 0.999


def all_scores(benchmark: "Benchmark") -> Table:
    """A row for each policy in each scenario in which it has a score."""
    rows = []
    for scenario in benchmark.scenarios:
        for policy in benchmark.scored(scenario):
            cells = _cells_of(benchmark.scores[policy, scenario])
            rows.append(_labelled(benchmark, policy, scenario, cells))
    return _table(f"seed {benchmark.seed}: {_ERROR_NOTE}", rows)


def scores_in_env(benchmark: "Benchmark", env: str) -> Table:
    """One environment's scores, each with its difference from the first policy's.

    A policy that failed in a scenario, or does not fit it, has a row that says so.
    """
    scenarios = benchmark.by_env()[env]
    first = next((policy for policy, _ in benchmark.scores_in(scenarios)), "")
    rows = []
    for scenario in scenarios:
        metric = benchmark.points[scenario].metric.name
        pairs = benchmark.pairs(scenario)
        for policy in benchmark.policies:
            if (policy, scenario) in benchmark.scores:
                cells = _cells_of(benchmark.scores[policy, scenario])
            elif (policy, scenario) in benchmark.failures:
                cells = {metric: "failed"}
            elif (policy, scenario) in benchmark.misfits:
                cells = {metric: "no fit"}
            else:
                continue
            if (policy, first) in pairs:
                cells[f"minus {first}"] = benchmark.difference(policy, first, scenario)
            rows.append(_labelled(benchmark, policy, scenario, cells))
    return _table(f"{env}, seed {benchmark.seed}: {_ERROR_NOTE}", rows)


def ranking(benchmark: "Benchmark", suite: str) -> Table:
    """A suite's overall scores, the highest first, each with its lead over the next."""
    rows: dict[str, Cells] = {
        policy: {"policy": policy, "overall": score}
        for policy, score in benchmark.ranking(suite).items()
    }
    for policy, next_policy in itertools.pairwise(rows):
        chance = benchmark.chance_of_beating(policy, next_policy, suite)
        rows[policy]["times the next"] = benchmark.lead(policy, next_policy, suite)
        rows[policy]["chance of beating it"] = as_percentage(chance)
    n_scenarios = len(benchmark.suites[suite])
    title = (
        f"{suite}: times better than {benchmark.reference_of(suite)}, as a geometric mean over "
        f"{n_scenarios} {'scenario' if n_scenarios == 1 else 'scenarios'}"
    )
    return _table(title, list(rows.values()))


def as_percentage(chance: Probability) -> str:
    """A chance as text. It is "unknown" if it is a bound that rules nothing out."""
    is_all_but_certain = chance > _HIGHEST_SHOWN
    if chance.relation == "=":
        return f"over {_HIGHEST_SHOWN:.1%}" if is_all_but_certain else f"{float(chance):.1%}"
    if chance.relation == "≈" or (chance.relation == "≤" and is_all_but_certain):
        return "unknown"
    return f"{chance.relation} {min(float(chance), _HIGHEST_SHOWN):.1%}"


def _cells_of(score: Score) -> Cells:
    seen = score.seen
    cells: Cells = {"episodes": seen.episodes, seen.metric.name: seen}
    if seen.seeds:
        cells["seeds"] = len(seen.seeds)
    if seen.truncated:
        cells["% truncated"] = 100 * seen.truncated
    for name, gain in score.gains.items():
        cells[name.replace("_", " ")] = gain
    return cells


def _labelled(benchmark: "Benchmark", policy: str, scenario: str, cells: Cells) -> Cells:
    """`cells`, after the scenario, the values of any settings that vary, and the policy."""
    point = benchmark.points[scenario]
    return dict.fromkeys(["scenario", *point.values]) | point.row(policy, cells)


def _table(title: str, rows: list[Cells]) -> Table:
    """A table with every column that any row has, in the order of the fullest row."""
    fullest_first = sorted(rows, key=len, reverse=True)
    header = list(dict.fromkeys(itertools.chain(*fullest_first))) or ["policy"]
    return Table(title, header, [[row.get(name) for name in header] for row in rows])
