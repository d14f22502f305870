"""What each policy earns at any shares, estimated from worlds with sampled profiles."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, softmax, xlogy

from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.results import Estimate
from fishworld.populations.arena import Arena, Floats, Profiles, first_world

Support = tuple[int, ...]
"""The policies that have a share, in order."""
Replicates = Floats
"""[1 + group, ...]: a value from all worlds, and then from all but each group of them."""

_NEVER = -1e30
"""The logarithm of no weight."""


def n_profiles(n_agents: int, n_policies: int) -> int:
    return math.comb(n_agents + n_policies - 1, n_policies - 1)


def all_profiles(n_agents: int, n_policies: int) -> Profiles:
    dealt = itertools.combinations_with_replacement(range(n_policies), n_agents)
    return np.array([np.bincount(each, minlength=n_policies) for each in dealt])


class Scheme(NamedTuple):
    """A way to choose the profiles of some worlds."""

    purpose: str
    """Schemes that differ, if only in this, play different worlds."""
    n_worlds: int
    support: Support
    shares: tuple[float, ...] | None = None
    """The agents are drawn with these chances. Without them, all profiles are equally likely."""
    newcomer: int | None = None
    """One agent is not drawn, and follows this policy."""

    @classmethod
    def probe(cls, purpose: str, n_worlds: int, newcomer: int, shares: Floats) -> "Scheme":
        support = np.flatnonzero(shares)
        chances = np.maximum(shares[support].round(4), 1e-4)  # Rounding errors choose no worlds.
        return cls(purpose, n_worlds, tuple(support.tolist()), tuple(chances.tolist()), newcomer)

    @classmethod
    def survey(cls, arena: Arena, support: Support, purpose: str = "survey") -> "Scheme":
        wanted = 4 * n_profiles(arena.n_agents, len(support)) // (len(support) - 1) ** 2
        n_worlds = max(min(wanted, 2 * arena.episodes), arena.share_of_episodes(10))
        return cls(purpose, n_worlds, support)

    def draw(self, arena: Arena) -> tuple[Profiles, Profiles]:
        """The profiles, in order so that like ones are played together, and each one's group."""
        rng, size = np.random.default_rng([arena.seed, first_world(*self)]), len(self.support)
        n_drawn = self._n_drawn(arena)
        if self._covers_all(arena):
            drawn = all_profiles(n_drawn, size)
            spare = (self.n_worlds - 2 * len(drawn)) * self._chances(drawn)
            drawn = drawn.repeat(2 + np.round(spare + 1e-9).astype(int), axis=0)
        else:
            shares = np.array(self.shares or rng.dirichlet(np.ones(size), self.n_worlds))
            drawn = rng.multinomial(n_drawn, shares / shares.sum(-1, keepdims=True), self.n_worlds)
        profiles = np.zeros((len(drawn), arena.n_policies), np.int64)
        profiles[:, self.support] = drawn
        order = np.lexsort(drawn.T)
        return profiles[order] + self._seated(arena), order % N_GROUPS

    def expected(self, arena: Arena, profiles: Profiles) -> Floats:
        """How many worlds of each profile it plays on average, or infinity if it is sure to."""
        drawn = profiles - self._seated(arena)
        inside = drawn[:, self.support]
        possible = (drawn >= 0).all(axis=1) & (inside.sum(axis=1) == self._n_drawn(arena))
        n_worlds = np.zeros(len(profiles))
        if possible.any():
            sure = self._covers_all(arena)
            n_worlds[possible] = np.inf if sure else self.n_worlds * self._chances(inside[possible])
        return n_worlds

    def _seated(self, arena: Arena) -> Profiles:
        return (np.arange(arena.n_policies) == self.newcomer).astype(np.int64)  # type: ignore[no-any-return]

    def _n_drawn(self, arena: Arena) -> int:
        return arena.n_agents - (self.newcomer is not None)

    def _covers_all(self, arena: Arena) -> bool:
        return 4 * n_profiles(self._n_drawn(arena), len(self.support)) <= self.n_worlds

    def _chances(self, drawn: Profiles) -> Floats:
        if self.shares is None:
            return np.ones(len(drawn)) / float(n_profiles(int(drawn[0].sum()), len(self.support)))
        shares = np.divide(self.shares, sum(self.shares))
        return np.exp(_log_arrangements(drawn) + xlogy(drawn, shares).sum(axis=1))  # type: ignore[no-any-return]


def _log_arrangements(profiles: Profiles) -> Floats:
    return gammaln(profiles.sum(axis=1) + 1) - gammaln(profiles + 1).sum(axis=1)  # type: ignore[no-any-return]


def play(
    arena: Arena, schemes: Sequence[Scheme], doing: str = ""
) -> tuple[Sequence[Profiles], Sequence[Profiles], Sequence[Floats]]:
    """For each scheme, its worlds' profiles, groups and scores."""
    drawn, groups = zip(*(scheme.draw(arena) for scheme in schemes), strict=True)
    firsts = (first_world(*scheme) for scheme in schemes)
    return drawn, groups, arena.scores(list(zip(firsts, drawn, strict=True)), doing)


class Sample:
    """The worlds of some schemes, which are played if need be.

    A policy's payoff at shares x is the mean of its profiles' scores, each weighted by the chance
    that its other agents are drawn from x. The weight is divided by the chance that the profile was
    played at all (Hájek's estimator). So it is exact in the weights where every profile is played,
    and importance sampling where few are.
    """

    def __init__(self, arena: Arena, schemes: Sequence[Scheme], doing: str = "") -> None:
        self.arena, self.schemes = arena, list(dict.fromkeys(schemes))
        played: Sequence[Any] = play(arena, self.schemes, doing)
        drawn, groups, scores = map(np.concatenate, played)
        self.profiles, which = np.unique(drawn, axis=0, return_inverse=True)

        places = 1 + groups, which.ravel()
        totals = np.zeros((1 + N_GROUPS, len(self.profiles), 1 + arena.n_policies))
        np.add.at(totals, places, np.column_stack([np.ones(len(scores)), scores]))
        totals = (totals.sum(axis=0) - totals).transpose(0, 2, 1)
        n_worlds = totals[:, :1]
        self._means = totals[:, 1:] / np.maximum(n_worlds, 1)

        expected = np.sum([each.expected(arena, self.profiles) for each in self.schemes], axis=0)
        weights = _log_arrangements(self.profiles) - np.log(-np.expm1(-expected))
        counts = self.profiles.T
        self._weights = np.where(n_worlds * counts, weights + np.log(np.maximum(counts, 1)), _NEVER)
        self.spread = float(self._means[0][counts > 0].std()) or 1.0
        """How much scores differ, in their own units."""

    def extended(self, schemes: Sequence[Scheme]) -> "Sample":
        return Sample(self.arena, [*self.schemes, *schemes])

    def payoffs(self, shares: Replicates) -> Replicates:
        """[replicate, policy], at each replicate's shares. There may be only the first."""
        nearness = np.log(np.maximum(shares, 1e-300)) @ self.profiles.T
        weights = softmax(self._weights[: len(shares)] + nearness[:, None], axis=-1)
        return np.einsum("rip,rip->ri", weights, self._means[: len(shares)])  # type: ignore[no-any-return]

    def gains(self, shares: Replicates) -> Replicates:
        """How much better than the population's mean each policy does."""
        payoffs = self.payoffs(shares)
        mean: Floats = (shares * payoffs).sum(axis=1, keepdims=True)
        return self.arena.sign * (payoffs - mean)

    def estimate(self, values: Replicates) -> Estimate:
        """With the jackknife's error. Those of one sample are paired."""
        pseudovalues = values[0] - (N_GROUPS - 1) * (values[1:] - values[1:].mean())
        worlds = {"seed": self.arena.seed, "sample": first_world(self.schemes)}
        return Estimate.of(pseudovalues, worlds).mapped(float(values[0]), slope=1)


def replicated(shares: Floats) -> Replicates:
    return np.tile(shares, (1 + N_GROUPS, 1))


def errors(values: Replicates) -> Floats:
    return values[1:].std(axis=0) * math.sqrt(N_GROUPS - 1)  # type: ignore[no-any-return]
