"""What a benchmark returns: one table of per-episode scores, and the figures made from it."""

import collections
import dataclasses
import functools
import html
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.errors import BadValueError
from fishworld.evaluation.benchmarking import rows as row_views
from fishworld.evaluation.benchmarking import tables as table_views
from fishworld.evaluation.benchmarking.controls import SEEN
from fishworld.evaluation.benchmarking.gains import Score
from fishworld.evaluation.benchmarking.overall import exponential, log_ratio
from fishworld.evaluation.benchmarking.points import Variation
from fishworld.evaluation.benchmarking.rows import Row
from fishworld.evaluation.results import Estimate, Probability, Result
from fishworld.evaluation.tables import Table, Tabular

Cell = tuple[str, str]
"""(policy, scenario)"""
REFERENCE = "reference"
"""The condition under which the table holds a scenario's reference."""


class Key(NamedTuple):
    """What a list of episodes was played with."""

    policy: str
    scenario: str
    condition: str
    """It is "seen" for the scenario as given, the name of a control, or "reference"."""


@dataclasses.dataclass(frozen=True, repr=False)
class Benchmark(Tabular):
    """The results of `fishworld.benchmark`. It prints as tables, and shows so in a notebook."""

    policies: tuple[str, ...]
    points: dict[str, Variation]
    """By the name that `scores` uses: a scenario's, and in a sweep its values after that."""
    seed: int
    results: dict[Key, Result]
    """Every episode's score, by policy, scenario and condition. All figures are made from this."""
    failures: dict[Cell, str]
    """Where a policy raised an error or returned a bad action, and how."""
    misfits: dict[Cell, str]
    """Where a policy was not run, because it cannot act there or cannot be copied, and why."""

    @functools.cached_property
    def scores(self) -> dict[Cell, Score]:
        """By policy and scenario, the result there with its controls and gains."""
        by_cell: dict[Cell, dict[str, Result]] = collections.defaultdict(dict)
        for key, result in self.results.items():
            if key.condition != REFERENCE:
                by_cell[key.policy, key.scenario][key.condition] = result
        return {cell: Score(results.pop(SEEN), results) for cell, results in by_cell.items()}

    @functools.cached_property
    def references(self) -> dict[str, Result]:
        """By scenario, the result of its reference."""
        results = self.results.items()
        return {key.scenario: result for key, result in results if key.condition == REFERENCE}

    def episode_scores(self) -> dict[str, NDArray[Any]]:
        """`results` as the columns of one long table, which `pandas.DataFrame` takes.

        It has a row for each policy, scenario, condition, training seed and episode. The score is
        the mean over that episode's focal agents. A single run's training seed is "".
        """
        blocks = collections.defaultdict(list)
        for key, pooled in self.results.items():
            for training_seed, result in (pooled.seeds or {"": pooled}).items():
                labels = key._asdict() | {"training_seed": training_seed}
                for name, label in labels.items():
                    blocks[name].append(np.full(result.episodes, label, object))
                blocks["episode"].append(np.arange(result.episodes))
                blocks["score"].append(result.samples)
        return {name: np.concatenate(arrays) for name, arrays in blocks.items()}

    # Scenario by scenario

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(self.points)

    def by_env(self) -> dict[str, list[str]]:
        """The scenarios of each environment, which share a metric and the kinds of gain."""
        groups: dict[str, list[str]] = {}
        for name, point in self.points.items():
            groups.setdefault(point.env, []).append(name)
        return groups

    def scored(self, scenario: str) -> list[str]:
        """The policies that have a score in a scenario."""
        return [policy for policy in self.policies if (policy, scenario) in self.scores]

    def scores_in(self, scenarios: list[str]) -> dict[Cell, Score]:
        """The part of `scores` that is about these scenarios."""
        cells = itertools.product(self.policies, scenarios)
        return {cell: self.scores[cell] for cell in cells if cell in self.scores}

    def pairs(self, scenario: str) -> list[tuple[str, str]]:
        """The pairs of policies whose scores can be subtracted. Those in unlike roles cannot."""
        episodes = {name: self.scores[name, scenario].seen.worlds for name in self.scored(scenario)}
        pairs = itertools.combinations(episodes, 2)
        return [(later, first) for first, later in pairs if episodes[first] == episodes[later]]

    def difference(self, policy: str, other: str, scenario: str) -> Estimate:
        """`policy`'s search time or return, minus `other`'s."""
        return self.scores[policy, scenario].seen - self.scores[other, scenario].seen

    # Over a suite of scenarios

    @property
    def suites(self) -> dict[str, list[str]]:
        """The scenarios that are scored together: an id's, and apart from them "ID held out"."""
        suites: dict[str, list[str]] = {}
        for name, point in self.points.items():
            if point.reference:
                suites.setdefault(point.suite, []).append(name)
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
        """The overall scores in one suite, the highest first."""
        scenarios = self._scenarios_in(suite)
        scores = {}
        for policy in self.policies:
            if (score := self.times_better(policy, scenarios)) is not None:
                scores[policy] = score
        return dict(sorted(scores.items(), key=lambda item: item[1].mean, reverse=True))

    def times_better(self, policy: str, scenarios: list[str]) -> Estimate | None:
        """The overall score over any scenarios that have a reference."""
        results = self._results_of(policy, scenarios)
        if results is None or not all(scenario in self.references for scenario in scenarios):
            return None
        log = log_ratio(results, [self.references[scenario] for scenario in scenarios])
        return None if log is None else exponential(log)

    def lead(self, policy: str, other: str, suite: str) -> Estimate:
        """`policy`'s overall score divided by `other`'s, paired."""
        return exponential(self._log_lead(policy, other, suite))

    def chance_of_beating(self, policy: str, other: str, suite: str) -> Probability:
        """How sure these episodes and seeds make us that `policy`'s overall score is the higher.

        If truncation makes the lead a bound, then this is one too, as its `relation` says.
        """
        return self._log_lead(policy, other, suite).chance_above_zero

    def reference_of(self, suite: str) -> str:
        """The name of the policy that a suite's overall scores are measured against."""
        references = (self.points[scenario].reference for scenario in self.suites[suite])
        return " or ".join(dict.fromkeys(policy.name for policy in references if policy))

    def _scenarios_in(self, suite: str) -> list[str]:
        return self.suites[one_of("suite", suite, self.suites)]

    def _results_of(self, policy: str, scenarios: list[str]) -> list[Result] | None:
        """A policy's result in each of these scenarios, or None if it lacks any."""
        keys = [Key(policy, scenario, SEEN) for scenario in scenarios]
        if not all(key in self.results for key in keys):
            return None
        return [self.results[key] for key in keys]

    def _log_lead(self, policy: str, other: str, suite: str) -> Estimate:
        scenarios = self._scenarios_in(suite)
        results = self._results_of(policy, scenarios)
        others = self._results_of(other, scenarios)
        log = log_ratio(results, others) if results and others else None
        if log is None:
            raise BadValueError(f"{policy!r} and {other!r} are not both scored in {suite}")
        return log

    # As rows, for files and pandas

    @property
    def rows(self) -> list[Row]:
        """A dictionary for each score, all with the same keys, as `pandas.DataFrame` takes."""
        return row_views.rows(self, "scores")

    @property
    def seed_rows(self) -> list[Row]:
        """The same for each run of the policies that have several."""
        return row_views.rows(self, "seeds")

    @property
    def difference_rows(self) -> list[Row]:
        """A row for each two policies in each scenario."""
        return row_views.rows(self, "differences")

    @property
    def overall_rows(self) -> list[Row]:
        """A row for each overall score."""
        return row_views.rows(self, "overall")

    @property
    def lead_rows(self) -> list[Row]:
        """A row for each policy's lead over each that ranks below it."""
        return row_views.rows(self, "leads")

    # As tables, for people

    def table(self) -> Table:
        """Every score with its gains, in one table."""
        return table_views.all_scores(self)

    def ranking_table(self, suite: str) -> Table:
        """The overall scores in one suite, each with its lead over the next."""
        return table_views.ranking(self, suite)

    def tables(self) -> list[Table]:
        """What it prints: the scores in each environment, and then each suite's ranking."""
        tables = [table_views.scores_in_env(self, env) for env in self.by_env()]
        tables += [self.ranking_table(suite) for suite in self.suites]
        return [table for table in tables if table.rows]

    def causes(self, problems: dict[Cell, str]) -> list[str]:
        """A line for each policy and cause among `failures` or `misfits`."""
        places: dict[tuple[str, str], list[str]] = {}
        for (policy, scenario), cause in problems.items():
            places.setdefault((policy, cause), []).append(scenario)
        lines = []
        for (policy, cause), (first, *rest) in places.items():
            where = f"{first} and {len(rest)} more" if rest else first
            lines.append(f"{policy} in {where}: {cause}")
        return lines

    def __repr__(self) -> str:
        problems = "\n".join(self.causes(self.misfits | self.failures))
        return "\n\n".join([*map(str, self.tables()), problems]).rstrip()

    def _repr_html_(self) -> str:
        tables = [table._repr_html_() for table in self.tables()]
        causes = self.causes(self.misfits | self.failures)
        return "\n".join([*tables, *(f"<pre>{html.escape(cause)}</pre>" for cause in causes)])
