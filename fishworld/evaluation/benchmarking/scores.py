"""What the benchmark has measured."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np

from fishworld.checks import one_of
from fishworld.errors import BadValueError
from fishworld.evaluation.benchmarking.controls import GAINS, SEEN
from fishworld.evaluation.benchmarking.overall import exponential, log_ratio
from fishworld.evaluation.benchmarking.points import Variation
from fishworld.evaluation.results import Estimate, Result
from fishworld.protocols import SEARCH_TIME

Cell = tuple[str, str]
"""(policy, scenario)"""
Row = dict[str, Any]

ERROR_NOTE = "mean ± standard error; ≥, ≤ or ≈ for a bound"
HELD_OUT = " held out"
_RELATIONS = {"=": "estimate", "≥": "lower bound", "≤": "upper bound", "≈": "both truncated"}


@dataclasses.dataclass(frozen=True)
class Score:
    """One policy in one scenario. A gain is None if the game lacks its controls."""

    seen: Result
    controls: dict[str, Result]
    """The same worlds with neighbours "hidden" or "random", a focal fish that is "deaf", hears
    "babble" or is "silent", or a signalling channel that is "muted" or "scrambled"."""

    @property
    def hidden(self) -> Result | None:
        return self.controls.get("hidden")

    @property
    def search_time(self) -> Estimate | None:
        return self.seen.figure if self.seen.metric == SEARCH_TIME else None

    @property
    def gains(self) -> dict[str, Estimate]:
        """Paired, and positive if the policy does better, whichever way the metric runs."""
        results, gains = {SEEN: self.seen, **self.controls}, {}
        for name, (controls, better) in GAINS.items():
            for worse in (each for each in controls if each in results and better in results):
                gains[name] = _advantage(results[better], results[worse])
        if "move_gain" in gains and gains["move_gain"].stderr:
            is_misled = gains["presence_gain"].interval_95[1] < 0
            gains["move_gain"] = gains["move_gain"].bounded(above=is_misled)
        return gains

    @property
    def presence_gain(self) -> Estimate | None:
        return self.gains.get("presence_gain")

    @property
    def move_gain(self) -> Estimate | None:
        """An upper bound if random neighbours mislead the policy."""
        return self.gains.get("move_gain")

    @property
    def social_gain(self) -> Estimate | None:
        return self.gains.get("social_gain")

    @property
    def message_gain(self) -> Estimate | None:
        return self.gains.get("message_gain")

    @property
    def content_gain(self) -> Estimate | None:
        return self.gains.get("content_gain")

    @property
    def speech_gain(self) -> Estimate | None:
        return self.gains.get("speech_gain")


def _advantage(result: Result, other: Result) -> Estimate:
    if np.array_equal(result.scores, other.scores):  # Then they were also truncated alike.
        return result * 0
    return other - result if result.metric.lower_is_better else result - other


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        padded = ([line[0].ljust(first), *map(str.rjust, line[1:], widths)] for line in lines)
        return "\n".join([self.title, *("  ".join(line).rstrip() for line in padded)])


@dataclasses.dataclass(frozen=True, repr=False)
class Benchmark:
    policies: tuple[str, ...]
    points: dict[str, Variation]
    """By the name that `scores` uses: a scenario's, and in a sweep its values after that."""
    seed: int
    scores: dict[Cell, Score] = dataclasses.field(default_factory=dict)
    failures: dict[Cell, str] = dataclasses.field(default_factory=dict)
    """Where a policy raised or returned a bad action, and how."""
    misfits: dict[Cell, str] = dataclasses.field(default_factory=dict)
    """Where a policy was not run, because it cannot act in that world or be copied, and why."""
    references: dict[str, Result] = dataclasses.field(default_factory=dict)
    """By scenario, the result of its reference."""

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(self.points)

    def difference(self, policy: str, other: str, scenario: str) -> Estimate:
        """`policy`'s search time or return, minus `other`'s."""
        return self.scores[policy, scenario].seen - self.scores[other, scenario].seen

    @property
    def suites(self) -> dict[str, list[str]]:
        """The scenarios that are scored together: an id's, and apart from them "ID held out"."""
        suites: dict[str, list[str]] = {}
        for name, point in self.points.items():
            if point.reference:
                suites.setdefault(point.env + HELD_OUT * point.held_out, []).append(name)
        return suites

    @property
    def overall(self) -> dict[str, dict[str, Estimate]]:
        """By policy and suite: how many times better than the reference, as a geometric mean.

        A policy has no score in a suite if it lacks one of its scenarios, or a mean is not above 0.
        """
        overall: dict[str, dict[str, Estimate]] = {policy: {} for policy in self.policies}
        for suite in self.suites:
            for policy, score in self.ranking(suite).items():
                overall[policy][suite] = score
        return overall

    def ranking(self, suite: str) -> dict[str, Estimate]:
        """The overall scores in one suite, the best first."""
        scenarios = self.suites[one_of("suite", suite, self.suites)]
        scores = {policy: self.times_better(policy, scenarios) for policy in self.policies}
        scored = {policy: score for policy, score in scores.items() if score}
        return dict(sorted(scored.items(), key=lambda item: -item[1].mean))

    def times_better(self, policy: str, scenarios: list[str]) -> Estimate | None:
        """The overall score over any scenarios that have a reference."""
        if not all((policy, each) in self.scores and each in self.references for each in scenarios):
            return None
        # A reference's step limit is part of the yardstick, and makes no score a bound.
        references = [dataclasses.replace(self.references[each], truncated=0) for each in scenarios]
        log = log_ratio([self.scores[policy, each].seen for each in scenarios], references)
        return log and exponential(log)

    def lead(self, policy: str, other: str, suite: str) -> Estimate:
        """`policy`'s overall score over `other`'s, paired."""
        return exponential(self._log_lead(policy, other, suite))

    def chance_of_beating(self, policy: str, other: str, suite: str) -> float:
        """How sure we can be, given these worlds and seeds, that its overall score is higher."""
        return self._log_lead(policy, other, suite).chance_above_zero

    def _log_lead(self, policy: str, other: str, suite: str) -> Estimate:
        scenarios = self.suites[one_of("suite", suite, self.suites)]
        cells = [[(name, each) for each in scenarios] for name in (policy, other)]
        if all(cell in self.scores for some in cells for cell in some) and (
            log := log_ratio(*([self.scores[cell].seen for cell in some] for some in cells))
        ):
            return log
        raise BadValueError(f"{policy!r} and {other!r} are not both scored in {suite}")

    def scored(self, scenario: str) -> list[str]:
        return [policy for policy in self.policies if (policy, scenario) in self.scores]

    def pairs(self, scenario: str) -> list[tuple[str, str]]:
        """Those that can be subtracted. An Alice and a Bob cannot."""
        worlds = {name: self.scores[name, scenario].seen.worlds for name in self.scored(scenario)}
        pairs = itertools.combinations(worlds, 2)
        return [(later, first) for first, later in pairs if worlds[first] == worlds[later]]

    def by_env(self) -> dict[str, list[str]]:
        """The scenarios of each environment, which share a metric and the kinds of gain."""
        groups: dict[str, list[str]] = {}
        for name, point in self.points.items():
            groups.setdefault(point.env, []).append(name)
        return groups

    def scores_in(self, scenarios: list[str]) -> dict[Cell, Score]:
        cells = itertools.product(self.policies, scenarios)
        return {cell: self.scores[cell] for cell in cells if cell in self.scores}

    @property
    def rows(self) -> list[Row]:
        """A dictionary for each score, all with the same keys, as `pandas.DataFrame` takes."""
        rows = []
        for (policy, scenario), score in self.scores.items():
            rows.append(self.points[scenario].row(policy, _score_columns(score)))
        return _with_same_keys(rows)

    @property
    def seed_rows(self) -> list[Row]:
        """The same for each run of the policies that have several."""
        rows = []
        for (policy, scenario), score in self.scores.items():
            for label, seen in score.seen.seeds.items():
                own = Score(
                    seen, {name: each.seeds[label] for name, each in score.controls.items()}
                )
                columns = {"training_seed": label, **_score_columns(own)}
                rows.append(self.points[scenario].row(policy, columns))
        return _with_same_keys(rows)

    @property
    def difference_rows(self) -> list[Row]:
        return [
            point.row(policy, {"minus": other} | _columns("difference", difference))
            for scenario, point in self.points.items()
            for policy, other in self.pairs(scenario)
            for difference in [self.difference(policy, other, scenario)]
        ]

    @property
    def overall_rows(self) -> list[Row]:
        return [
            {"policy": policy, "suite": suite, "reference": self.reference_of(suite)}
            | {"scenarios": "; ".join(scenarios), **_columns("overall", score)}
            for suite, scenarios in self.suites.items()
            for policy, score in self.ranking(suite).items()
        ]

    @property
    def lead_rows(self) -> list[Row]:
        return [
            {"policy": policy, "over": other, "suite": suite}
            | _columns("lead", self.lead(policy, other, suite))
            | {"chance_of_beating": self.chance_of_beating(policy, other, suite)}
            for suite in self.suites
            for policy, other in itertools.combinations(self.ranking(suite), 2)
        ]

    def reference_of(self, suite: str) -> str:
        references = (self.points[each].reference for each in self.suites[suite])
        return " or ".join(dict.fromkeys(each.name for each in references if each))

    def tables(self) -> list[Table]:
        tables = []
        for env, scenarios in self.by_env().items():
            scores = self.scores_in(scenarios)
            first = next(iter(scores), ("",))[0]
            rows = [row for scenario in scenarios for row in self._shown(scenario, first)]
            header = list(dict.fromkeys(itertools.chain(*sorted(rows, key=len, reverse=True))))
            cells = [[str(row.get(name, "")) for name in header] for row in rows]
            if rows:
                tables.append(Table(f"{env}, seed {self.seed}: {ERROR_NOTE}", header, cells))
        return tables + [self.ranking_table(each) for each in self.suites if self.ranking(each)]

    def ranking_table(self, suite: str) -> Table:
        ranking, n_scenarios = self.ranking(suite), len(self.suites[suite])
        rows = [[policy, str(score), "", ""] for policy, score in ranking.items()]
        for row, pair in zip(rows, itertools.pairwise(ranking), strict=False):
            row[2:] = str(self.lead(*pair, suite)), as_chance(self.chance_of_beating(*pair, suite))
        title = (
            f"{suite}: times better than {self.reference_of(suite)}, as a geometric mean over "
            f"{n_scenarios} scenario{'s' * (n_scenarios > 1)}"
        )
        header = ["policy", "overall", "times the next", "chance of beating it"]
        width = len(header) if len(rows) > 1 else 2
        return Table(title, header[:width], [row[:width] for row in rows])

    def _shown(self, scenario: str, first: str) -> list[Row]:
        rows: list[Row] = []
        point, pairs = self.points[scenario], self.pairs(scenario)
        for policy in self.policies:
            cell = policy, scenario
            if score := self.scores.get(cell):
                own: Row = {"worlds": f"{score.seen.episodes:,}", point.metric.name: score.seen}
                if score.seen.seeds:
                    own["seeds"] = len(score.seen.seeds)
                if score.seen.truncated:
                    own["truncated"] = f"{100 * score.seen.truncated:.3g}%"
                own |= {name.replace("_", " "): gain for name, gain in score.gains.items()}
                if (policy, first) in pairs:
                    own[f"minus {first}"] = self.difference(policy, first, scenario)
            elif cell in self.failures or cell in self.misfits:
                problem = "failed" if cell in self.failures else "no fit"
                own = {"worlds": "", point.metric.name: problem}
            else:
                continue
            row = point.row(policy, own)
            place = {name: "" if rows else row[name] for name in ("scenario", *point.values)}
            rows.append(place | row | place)
        return rows

    def causes(self, problems: dict[Cell, str]) -> list[str]:
        """A line for each policy and cause among `failures` or `misfits`."""
        places: dict[tuple[str, str], list[str]] = {}
        for (policy, scenario), cause in problems.items():
            places.setdefault((policy, cause), []).append(scenario)
        return [
            f"{policy} in {first}{f' and {len(rest)} more' * bool(rest)}: {cause}"
            for (policy, cause), (first, *rest) in places.items()
        ]

    def __repr__(self) -> str:
        problems = "\n".join(self.causes(self.misfits | self.failures))
        return "\n\n".join([*map(str, self.tables()), problems]).rstrip()


def as_chance(chance: float) -> str:
    return "over 99.9%" if chance > 0.999 else f"{chance:.1%}"


def _with_same_keys(rows: list[Row]) -> list[Row]:
    keys = dict.fromkeys(itertools.chain(*rows))
    return [keys | row for row in rows]


def _score_columns(score: Score) -> Row:
    seen, metric = score.seen, score.seen.metric.name.replace(" ", "_")
    row = {"env": seen.env, "episodes": seen.episodes, "seeds": len(seen.seeds) or 1}
    row["metric"] = metric
    for prefix, result in {"": seen, **score.controls}.items():
        row |= _columns(f"{prefix}_{metric}".lstrip("_"), result.figure)
        row[f"{prefix}_truncated".lstrip("_")] = result.truncated
    for name, gain in score.gains.items():
        row |= _columns(name, gain)
    return row


def _columns(name: str, figure: Estimate) -> Row:
    return {
        name: figure.mean,
        f"{name}_stderr": figure.stderr,
        f"{name}_margin_95": figure.margin,
        f"{name}_is": _RELATIONS[figure.relation],
    }
