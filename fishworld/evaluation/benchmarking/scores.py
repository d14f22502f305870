"""What the benchmark has measured."""

import dataclasses
import itertools
from typing import Any, NamedTuple

from fishworld.evaluation.benchmarking.controls import GAINS
from fishworld.evaluation.benchmarking.points import Point
from fishworld.evaluation.results import Estimate, Result
from fishworld.protocols import SEARCH_TIME

Cell = tuple[str, str]
"""(policy, scenario)"""
Row = dict[str, Any]

ERROR_NOTE = "mean ± standard error; ≥, ≤ or ≈ if any search was truncated"
_RELATIONS = {"=": "estimate", "≥": "lower bound", "≤": "upper bound", "≈": "both truncated"}


@dataclasses.dataclass(frozen=True)
class Score:
    """One policy in one scenario. A gain is None if the game lacks its controls."""

    seen: Result
    controls: dict[str, Result]
    """The same worlds with neighbours "hidden" or only their "presence", "muted" or "scrambled"."""

    @property
    def hidden(self) -> Result | None:
        return self.controls.get("hidden")

    @property
    def search_time(self) -> Estimate | None:
        return self.seen.figure if self.seen.metric == SEARCH_TIME else None

    @property
    def gains(self) -> dict[str, Estimate]:
        """Paired, and positive if the policy does better, whichever way the metric runs."""
        gains = {}
        for name, gain in GAINS.items():
            if gain.worse in self.controls:
                worse = self.controls[gain.worse]
                better = self.controls[gain.better] if gain.better else self.seen
                gains[name] = worse - better if self.seen.metric.lower_is_better else better - worse
        return gains

    @property
    def presence_gain(self) -> Estimate | None:
        return self.gains.get("presence_gain")

    @property
    def move_gain(self) -> Estimate | None:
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
    points: dict[str, Point]
    """By the name that `scores` uses: a scenario's, and in a sweep its values after that."""
    seed: int
    scores: dict[Cell, Score] = dataclasses.field(default_factory=dict)
    failures: dict[Cell, str] = dataclasses.field(default_factory=dict)
    """Where a policy raised or returned a bad action, and how."""
    misfits: dict[Cell, str] = dataclasses.field(default_factory=dict)
    """Where a policy was not run, because it cannot act in that world or be copied, and why."""

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(self.points)

    def difference(self, policy: str, other: str, scenario: str) -> Estimate:
        """`policy`'s search time or return, minus `other`'s."""
        return self.scores[policy, scenario].seen - self.scores[other, scenario].seen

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
            seen, metric = score.seen, score.seen.metric.name.replace(" ", "_")
            row = {"policy": policy, **self.points[scenario].columns, "env": seen.env}
            row |= {"episodes": seen.episodes, "metric": metric}
            for prefix, result in {"": seen, **score.controls}.items():
                row |= _columns(f"{prefix}_{metric}".lstrip("_"), result.figure)
                row[f"{prefix}_truncated".lstrip("_")] = result.truncated
            for name, gain in score.gains.items():
                row |= _columns(name, gain)
            rows.append(row)
        keys = dict.fromkeys(itertools.chain(*rows))
        return [keys | row for row in rows]

    @property
    def difference_rows(self) -> list[Row]:
        return [
            {"policy": policy, "minus": other, **point.columns}
            | _columns("difference", self.difference(policy, other, scenario))
            for scenario, point in self.points.items()
            for policy, other in self.pairs(scenario)
        ]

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
        return tables

    def _shown(self, scenario: str, first: str) -> list[Row]:
        rows: list[Row] = []
        point, pairs = self.points[scenario], self.pairs(scenario)
        for policy in self.policies:
            cell = policy, scenario
            row = {name: "" if rows else value for name, value in point.columns.items()}
            row["policy"] = policy
            if score := self.scores.get(cell):
                row |= {"worlds": f"{score.seen.episodes:,}", point.metric.name: score.seen}
                if score.seen.truncated:
                    row["truncated"] = f"{100 * score.seen.truncated:.3g}%"
                row |= {name.replace("_", " "): gain for name, gain in score.gains.items()}
                if (policy, first) in pairs:
                    row[f"minus {first}"] = self.difference(policy, first, scenario)
            elif cell in self.failures or cell in self.misfits:
                row["worlds"] = ""
                row[point.metric.name] = "failed" if cell in self.failures else "no fit"
            else:
                continue
            rows.append(row)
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


def _columns(name: str, figure: Estimate) -> Row:
    return {
        name: figure.mean,
        f"{name}_stderr": figure.stderr,
        f"{name}_margin_95": figure.margin,
        f"{name}_is": _RELATIONS[figure.relation],
    }
