"""A benchmark as rows of plain values, for JSON, CSV and pandas.

Each view yields records, which hold labels and estimates. `rows` then gives every estimate the same
four columns, so no view can drop an error or a bound.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from fishworld.evaluation.benchmarking.gains import Score
from fishworld.evaluation.results import Estimate, Probability

if TYPE_CHECKING:
    from fishworld.evaluation.benchmarking.scores import Benchmark

Row = dict[str, Any]
Records = Iterator[dict[str, Any]]

RELATION_NAMES = {"=": "estimate", "≥": "lower bound", "≤": "upper bound", "≈": "both truncated"}


def rows(benchmark: "Benchmark", view: str) -> list[Row]:
    """The rows of one of the `VIEWS`, all with the same keys."""
    flat_rows = [_flattened(record) for record in VIEWS[view](benchmark)]
    blank = dict.fromkeys(itertools.chain(*flat_rows))
    return [blank | row for row in flat_rows]


def _flattened(record: dict[str, Any]) -> Row:
    row: Row = {}
    for name, value in record.items():
        if isinstance(value, Estimate):
            row[name] = value.mean
            row[f"{name}_stderr"] = value.stderr
            row[f"{name}_margin_95"] = value.margin
            row[f"{name}_is"] = RELATION_NAMES[value.relation]
        elif isinstance(value, Probability):
            row[name] = float(value)
            row[f"{name}_is"] = RELATION_NAMES[value.relation]
        else:
            row[name] = value
    return row


def _figures_of(score: Score) -> dict[str, Any]:
    """A score's sample, its result under each condition, and its gains."""
    seen = score.seen
    metric = seen.metric.name.replace(" ", "_")
    figures = {
        "env": seen.env,
        "episodes": seen.episodes,
        "seeds": len(seen.seeds) or 1,
        "metric": metric,
        metric: seen.figure,
        "truncated": seen.truncated,
    }
    for control, result in score.controls.items():
        figures[f"{control}_{metric}"] = result.figure
        figures[f"{control}_truncated"] = result.truncated
    return figures | score.gains


def _scores(benchmark: "Benchmark") -> Records:
    for (policy, scenario), score in benchmark.scores.items():
        yield benchmark.points[scenario].row(policy, _figures_of(score))


def _seeds(benchmark: "Benchmark") -> Records:
    for (policy, scenario), score in benchmark.scores.items():
        for seed, seen in score.seen.seeds.items():
            controls = {name: result.seeds[seed] for name, result in score.controls.items()}
            columns = {"training_seed": seed, **_figures_of(Score(seen, controls))}
            yield benchmark.points[scenario].row(policy, columns)


def _differences(benchmark: "Benchmark") -> Records:
    for scenario, point in benchmark.points.items():
        for policy, other in benchmark.pairs(scenario):
            difference = benchmark.difference(policy, other, scenario)
            yield point.row(policy, {"minus": other, "difference": difference})


def _overall(benchmark: "Benchmark") -> Records:
    for suite, scenarios in benchmark.suites.items():
        for policy, score in benchmark.ranking(suite).items():
            yield {
                "policy": policy,
                "suite": suite,
                "reference": benchmark.reference_of(suite),
                "scenarios": "; ".join(scenarios),
                "overall": score,
            }


def _leads(benchmark: "Benchmark") -> Records:
    for suite in benchmark.suites:
        for policy, other in itertools.combinations(benchmark.ranking(suite), 2):
            yield {
                "policy": policy,
                "over": other,
                "suite": suite,
                "lead": benchmark.lead(policy, other, suite),
                "chance_of_beating": benchmark.chance_of_beating(policy, other, suite),
            }


VIEWS: dict[str, Callable[["Benchmark"], Records]] = {
    "scores": _scores,
    "differences": _differences,
    "seeds": _seeds,
    "overall": _overall,
    "leads": _leads,
}
"""By the name that each has in `benchmark.json`, and as a CSV file."""
