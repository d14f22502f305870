"""What an evaluation returns."""

import copy
import dataclasses
import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.errors import BadTypeError, BadValueError
from fishworld.protocols import SEARCH_TIME, Metric

_WORLDS = "worlds"
_RELATIONS = "=≥≤≈"
"""By index: 1 if a mean may lie below the truth, plus 2 if it may lie above."""


class _Linear:
    """Sums, differences and multiples of whatever has a `figure`."""

    __array_ufunc__ = None  # Or a NumPy factor would take an estimate for three numbers.

    @property
    def figure(self) -> "Estimate":
        raise NotImplementedError

    def __add__(self, other: "_Linear | float") -> "Estimate":
        if isinstance(other, _Linear):
            _check_paired(self.figure.worlds, other.figure.worlds)
            return Estimate.total([self.figure, other.figure])
        if not isinstance(other, numbers.Real):
            raise BadTypeError(f"an estimate cannot be added to {other!r:.40}")
        return self.figure.mapped(self.figure.mean + float(other), slope=1)

    def __mul__(self, factor: float) -> "Estimate":
        if not isinstance(factor, numbers.Real):
            raise BadTypeError(f"an estimate is scaled by a number, not by {factor!r:.40}")
        return self.figure.mapped(self.figure.mean * float(factor), slope=float(factor))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "_Linear | float") -> "Estimate":
        return self * 0 if other is self else self + -other

    def __rsub__(self, other: float) -> "Estimate":
        return -self + other

    def __neg__(self) -> "Estimate":
        return self * -1

    def __truediv__(self, divisor: float) -> "Estimate":
        return self * (1 / divisor)


class _Summary(NamedTuple):
    mean: float
    stderr: float
    count: int  # type: ignore[assignment]


class Estimate(_Linear, _Summary):  # type: ignore[misc]
    """A mean over independent samples. It prints as the mean ± one standard error.

    It can be scaled. Estimates from the same worlds can be added and subtracted, and the error is
    then taken world by world. Any others refuse.
    """

    relation = "="
    """One of =, ≥ and ≤, or ≈ for a difference of two lower bounds."""
    worlds: Mapping[str, Any] | None = None
    """What two estimates must share to be paired."""
    _deviations: Mapping[Hashable, NDArray[np.float64]] = MappingProxyType({})
    """For the worlds, and for each set of seeds: each one's part. The squares sum to stderr²."""

    @classmethod
    def of(cls, samples: ArrayLike, worlds: Mapping[str, Any] | None = None) -> "Estimate":
        """With a result's `worlds`, and a sample for each, it is paired with that result."""
        values = np.asarray(samples, np.float64)
        return cls._from(float(values.mean()), {_WORLDS: _deviations_of(values)}, worlds)

    def across_seeds(self, means: ArrayLike, runs: Hashable) -> "Estimate":
        """The same mean, with an error that also counts the spread of training runs' `means`.

        Estimates with equal `runs` are paired seed by seed. Other runs are independent.
        """
        parts = {**self._deviations, (runs,): _deviations_of(np.asarray(means, np.float64))}
        return self._from(self.mean, parts, self.worlds, self.relation)

    @classmethod
    def total(cls, terms: Sequence["Estimate"]) -> "Estimate":
        """The sum of evaluations with one seed, even of different scenarios and samples.

        Their k-th worlds come from one random stream, so only different k are independent.
        """
        parts: dict[Hashable, NDArray[np.float64]] = {}
        doubts = 0
        for term in terms:
            doubts |= _RELATIONS.index(term.relation)
            for source, part in term._deviations.items():
                shorter, longer = sorted((parts.get(source, part[:0]), part), key=len)
                parts[source] = longer + np.pad(shorter, (0, len(longer) - len(shorter)))
        worlds = terms[0].worlds if all(each.worlds == terms[0].worlds for each in terms) else None
        return cls._from(sum(term.mean for term in terms), parts, worlds, _RELATIONS[doubts])

    @classmethod
    def _from(
        cls,
        mean: float,
        parts: Mapping[Hashable, NDArray[np.float64]],
        worlds: Mapping[str, Any] | None,
        relation: str = "=",
    ) -> "Estimate":
        variance = sum(float(np.square(part).sum()) for part in parts.values())
        estimate = cls(mean, math.sqrt(variance), min(map(len, parts.values())))
        estimate._deviations, estimate.worlds, estimate.relation = parts, worlds, relation
        return estimate

    def mapped(self, mean: float, slope: float) -> "Estimate":
        """A function of this estimate, given its value and slope here (the delta method)."""
        mapped = Estimate(mean, abs(slope) * self.stderr, self.count)
        mapped._deviations = {source: slope * part for source, part in self._deviations.items()}
        mapped.worlds = self.worlds
        if slope:
            mapped.relation = (_RELATIONS if slope > 0 else "=≤≥≈")[_RELATIONS.index(self.relation)]
        return mapped

    def bounded(self, below: bool = False, above: bool = False) -> "Estimate":
        """The same, marked as a bound: the mean may lie `below` the truth, or `above` it."""
        marked = copy.copy(self)
        marked.relation = _RELATIONS[
            _RELATIONS.index(self.relation) | bool(below) | 2 * bool(above)
        ]
        return marked

    @property
    def figure(self) -> "Estimate":
        return self

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval, from Student's t."""
        return self._margin(0.975)

    @property
    def chance_above_zero(self) -> float:
        """The greatest confidence with which a one-sided interval leaves out zero."""
        from scipy.optimize import brentq

        sure, size = 1 - 1e-9, abs(self.mean)
        if size > self._margin(sure):
            return float(self.mean > 0)
        chance = brentq(lambda level: self._margin(level) - size, 0.5, sure) if size else 0.5
        return float(chance if self.mean > 0 else 1 - chance)

    def _margin(self, level: float) -> float:
        from scipy.special import stdtrit  # Slow to import, and most evaluations do not need it.

        # Each source has its own t (Banerjee, 1961). Welch's pooled one covers too little when a
        # few seeds happen to agree.
        errors = [(len(part), float(np.linalg.norm(part))) for part in self._deviations.values()]
        return math.hypot(
            *(stdtrit(n - 1, level) * error for n, error in errors or [(self.count, self.stderr)])
        )

    @property
    def interval_95(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    def __str__(self) -> str:
        return f"{self.relation} {with_error(self.mean, self.stderr)}".removeprefix("= ")

    def as_json(self) -> dict[str, Any]:
        return {"mean": self.mean, "stderr": json_number(self.stderr)}


def _deviations_of(values: NDArray[np.float64]) -> NDArray[np.float64]:
    n = len(values)
    return (values - float(values.mean())) / (math.sqrt(n * (n - 1)) if n > 1 else math.nan)


def _check_paired(mine: Mapping[str, Any] | None, theirs: Mapping[str, Any] | None) -> None:
    if mine is None or theirs is None:
        raise BadValueError(
            "one of these estimates has no samples world by world, so the error of their sum or "
            "difference is unknown; use their means instead"
        )
    for name in {**mine, **theirs}:
        if mine.get(name) != theirs.get(name):
            raise BadValueError(
                f"these results are from different worlds ({name} is {mine.get(name)!r:.40} in one "
                f"and {theirs.get(name)!r:.40} in the other), so they cannot be added or "
                "subtracted in pairs"
            )


def with_error(mean: float, error: float) -> str:
    """Two significant digits of the error, and as many places of the mean."""
    if not math.isfinite(error):
        return f"{mean:.4g} ± ?"
    places = min(max(1 - math.floor(math.log10(error)), 0), 6) if error else 2
    return f"{mean:z.{places}f} ± {error:.{places}f}"


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


@dataclasses.dataclass(frozen=True, eq=False)
class Result(_Linear):
    """A policy's mean search time, or its mean return. It adds and scales like an `Estimate`."""

    policy: str
    env: str
    settings: dict[str, Any] = dataclasses.field(repr=False)
    seed: int
    actions: str | None
    """For a trained policy, "sampled" or "deterministic"."""
    metric: Metric = dataclasses.field(repr=False)
    scores: NDArray[Any] = dataclasses.field(repr=False)
    """[episode, focal agent]"""
    truncated: float
    """The share of searches that `max_steps` cut short."""
    worlds: dict[str, Any] = dataclasses.field(repr=False)
    """What two results must share to have met the same worlds."""
    per_agent: bool = dataclasses.field(default=False, repr=False)
    """Whether `returns` has an axis of agents."""
    seeds: dict[str, "Result"] = dataclasses.field(default_factory=dict, repr=False)
    """For several training seeds, each one's own result. `scores` are then their means."""
    _runs: Hashable = dataclasses.field(default=None, repr=False)
    groups: dict[str, "Result"] = dataclasses.field(default_factory=dict, repr=False)
    """With `groups=True`, the result of the "focal" fish and of each policy among the others."""
    episodes: int = dataclasses.field(init=False)
    mean: float = dataclasses.field(init=False)
    """A lower bound if any search was truncated."""
    stderr: float = dataclasses.field(init=False)
    """Over episodes, since the agents of one are not independent, and over any `seeds`."""

    def __post_init__(self) -> None:
        values = *self.figure[:2], len(self.scores)
        for name, value in zip(("mean", "stderr", "episodes"), values, strict=True):
            object.__setattr__(self, name, value)

    @staticmethod
    def of_seeds(seeds: Mapping[str, "Result"], runs: Hashable, policy: str) -> "Result":
        """The mean of runs in the same worlds. Equal `runs` pair results seed by seed."""
        first, *rest = results = list(seeds.values())
        for each in rest:
            _check_paired(first.worlds, each.worlds)
        # Each run keeps its own copy of those that it was trained among, so go by place.
        groups = zip(*(each.groups.values() for each in results), strict=True)
        return dataclasses.replace(
            first,
            policy=policy,
            scores=sum(each.scores for each in results) / len(results),  # type: ignore[arg-type]
            truncated=sum(each.truncated for each in results) / len(results),
            seeds=dict(seeds),
            _runs=runs,
            groups={
                name: Result.of_seeds(
                    dict(zip(seeds, parts, strict=True)),
                    runs,
                    policy if parts[0].policy == first.policy else parts[0].policy,
                )
                for name, parts in zip(first.groups, groups, strict=True)
            },
        )

    @property
    def samples(self) -> NDArray[np.float64]:
        """The values whose mean is `mean`: one for each episode."""
        return self.scores.mean(axis=1)  # type: ignore[no-any-return]

    @property
    def search_times(self) -> Any:
        """[world, focal fish], if that is what the game measures."""
        return self.scores if self.metric == SEARCH_TIME else None

    @property
    def returns(self) -> Any:
        """[world, focal fish] in any other fish world, and [episode] in a game of one agent."""
        if self.metric == SEARCH_TIME:
            return None
        return self.scores if self.per_agent else self.scores[:, 0]

    @property
    def figure(self) -> Estimate:
        figure = Estimate.of(self.samples, self.worlds).bounded(below=self.truncated > 0)
        means = [each.mean for each in self.seeds.values()]
        return figure.across_seeds(means, self._runs) if means else figure

    @property
    def interval_95(self) -> tuple[float, float]:
        return self.figure.interval_95

    def __str__(self) -> str:
        return str(self.figure)

    def as_json(self) -> dict[str, Any]:
        names = "policy", "env", "settings", "seed", "episodes", "actions", "truncated"
        values = {name: getattr(self, name) for name in (*names, "search_times", "returns")}
        values["groups"] = {
            name: group.figure.as_json()
            | {"truncated": group.truncated, "n_agents": group.scores.shape[1]}
            for name, group in self.groups.items()
        } or None
        values["seeds"] = {
            name: each.figure.as_json() | {"truncated": each.truncated}
            for name, each in self.seeds.items()
        } or None
        return self.figure.as_json() | {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in values.items()
            if value is not None
        }
