"""Relevant information: the least that a strategy must know of the state to earn a utility.

Paragraph numbers are those of Salge and Polani, "Digested Information as an Information Theoretic
Motivation for Social Interaction" (JASSS 14(1), 2011).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fishworld.checks import real_number, whole_number
from fishworld.errors import BadValueError
from fishworld.information.arrays import Floats, probabilities, rounding_of, utility_table
from fishworld.information.divergences import mutual_information
from fishworld.information.update import NotConvergedError

_TOLERANCE = 1e-8
"""How far above the least information, in nats, an iteration may stop."""
_MAX_ITERATIONS = 200_000
_LEAST_SHARE = 1e-100
"""An action keeps this share, since one that fell to zero could never come back."""


class Strategy(NamedTuple):
    """A way to act, with the information that it uses and the expected utility that it gets."""

    bits: float
    """I(state; action)"""
    utility: float
    policy: Floats
    """[state, action]: the probability of each action."""


def relevant_information(
    utility: ArrayLike, prior: ArrayLike | None = None, *, level: float | None = None
) -> Strategy:
    """The strategy with the least information among the optimal ones (3.4).

    `utility` is a [state, action] table, and states are equally likely unless there is a `prior`.
    An entry of -inf forbids the action in that state.
    With a `level`, any strategy counts whose expected utility is at least that (3.6).
    """
    decision = _Decision(utility, prior)
    if level is None:
        return decision.strategy(decision.best)
    highest = decision.highest + decision.margin
    level = real_number("level (at most the best expected utility)", level, -math.inf, highest)
    return decision.strategy(decision.within(decision.highest - level))


def trade_off(
    utility: ArrayLike, prior: ArrayLike | None = None, *, n_points: int = 21
) -> list[Strategy]:
    """The cheapest strategies at even levels, from the best blind one to the optimal one (3.6)."""
    n_points = whole_number("n_points", n_points, 2, 10_000)
    decision = _Decision(utility, prior)
    regrets = np.linspace(decision.blind.regret, decision.best.regret, n_points)
    return [decision.strategy(decision.within(regret)) for regret in regrets]


class _Point(NamedTuple):
    """A strategy as `_Decision` works with it: one row of `policy` for each kind of state."""

    bits: float
    regret: float
    """The expected utility that it forgoes. Unlike the utility, it loses no digits to an offset."""
    policy: Floats


class _Decision:
    """A decision problem, and the strategies that use the least information for their regret.

    That is a rate-distortion problem, in which the regret is the distortion. Its two ends are
    `best`, which has no regret, and `blind`, which uses the least information.
    """

    def __init__(self, utility: ArrayLike, prior: ArrayLike | None) -> None:
        table = utility_table(utility)
        prior = probabilities("prior", np.ones(len(table)) if prior is None else prior)
        if prior.shape != table.shape[:1]:
            raise BadValueError(f"prior must list {len(table)} states, not shape {prior.shape}")
        tops = table.max(axis=1, keepdims=True)
        rounding = rounding_of(utility) * abs(tops)
        self.highest = float(prior @ tops[:, 0])
        """The best expected utility."""
        self.margin = float(prior @ rounding[:, 0])
        """How far rounding may have moved that."""
        regrets = np.where(tops - table < rounding, 0.0, tops - table)

        # States with equal regrets get equal policies, so they are solved as one kind.
        regrets, self._kind = np.unique(regrets, axis=0, return_inverse=True)
        self._prior = np.bincount(self._kind.ravel(), prior).astype(np.float64)
        self._allowed = np.isfinite(regrets)
        self._regrets = np.where(self._allowed, regrets, 0.0)
        self.best = self._cheapest(1.0 * (regrets == 0))
        self.blind = self._blindest()

    def strategy(self, point: _Point) -> Strategy:
        """A point in the user's terms: with its utility, and a row for every state."""
        return Strategy(point.bits, self.highest - point.regret, point.policy[self._kind.ravel()])

    def within(self, regret: float) -> _Point:
        """The strategy with the least information among those with at most this regret.

        The trade-off is a convex curve. Two points on it enclose the regret. The point whose
        tangent is parallel to their chord replaces one of them, until the chord lies on the curve.
        """
        low, high = self.blind, self.best
        if regret >= low.regret:
            return low
        if regret <= 0:
            return high
        while True:
            span = low.regret - high.regret
            rise = max(high.bits - low.bits, 0.0)
            with np.errstate(over="ignore"):
                appeal = 2.0 ** -(rise * np.minimum(self._regrets / span, 1e300))
            found = self._cheapest(self._allowed * appeal)
            below_chord = low.bits + rise * ((low.regret - found.regret) / span) - found.bits
            if below_chord < 10 * _TOLERANCE or not high.regret < found.regret < low.regret:
                break
            if found.regret > regret:
                low = found
            else:
                high = found
        share = (regret - high.regret) / span
        return self._point(share * low.policy + (1 - share) * high.policy)

    def _blindest(self) -> _Point:
        """The best single action or, if each is forbidden somewhere, the least information."""
        safe = self._allowed[self._prior > 0].all(axis=0)
        if not safe.any():
            return self._cheapest(1.0 * self._allowed)
        action = np.where(safe, self._prior @ self._regrets, np.inf).argmin()
        always = np.arange(self._allowed.shape[1]) == action
        return self._point(np.where(self._allowed[:, [action]], always, self.best.policy))

    def _cheapest(self, appeal: Floats) -> _Point:
        """The optimum in which an action's probability is its `appeal` times its overall share."""
        # States that never occur have no say, but still get a policy.
        occurs = self._prior > 0
        policy = appeal * _blahut_arimoto(self._prior[occurs], appeal[occurs])
        return self._point(policy / policy.sum(axis=1, keepdims=True))

    def _point(self, policy: Floats) -> _Point:
        """A policy with its information and its regret."""
        joint = self._prior[:, None] * policy
        regret = float((joint * self._regrets).sum())
        return _Point(mutual_information(joint, base=2), regret, policy)


def _blahut_arimoto(prior: Floats, appeal: Floats) -> Floats:
    """The shares of the actions that maximise the mean of log(appeal @ shares) over the states."""

    def growth_at(shares: Floats) -> Floats:
        return (prior / (appeal @ shares)) @ appeal

    n_actions = appeal.shape[1]
    shares = np.full(n_actions, 1 / n_actions)
    stride = 1.0
    growth = growth_at(shares)
    for _ in range(_MAX_ITERATIONS):
        if math.log(growth.max()) < _TOLERANCE:  # Blahut's bound on the distance to the optimum.
            return shares
        # A stride of 1 is the classic step, which crawls where actions are nearly alike. Longer
        # ones are kept for as long as they still end uphill.
        trial = np.maximum(shares * (growth / growth.max()) ** stride, _LEAST_SHARE)
        trial /= trial.sum()
        growth_there = growth_at(trial)
        if stride == 1 or (growth_there - 1) @ (trial - shares) >= 0:
            shares, growth = trial, growth_there
            stride = min(2 * stride, 1e12)
        else:
            stride = max(stride / 4, 1.0)
    raise NotConvergedError(f"Blahut-Arimoto did not converge in {_MAX_ITERATIONS:,} iterations")
