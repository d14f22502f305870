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
from fishworld.information.arrays import finite_array, probabilities
from fishworld.information.inputs import Floats
from fishworld.information.mutual import mutual_information
from fishworld.information.update import NotConvergedError

_TIE = 1e-14
"""Utilities that differ by this share of the largest differ only by rounding."""
_TOLERANCE = 1e-8
"""How far above the least information, in nats, an iteration may stop."""
_MAX_ITERATIONS = 200_000
_LEAST_SHARE = 1e-100


class Strategy(NamedTuple):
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
    With a `level`, any strategy counts whose expected utility is at least that (3.6).
    """
    decision = _Decision(utility, prior)
    if level is None:
        return decision.best
    highest = decision.best.utility + decision.margin
    level = real_number("level (at most the best expected utility)", level, -math.inf, highest)
    return decision.reaching(level)


def trade_off(
    utility: ArrayLike, prior: ArrayLike | None = None, *, n_points: int = 21
) -> list[Strategy]:
    """The cheapest strategies at even levels, from the best blind one to the optimal one (3.6)."""
    n_points = whole_number("n_points", n_points, 2, 10_000)
    decision = _Decision(utility, prior)
    levels = np.linspace(decision.blind.utility, decision.best.utility, n_points)
    return [decision.reaching(level) for level in levels]


class _Decision:
    def __init__(self, utility: ArrayLike, prior: ArrayLike | None) -> None:
        table = finite_array("utility", utility)
        if table.ndim != 2 or not table.size:
            raise BadValueError(f"utility must be a [state, action] table, not shape {table.shape}")
        chances = probabilities("prior", np.ones(len(table)) if prior is None else prior)
        if chances.shape != table.shape[:1]:
            raise BadValueError(f"prior must list {len(table)} states, not shape {chances.shape}")
        # States with equal utilities get equal policies, so they are solved as one.
        self._utility, self._kind = np.unique(table, axis=0, return_inverse=True)
        self._prior = np.bincount(self._kind.ravel(), chances).astype(np.float64)
        self._regret = self._utility.max(axis=1, keepdims=True) - self._utility
        self.margin = _TIE * float(abs(table).max())
        self.best = self._cheapest(np.where(self._regret <= self.margin, 1.0, 0.0))
        always = np.arange(table.shape[1]) == (self._prior @ self._utility).argmax()
        self.blind = self._strategy(np.tile(always, (len(self._prior), 1)).astype(np.float64))

    def reaching(self, level: float) -> Strategy:
        """Close in on the convex trade-off, each time at the slope of the chord across `level`."""
        low, high = self.blind, self.best
        if level >= high.utility - self.margin:
            return high
        if level <= low.utility:
            return low
        while True:
            slope = (high.bits - low.bits) / (high.utility - low.utility)
            found = self._cheapest(np.exp(-slope * math.log(2) * self._regret))
            below_chord = low.bits + slope * (found.utility - low.utility) - found.bits
            if below_chord < 10 * _TOLERANCE or not low.utility < found.utility < high.utility:
                break
            low, high = (found, high) if found.utility < level else (low, found)
        share = (level - low.utility) / (high.utility - low.utility)
        mixed = np.empty_like(self._utility)
        mixed[self._kind.ravel()] = (1 - share) * low.policy + share * high.policy
        return self._strategy(mixed)

    def _cheapest(self, appeal: Floats) -> Strategy:
        # States that never occur have no say, but still get a policy.
        occurs = self._prior > 0
        policy = appeal * _blahut_arimoto(self._prior[occurs], appeal[occurs])
        return self._strategy(policy / policy.sum(axis=1, keepdims=True))

    def _strategy(self, policy: Floats) -> Strategy:
        joint = self._prior[:, None] * policy
        utility = float((joint * self._utility).sum())
        return Strategy(mutual_information(joint, base=2), utility, policy[self._kind.ravel()])


def _blahut_arimoto(prior: Floats, appeal: Floats) -> Floats:
    """The shares of the actions that maximise the mean of log(appeal @ shares) over the states."""

    def growth_at(shares: Floats) -> Floats:
        return (prior / (appeal @ shares)) @ appeal

    shares, stride = np.full(appeal.shape[1], 1 / appeal.shape[1]), 1.0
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
            shares, growth, stride = trial, growth_there, min(2 * stride, 1e12)
        else:
            stride = max(stride / 4, 1.0)
    raise NotConvergedError(f"Blahut-Arimoto did not converge in {_MAX_ITERATIONS:,} iterations")
