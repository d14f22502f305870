"""Means with standard errors: `Estimate`, and the `Result` of an evaluation.

An estimate remembers how each episode, and each training seed, moved its mean. So sums and
differences of estimates from the same episodes get the right (paired) error. It also remembers
whether its mean is only a bound, as when `max_steps` cut some searches short, and passes that on.
"""

import copy
import dataclasses
import math
import numbers
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.errors import BadTypeError, BadValueError
from fishworld.protocols import SEARCH_TIME, Metric

Float64Array = NDArray[np.float64]

_RELATIONS = {(False, False): "=", (True, False): "≥", (False, True): "≤", (True, True): "≈"}
"""By whether a mean may lie below the true value, and whether it may lie above it."""


class _Arithmetic:
    """Sums, differences and multiples of whatever has a `figure`."""

    __array_ufunc__ = None  # So that a NumPy number on the left also ends up in these methods.

    @property
    def figure(self) -> "Estimate":
        raise NotImplementedError

    def __add__(self, other: "_Arithmetic | float") -> "Estimate":
        if isinstance(other, _Arithmetic):
            _check_paired(self.figure.worlds, other.figure.worlds)
            return Estimate.total([self.figure, other.figure])
        if not isinstance(other, numbers.Real):
            raise BadTypeError(f"an estimate cannot be added to {other!r:.40}")
        return self.figure.mapped(self.figure.mean + float(other), slope=1)

    def __mul__(self, factor: float) -> "Estimate":
        if not isinstance(factor, numbers.Real):
            raise BadTypeError(f"an estimate is scaled by a number, not by {factor!r:.40}")
        return self.figure.mapped(self.figure.mean * float(factor), slope=float(factor))

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: "_Arithmetic | float") -> "Estimate":
        if other is self:  # This is exactly zero, even if the estimate is only a bound.
            return self * 0
        return self + -other

    def __rsub__(self, other: float) -> "Estimate":
        return -self + other

    def __neg__(self) -> "Estimate":
        return self * -1

    def __truediv__(self, divisor: float) -> "Estimate":
        return self * (1 / divisor)


class _Deviations(NamedTuple):
    """What a standard error is made of. The squares in each array add up to a variance of a mean.

    They are linear in the samples, so those of a sum of estimates are the sums of their own.
    """

    episodes: Float64Array
    """[episode]"""
    seeds: Mapping[Hashable, Float64Array]
    """[seed], for each independent set of training runs."""
    noise: Mapping[Hashable, Float64Array]
    """[seed, episode], for each set of runs: what neither the seed nor the episode explains."""

    def scaled(self, factor: float) -> "_Deviations":
        return _Deviations(
            factor * self.episodes,
            {runs: factor * part for runs, part in self.seeds.items()},
            {runs: factor * part for runs, part in self.noise.items()},
        )

    def plus(self, other: "_Deviations") -> "_Deviations":
        return _Deviations(
            _padded_sum(self.episodes, other.episodes),
            _sums_by_runs(self.seeds, other.seeds),
            _sums_by_runs(self.noise, other.noise),
        )

    def errors(self) -> list[tuple[int, float]]:
        """The sample size and the standard error of each independent source of error.

        The seeds' means and the episodes' means both contain the seed-by-episode noise. So it is
        taken out of the episodes' part, as in a two-way analysis of variance.
        """
        episode_variance = float(np.square(self.episodes).sum())
        noise_variance = sum(float(np.square(part).sum()) for part in self.noise.values())
        episode_error = math.sqrt(np.maximum(episode_variance - noise_variance, 0))
        seed_errors = [(len(part), float(np.linalg.norm(part))) for part in self.seeds.values()]
        return [(len(self.episodes), episode_error), *seed_errors]


class Probability(float):
    """A probability that may be only a bound. It is then printed with its `relation`."""

    relation = "="

    def __format__(self, spec: str) -> str:
        return _marked(self.relation, format(float(self), spec))

    def __repr__(self) -> str:
        return format(self)


@dataclasses.dataclass(repr=False, order=True, unsafe_hash=True)
class Estimate(_Arithmetic):
    """A mean over independent samples. It prints as the mean ± one standard error.

    It can be scaled. Estimates from the same episodes can also be added, subtracted and averaged,
    and the error is then computed episode by episode. For any others that raises an error.
    """

    mean: float
    stderr: float
    count: int
    """The number of samples: of episodes, or of training seeds if those are fewer."""
    relation: str = dataclasses.field(default="=", compare=False, kw_only=True)
    """How the true value stands to the mean: =, ≥ for a lower bound, ≤ for an upper bound, or ≈
    if it may lie on either side, as for a difference of two lower bounds."""
    worlds: Mapping[str, Any] | None = dataclasses.field(default=None, compare=False, kw_only=True)
    """What two estimates must share to be paired."""
    _deviations: _Deviations | None = dataclasses.field(default=None, compare=False, kw_only=True)

    @classmethod
    def of(cls, samples: ArrayLike, worlds: Mapping[str, Any] | None = None) -> "Estimate":
        """The mean of `samples`. Give a result's `worlds` to pair it with that result."""
        values = np.asarray(samples, np.float64)
        deviations = _Deviations(_deviations_of(values), seeds={}, noise={})
        return cls._from(float(values.mean()), deviations, worlds)

    def across_seeds(self, means: ArrayLike, runs: Hashable) -> "Estimate":
        """The same mean, with an error that also counts how much training runs differ.

        `means` is [run, episode]. It can be just each run's mean, but the error is then somewhat
        too large, since the noise of single episodes counts twice. Estimates with equal `runs`
        are paired seed by seed. Other runs are independent.
        """
        table = np.asarray(means, np.float64)
        if table.ndim == 1:
            seeds, noise = _deviations_of(table), {}
        else:
            seeds, noise = _deviations_of(table.mean(axis=1)), {runs: _noise_of(table)}
        deviations = self._known_deviations().plus(_Deviations(np.zeros(0), {runs: seeds}, noise))
        return self._from(self.mean, deviations, self.worlds, self.relation)

    @classmethod
    def total(cls, terms: Sequence["Estimate"]) -> "Estimate":
        """The sum of evaluations with one seed, even of different scenarios and sample sizes.

        Their k-th episodes come from one random stream, so only different k are independent.
        """
        first, *rest = terms
        deviations = first._known_deviations()
        for term in rest:
            deviations = deviations.plus(term._known_deviations())
        worlds = first.worlds if all(term.worlds == first.worlds for term in rest) else None
        return cls._from(sum(term.mean for term in terms), deviations, worlds).bounded(
            below=any(term.may_be_too_low for term in terms),
            above=any(term.may_be_too_high for term in terms),
        )

    @classmethod
    def _from(
        cls,
        mean: float,
        deviations: _Deviations,
        worlds: Mapping[str, Any] | None,
        relation: str = "=",
    ) -> "Estimate":
        counts, errors = zip(*deviations.errors(), strict=True)
        stderr = math.sqrt(sum(error**2 for error in errors))
        return cls(
            mean, stderr, min(counts), relation=relation, worlds=worlds, _deviations=deviations
        )

    def _known_deviations(self) -> _Deviations:
        if self._deviations is None:
            raise BadValueError(f"{self} has no samples episode by episode; use Estimate.of")
        return self._deviations

    def mapped(self, mean: float, slope: float) -> "Estimate":
        """A function of this estimate, given its value and slope here (the delta method)."""
        mapped = Estimate(mean, abs(slope) * self.stderr, self.count, worlds=self.worlds)
        if self._deviations is not None:
            mapped._deviations = self._deviations.scaled(slope)
        if slope > 0:
            return mapped.bounded(below=self.may_be_too_low, above=self.may_be_too_high)
        if slope < 0:
            return mapped.bounded(below=self.may_be_too_high, above=self.may_be_too_low)
        return mapped

    def bounded(self, below: bool = False, above: bool = False) -> "Estimate":
        """The same, marked as a bound: the mean may lie `below` the truth, or `above` it."""
        marked = copy.copy(self)
        sides = self.may_be_too_low or bool(below), self.may_be_too_high or bool(above)
        marked.relation = _RELATIONS[sides]
        return marked

    @property
    def may_be_too_low(self) -> bool:
        """Whether the true value may be any amount higher, whatever the error says."""
        return self.relation in "≥≈"

    @property
    def may_be_too_high(self) -> bool:
        """Whether the true value may be any amount lower, whatever the error says."""
        return self.relation in "≤≈"

    @property
    def figure(self) -> "Estimate":
        return self

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval, from Student's t."""
        return self._margin(0.975)

    @property
    def interval_95(self) -> tuple[float, float]:
        """The 95% confidence interval. That of a bound is infinite on its open side."""
        low = -math.inf if self.may_be_too_high else self.mean - self.margin
        high = math.inf if self.may_be_too_low else self.mean + self.margin
        return low, high

    @property
    def chance_above_zero(self) -> Probability:
        """The greatest confidence with which a one-sided interval leaves out zero.

        If the estimate is a bound then so is this, and it has the same `relation`.
        """
        confidence = self._confidence_in_sign()
        chance = Probability(confidence if self.mean > 0 else 1 - confidence)
        chance.relation = self.relation
        return chance

    def _confidence_in_sign(self) -> float:
        from scipy.optimize import brentq

        distance, nearly_one = abs(self.mean), 1 - 1e-9
        if distance == 0:
            return 0.5
        if distance > self._margin(nearly_one):
            return 1.0
        return float(brentq(lambda level: self._margin(level) - distance, 0.5, nearly_one))

    def _margin(self, level: float) -> float:
        from scipy.special import stdtrit  # Slow to import, and most evaluations do not need it.

        # Each source has its own t (Banerjee, 1961). Welch's pooled one covers too little when a
        # few seeds happen to agree.
        errors = self._deviations.errors() if self._deviations else [(self.count, self.stderr)]
        return math.hypot(*(stdtrit(count - 1, level) * error for count, error in errors))

    # It unpacks as (mean, stderr, count). It must have no length, or NumPy would take it for a
    # row of three numbers, and `np.mean` of estimates would average all three.
    def __iter__(self) -> Iterator[float]:
        return iter((self.mean, self.stderr, self.count))

    def __getitem__(self, index: int | slice) -> Any:
        return (self.mean, self.stderr, self.count)[index]

    def __repr__(self) -> str:
        return _marked(self.relation, with_error(self.mean, self.stderr))

    def as_json(self) -> dict[str, Any]:
        """The mean and the error, and the `relation` too if the mean is only a bound."""
        content: dict[str, Any] = {"mean": self.mean, "stderr": json_number(self.stderr)}
        if self.relation != "=":
            content["relation"] = self.relation
        return content


def _marked(relation: str, text: str) -> str:
    return text if relation == "=" else f"{relation} {text}"


def _deviations_of(values: Float64Array) -> Float64Array:
    """Differences from the mean, scaled so that their squares add up to its squared error."""
    n = len(values)
    scale = math.sqrt(n * (n - 1)) if n > 1 else math.nan
    return (values - float(values.mean())) / scale


def _noise_of(table: Float64Array) -> Float64Array:
    """The residuals of [seed, episode], scaled like the deviations of the seeds and episodes."""
    n_seeds, n_episodes = table.shape
    residuals: Float64Array = table - table.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    degrees_of_freedom = (n_seeds - 1) * (n_episodes - 1)
    return residuals / (math.sqrt(table.size * degrees_of_freedom) or math.nan)


def _padded_sum(first: Float64Array, second: Float64Array) -> Float64Array:
    """The sum of two arrays, the last axis of which may be shorter in one of them."""
    shorter, longer = sorted((first, second), key=lambda part: part.shape[-1])
    total = longer.copy()
    total[..., : shorter.shape[-1]] += shorter
    return total


def _sums_by_runs(
    first: Mapping[Hashable, Float64Array], second: Mapping[Hashable, Float64Array]
) -> dict[Hashable, Float64Array]:
    sums = dict(first)
    for runs, part in second.items():
        sums[runs] = _padded_sum(sums[runs], part) if runs in sums else part
    return sums


def _check_paired(mine: Mapping[str, Any] | None, theirs: Mapping[str, Any] | None) -> None:
    if mine is None or theirs is None:
        raise BadValueError(
            "one of these estimates has no samples episode by episode (its `worlds` is None), so "
            "the error of their sum or difference is unknown; use their means instead"
        )
    for name in {**mine, **theirs}:
        if mine.get(name) != theirs.get(name):
            raise BadValueError(
                f"these results are from different episodes ({name} is {mine.get(name)!r:.40} in "
                f"one and {theirs.get(name)!r:.40} in the other), so they cannot be added or "
                "subtracted in pairs"
            )


def with_error(mean: float, error: float) -> str:
    """The text "mean ± error", with two significant digits of the error."""
    if not math.isfinite(error):
        return f"{mean:.4g} ± ?"
    places = 1 - math.floor(math.log10(error)) if error else 2
    places = min(max(places, 0), 6)
    return f"{mean:z.{places}f} ± {error:.{places}f}"


def json_number(value: float) -> float | None:
    """JSON has no NaN or infinity, so those become null."""
    return value if math.isfinite(value) else None


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(_Arithmetic):
    """A policy's mean search time, or its mean return. It adds and scales like an `Estimate`."""

    policy: str
    env: str
    settings: dict[str, Any]
    seed: int
    actions: str | None
    """For a trained policy, "sampled" or "deterministic"."""
    metric: Metric
    scores: NDArray[Any]
    """[episode, focal agent]: each one's search time or return."""
    truncated: float
    """The share of searches that `max_steps` cut short."""
    worlds: dict[str, Any]
    """What two results must share to have met the same episodes."""
    per_agent: bool = False
    """Whether `returns` has an axis of agents."""
    seeds: dict[str, "Result"] = dataclasses.field(default_factory=dict)
    """For several training seeds, each one's own result. `scores` are then their means."""
    _runs: Hashable = None
    groups: dict[str, "Result"] = dataclasses.field(default_factory=dict)
    """With `groups=True`, the result of the "focal" fish and of each policy among the others."""
    episodes: int = dataclasses.field(init=False)
    mean: float = dataclasses.field(init=False)
    """A lower bound if any search was truncated."""
    stderr: float = dataclasses.field(init=False)
    """Over episodes, since the agents of one are not independent, and over any `seeds`."""

    def __post_init__(self) -> None:
        figure = self.figure
        object.__setattr__(self, "mean", figure.mean)
        object.__setattr__(self, "stderr", figure.stderr)
        object.__setattr__(self, "episodes", len(self.scores))

    @staticmethod
    def of_seeds(seeds: Mapping[str, "Result"], runs: Hashable, policy: str) -> "Result":
        """The mean of runs in the same episodes. Equal `runs` pair results seed by seed."""
        results = list(seeds.values())
        first = results[0]
        for each in results[1:]:
            _check_paired(first.worlds, each.worlds)

        # Each run has its own copy of the co-players that it was trained among, under a name of
        # its own. So the groups of different runs are matched by their order.
        matched_groups = zip(*(each.groups.values() for each in results), strict=True)
        groups = {}
        for name, members in zip(first.groups, matched_groups, strict=True):
            group_policy = policy if members[0].policy == first.policy else members[0].policy
            by_seed = dict(zip(seeds, members, strict=True))
            groups[name] = Result.of_seeds(by_seed, runs, group_policy)

        return dataclasses.replace(
            first,
            policy=policy,
            scores=np.mean([each.scores for each in results], axis=0),
            truncated=sum(each.truncated for each in results) / len(results),
            seeds=dict(seeds),
            _runs=runs,
            groups=groups,
        )

    @property
    def samples(self) -> Float64Array:
        """The values whose mean is `mean`: one for each episode."""
        return self.scores.mean(axis=1)  # type: ignore[no-any-return]

    @property
    def search_times(self) -> Any:
        """The `scores` if they are search times, and otherwise None."""
        return self.scores if self.metric == SEARCH_TIME else None

    @property
    def returns(self) -> Any:
        """The `scores` if they are returns. With a single agent, they have no axis of agents."""
        if self.metric == SEARCH_TIME:
            return None
        return self.scores if self.per_agent else self.scores[:, 0]

    @property
    def figure(self) -> Estimate:
        """The mean and its error, as an `Estimate`."""
        figure = Estimate.of(self.samples, self.worlds).bounded(below=self.truncated > 0)
        if not self.seeds:
            return figure
        return figure.across_seeds([each.samples for each in self.seeds.values()], self._runs)

    @property
    def interval_95(self) -> tuple[float, float]:
        """The 95% confidence interval. It has no upper end if any search was truncated."""
        return self.figure.interval_95

    def __str__(self) -> str:
        return str(self.figure)

    def __repr__(self) -> str:
        sample = f"{self.episodes:,} episodes"
        if self.seeds:
            sample = f"{len(self.seeds)} seeds of {sample}"
        return f"<{self.policy} in {self.env}: {self.metric.name} {self}, from {sample}>"

    def as_json(self) -> dict[str, Any]:
        """The result as plain values. What does not apply to it is left out."""
        groups = {
            name: group._summary() | {"n_agents": group.scores.shape[1]}
            for name, group in self.groups.items()
        }
        content = {
            "policy": self.policy,
            "env": self.env,
            "settings": self.settings,
            "seed": self.seed,
            "episodes": self.episodes,
            "actions": self.actions,
            "truncated": self.truncated,
            "search_times": None if self.search_times is None else self.search_times.tolist(),
            "returns": None if self.returns is None else self.returns.tolist(),
            "groups": groups or None,
            "seeds": {name: each._summary() for name, each in self.seeds.items()} or None,
        }
        present = {name: value for name, value in content.items() if value is not None}
        return self._summary() | present

    def _summary(self) -> dict[str, Any]:
        return {"mean": self.mean, "stderr": json_number(self.stderr), "truncated": self.truncated}
