"""Solving the game that a sample estimates. Nothing here plays an episode.

At a *rest point*, all policies that have a share (the residents) earn the same. It is an
equilibrium if none of the other policies (the outsiders) earns more.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, root
from scipy.special import softmax

from fishworld.evaluation.results import Float64Array
from fishworld.populations.sample import Replicates, Sample, errors, replicated, support_of

CLEAR = 3
"""By how many standard errors a gain must differ from zero to count."""

_ROUNDING = 1e-7
"""Payoffs tie exactly if they are this close, as a share of the sample's `scale`."""
_FLAT = 1e-4
"""A slope counts as zero below this, in the same units."""
_LEAST_SHARE = 1e-6
_FINITE_DIFFERENCE = 1e-4
_MOST_STARTS = 30
_MOST_STEPS = 50
_NEGLIGIBLE = 0.5
"""A gain of fewer standard errors than this is not worth another start."""


def z_scores(sample: Sample, values: Replicates) -> Float64Array:
    """Differences of payoffs in their own standard errors. An exact tie gives next to nothing."""
    return values[0] / (errors(values) + _ROUNDING * sample.scale)  # type: ignore[no-any-return]


def clearest_invader(sample: Sample, gains: Replicates) -> int | None:
    """The policy that gains most surely, if any clearly does."""
    certainty = z_scores(sample, gains)
    return int(certainty.argmax()) if certainty.max() > CLEAR else None


class RestPoint(NamedTuple):
    """A rest point, as a sample estimates it."""

    sample: Sample
    shares: Replicates
    gains: Replicates
    """An outsider's error counts that of the shares. A resident's is for these very shares."""
    growth: Replicates
    """How fast the worst disturbance among the residents grows, under replicator dynamics."""
    is_isolated: bool
    """False if the residents tie exactly, so that it lies on a line of rest points."""
    invader: int | None

    @property
    def stable(self) -> bool | None:
        """Whether replicator dynamics return to it, or None if that is too close to tell."""
        is_outsider = self.shares[0] == 0
        rates = np.column_stack([self.growth, self.gains[:, is_outsider]])
        worst = z_scores(self.sample, rates).max()
        return None if abs(worst) <= 2 else bool(worst < 0)


class _Equations:
    """The conditions for a rest point with the same residents as `shares`.

    The unknowns are the logarithms of each resident's odds against the last one, so that no share
    can fall below zero. Replicator dynamics are then simply d(odds)/dt = leads.
    """

    def __init__(self, sample: Sample, shares: Float64Array, tied: int | None = None) -> None:
        """`tied` is an outsider that must also earn what the residents do."""
        self._sample = sample
        self._residents = list(support_of(shares))
        *self._compared, self._last = self._residents
        self.start = np.log(shares[self._compared] / shares[self._last])
        if tied is not None:
            self._compared.append(tied)

    def shares(self, odds: Replicates) -> Replicates:
        shares = np.zeros((len(odds), self._sample.arena.n_policies))
        shares[:, self._residents] = softmax(np.column_stack([odds, np.zeros(len(odds))]), axis=1)
        return shares

    def leads(self, odds: Replicates) -> Replicates:
        """How much better each policy does than the last resident."""
        payoffs = self._sample.arena.sign * self._sample.payoffs(self.shares(odds))
        return payoffs[:, self._compared] - payoffs[:, [self._last]]

    def jacobian(self, odds: Replicates) -> Replicates:
        steps = _FINITE_DIFFERENCE * np.eye(odds.shape[1])
        differences = [self.leads(odds + step) - self.leads(odds - step) for step in steps]
        return np.stack(differences, axis=-1) / (2 * _FINITE_DIFFERENCE)

    def has_no_flat_direction(self, odds: Float64Array) -> bool:
        slopes = np.linalg.svd(self.jacobian(odds[None])[0], compute_uv=False)
        return bool(slopes.min() > _FLAT * self._sample.scale)


def solve(sample: Sample, start: Float64Array, tied: int | None = None) -> Float64Array | None:
    """The shares of a rest point with the same residents as `start`, if one is found from there.

    With `tied`, it must be the only point nearby at which that outsider earns the same too.
    """
    if np.count_nonzero(start) == 1:
        return start
    equations = _Equations(sample, start, tied)

    def residuals(odds: Float64Array) -> Float64Array:
        [leads] = equations.leads(odds[None])
        # Once a share has all but vanished, stop the solver, which would follow it to infinity.
        has_vanished = np.ptp([*odds, 0]) > -np.log(_LEAST_SHARE / 10)
        return np.where(has_vanished, 0, leads)

    # SciPy also computes a covariance, which we do not use, and which overflows where policies tie.
    with np.errstate(over="ignore", invalid="ignore"):
        odds = root(
            residuals,
            equations.start,
            method="hybr" if tied is None else "lm",  # Only the second takes an extra equation.
            options={"factor": 1, "eps": 1e-10},
        ).x
    [shares] = equations.shares(odds[None])
    is_solved = np.abs(equations.leads(odds[None])).max() < _ROUNDING * sample.scale
    if not is_solved or shares[start > 0].min() < _LEAST_SHARE:
        return None
    return shares if tied is None or equations.has_no_flat_direction(odds) else None


def rest_point_at(sample: Sample, shares: Float64Array) -> RestPoint:
    """The rest point with these shares, and its errors."""
    held = replicated(shares)
    if np.count_nonzero(shares) == 1:
        moved, growth, is_isolated = held, np.full(len(held), -sample.scale), True
    else:
        # Each replicate's own rest point is so near that one step of Newton's method finds it.
        equations = _Equations(sample, shares)
        odds = replicated(equations.start)
        leads = equations.leads(odds)
        left, slopes, right = np.linalg.svd(equations.jacobian(odds[:1])[0])
        is_steep = slopes > _FLAT * sample.scale
        inverse = (left[:, is_steep] / slopes[is_steep]) @ right[is_steep]
        odds -= (leads - leads[0]) @ inverse
        moved, is_isolated = equations.shares(odds), bool(is_steep.all())
        growth = np.linalg.eigvals(equations.jacobian(odds)).real.max(axis=1)
    gains = np.where(held > 0, sample.gains(held), sample.gains(moved))
    return RestPoint(sample, moved, gains, growth, is_isolated, clearest_invader(sample, gains))


def settle(sample: Sample, start: Float64Array) -> RestPoint | None:
    """The rest point that is found from `start`, with the same residents."""
    shares = solve(sample, start)
    return None if shares is None else rest_point_at(sample, shares)


def least_exploitable(sample: Sample, rng: np.random.Generator) -> Float64Array:
    """Shares at which no policy gains, whether or not some tie.

    Nash's theorem says that there are such shares. This minimises the squares of the positive
    gains (McKelvey, 1998), from random starts until they vanish.
    """

    def violations(weights: Float64Array) -> Float64Array:
        shares = weights / weights.sum()
        [gains] = sample.gains(shares[None]) / sample.scale
        return np.concatenate([np.maximum(gains, 0), shares * gains, [weights.sum() - 1]])

    attempts = []
    for start in rng.dirichlet(np.ones(sample.arena.n_policies), _MOST_STARTS):
        fit = least_squares(
            violations, start, bounds=(0, 1), method="dogbox", gtol=1e-14, max_nfev=_MOST_STEPS
        )
        attempts.append(fit)
        gains = sample.gains(replicated(fit.x / fit.x.sum()))
        if z_scores(sample, gains).max() < _NEGLIGIBLE:
            break
    weights = min(attempts, key=lambda fit: fit.cost).x
    weights[weights < _LEAST_SHARE] = 0
    return weights / weights.sum()  # type: ignore[no-any-return]
