"""What the benchmark has measured."""

import dataclasses
import itertools
from typing import NamedTuple

from fishworld.evaluation.results import Estimate, Result, with_error


class Figure(NamedTuple):
    """An estimate, and how truncated searches qualify it."""

    estimate: Estimate
    relation: str
    """One of =, ≥ and ≤, or ≈ for a difference of two lower bounds."""

    @classmethod
    def of(cls, result: Result) -> "Figure":
        return cls(Estimate.of(result.samples), "≥" if result.truncated else "=")

    @classmethod
    def difference(cls, first: Result, second: Result) -> "Figure":
        """Paired: both met the same worlds."""
        relation = [["=", "≤"], ["≥", "≈"]][first.truncated > 0][second.truncated > 0]
        return cls(Estimate.of(first.samples - second.samples), relation)

    def __str__(self) -> str:
        """The mean with its 95% interval."""
        text = with_error(self.estimate.mean, self.estimate.margin)
        return text if self.relation == "=" else f"{self.relation} {text}"


@dataclasses.dataclass(frozen=True)
class Score:
    """One policy in one scenario."""

    seen: Result
    hidden: Result
    """The same worlds with neighbours hidden."""

    @property
    def search_time(self) -> Figure:
        return Figure.of(self.seen)

    @property
    def social_gain(self) -> Figure:
        """The moves that seeing neighbours saves."""
        return Figure.difference(self.hidden, self.seen)


Cell = tuple[str, str]
"""(policy, scenario)"""


@dataclasses.dataclass(frozen=True)
class Benchmark:
    policies: tuple[str, ...]
    scenarios: tuple[str, ...]
    seed: int
    scores: dict[Cell, Score] = dataclasses.field(default_factory=dict, repr=False)
    failures: dict[Cell, str] = dataclasses.field(default_factory=dict)
    """Where a policy raised or returned a bad action, and how."""
    misfits: dict[Cell, str] = dataclasses.field(default_factory=dict)
    """Where a trained policy was not run, because it needs another sensor range."""

    def difference(self, policy: str, other: str, scenario: str) -> Figure:
        """`policy`'s search time minus `other`'s."""
        first, second = self.scores[policy, scenario], self.scores[other, scenario]
        return Figure.difference(first.seen, second.seen)

    def scored(self, scenario: str) -> list[str]:
        return [policy for policy in self.policies if (policy, scenario) in self.scores]

    def pairs(self, scenario: str) -> list[tuple[str, str]]:
        return [(later, first) for first, later in itertools.combinations(self.scored(scenario), 2)]
