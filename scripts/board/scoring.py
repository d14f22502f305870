"""Measuring what an entry holds: its scores and gains, and how it was trained."""

import csv
import dataclasses
import statistics
from collections.abc import Sequence
from pathlib import Path

import fishworld
from fishworld.errors import BadValueError, PolicyError
from fishworld.evaluation.benchmarking.scores import REFERENCE, Benchmark
from fishworld.evaluation.results import Estimate
from fishworld.protocols import PolicyLike
from fishworld.training.checkpoint import Point
from fishworld.training.curve import combined

from .entries import GAINS, Entry, ScenarioGains, ScenarioScore, Training, reference_in, suites_of
from .protocol import PROTOCOLS

_LEAST_SHARE_OF_BUDGET = 0.9
"""Seeds may stop a batch or so apart. One that stopped much earlier is unfinished."""


def with_scores(
    entry: Entry, policy: PolicyLike, suites: Sequence[str], scale: float, workers: int | None
) -> Entry:
    """`entry`, with the policy's new scores in these suites. It gets none where it does not fit."""
    scenarios = [name for suite in suites for name in suites_of(entry.env)[suite]]
    outcome = _benchmark(entry.name, policy, scenarios, scale, workers, gains=False)
    if scale < 1 and entry.name != reference_in(entry.env):
        outcome = _against_whole_reference(outcome, entry.env, workers)
    if entry.env in suites and entry.env not in outcome.overall[entry.name]:
        cause = "; ".join(outcome.causes(outcome.misfits)) or "one of its means is not above 0"
        raise BadValueError(f"{entry.name} has no overall score in {entry.env}: {cause}")

    overall = {suite: score for suite, score in entry.overall.items() if suite not in suites}
    scores = {name: scored for name, scored in entry.scores.items() if name not in scenarios}
    for (_, scenario), score in outcome.scores.items():
        reference = outcome.references[scenario]
        scores[scenario] = ScenarioScore(score.seen.episodes, score.seen.figure, reference.figure)
    return dataclasses.replace(entry, overall=overall | outcome.overall[entry.name], scores=scores)


def with_gains(entry: Entry, policy: PolicyLike, scale: float, workers: int | None) -> Entry:
    """`entry`, with the policy's gains in the scenarios that the protocol names for them."""
    scenarios = PROTOCOLS[entry.env].gain_scenarios
    outcome = _benchmark(entry.name, policy, scenarios, scale, workers, gains=True)
    gains = {}
    for (_, scenario), score in outcome.scores.items():
        shown = {name: gain for name, gain in score.gains.items() if name in GAINS}
        gains[scenario] = ScenarioGains(score.seen.episodes, shown)
    return dataclasses.replace(entry, gains=gains)


def training_of(curve_files: Sequence[Path], trained_in: str) -> Training:
    """How some runs were trained, from one CSV file for each, with the columns of `curve.csv`."""
    curves = [_read_curve(path) for path in curve_files]
    budgets = [curve[-1].steps for curve in curves]
    if min(budgets) < _LEAST_SHARE_OF_BUDGET * max(budgets):
        shortest = curve_files[budgets.index(min(budgets))]
        raise BadValueError(f"{shortest} ends at {min(budgets):,} of {max(budgets):,} steps")
    mean_curve = []
    for point in combined(curves):
        score = Estimate(point.mean, point.stderr, len(curves))
        mean_curve.append((point.steps, score.bounded(below=point.truncated > 0)))
    return Training(round(statistics.fmean(budgets)), len(curves), trained_in, mean_curve)


def _against_whole_reference(outcome: Benchmark, env: str, workers: int | None) -> Benchmark:
    """The same results, with the reference played on all of each scenario's episodes.

    On a few episodes the reference's own luck would raise or lower the overall score, and so make
    it hard to compare with those of other entries.
    """
    reference = reference_in(env)
    whole = _benchmark(reference, reference, outcome.scenarios, 1.0, workers, gains=False)
    results = dict(outcome.results)
    for key, part in outcome.results.items():
        if key.condition == REFERENCE:
            # The smaller sample is the start of the larger, so those episodes can still be paired.
            results[key] = dataclasses.replace(whole.results[key], worlds=part.worlds)
    return dataclasses.replace(outcome, results=results)


def _benchmark(
    name: str,
    policy: PolicyLike,
    scenarios: Sequence[str],
    scale: float,
    workers: int | None,
    gains: bool,
) -> Benchmark:
    outcome = fishworld.benchmark(
        {name: policy},
        scenarios=scenarios,
        scale=scale,
        gains=gains,
        workers=workers,
        progress=True,
    )
    if outcome.failures:
        raise PolicyError("\n".join(outcome.causes(outcome.failures)))
    return outcome


def _read_curve(path: Path) -> list[Point]:
    """Another trainer's file needs only the columns steps, mean and stderr."""
    optional = {"seconds": 0, "episodes": 0, "truncated": 0}
    try:
        rows = [optional | row for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())]
        curve = [Point.of([float(row[name]) for name in Point._fields]) for row in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise BadValueError(f"{path} needs numbers under steps, mean and stderr: {error}") from None
    if not curve:
        raise BadValueError(f"{path} has no points")
    return curve
