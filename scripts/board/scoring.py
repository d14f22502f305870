"""Measuring what an entry holds: its scores and gains, and how it was trained."""

import csv
import dataclasses
import statistics
from collections.abc import Sequence
from pathlib import Path

import fishworld
from fishworld.errors import BadValueError, PolicyError
from fishworld.evaluation.benchmarking.scores import Benchmark
from fishworld.evaluation.results import Estimate
from fishworld.protocols import PolicyLike

from .entries import GAINS, Entry, ScenarioGains, ScenarioScore, Training, suites_of
from .protocol import PROTOCOLS


def with_scores(
    entry: Entry, policy: PolicyLike, suites: Sequence[str], scale: float, workers: int | None
) -> Entry:
    """`entry`, with the policy's new scores in these suites. It gets none where it does not fit."""
    scenarios = [name for suite in suites for name in suites_of(entry.env)[suite]]
    outcome = _benchmark(entry, policy, scenarios, scale, workers, gains=False)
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
    outcome = _benchmark(entry, policy, scenarios, scale, workers, gains=True)
    gains = {}
    for (_, scenario), score in outcome.scores.items():
        shown = {name: gain for name, gain in score.gains.items() if name in GAINS}
        gains[scenario] = ScenarioGains(score.seen.episodes, shown)
    return dataclasses.replace(entry, gains=gains)


def training_of(curve_files: Sequence[Path], trained_in: str) -> Training:
    """How some runs were trained, from one CSV file for each, with the columns of `curve.csv`."""
    curves = [_read_curve(path) for path in curve_files]
    if len({len(curve) for curve in curves}) > 1:
        lengths = ", ".join(
            f"{path} has {len(curve)}" for path, curve in zip(curve_files, curves, strict=True)
        )
        raise BadValueError(f"every seed's curve must have as many points, but {lengths}")
    mean_curve = [_mean_point(points) for points in zip(*curves, strict=True)]
    last_steps, _ = mean_curve[-1]
    return Training(last_steps, len(curves), trained_in, mean_curve)


def _benchmark(
    entry: Entry,
    policy: PolicyLike,
    scenarios: Sequence[str],
    scale: float,
    workers: int | None,
    gains: bool,
) -> Benchmark:
    outcome = fishworld.benchmark(
        {entry.name: policy},
        scenarios=scenarios,
        scale=scale,
        gains=gains,
        workers=workers,
        progress=True,
    )
    if outcome.failures:
        raise PolicyError("\n".join(outcome.causes(outcome.failures)))
    return outcome


def _read_curve(path: Path) -> list[tuple[int, Estimate]]:
    curve = []
    try:
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
            score = Estimate(float(row["mean"]), float(row["stderr"]), count=0)
            is_bound = float(row.get("truncated") or 0) > 0
            curve.append((int(row["steps"]), score.bounded(below=is_bound)))
    except (KeyError, TypeError, ValueError) as error:
        raise BadValueError(f"{path} needs numbers under steps, mean and stderr: {error}") from None
    if not curve:
        raise BadValueError(f"{path} has no points")
    return curve


def _mean_point(points: Sequence[tuple[int, Estimate]]) -> tuple[int, Estimate]:
    """The mean of one point of each seed's curve, with its error over the seeds."""
    if len(points) == 1:
        return points[0]
    steps = round(statistics.fmean(steps for steps, _ in points))
    mean = Estimate.of([score.mean for _, score in points])
    return steps, mean.bounded(below=any(score.may_be_too_low for _, score in points))
