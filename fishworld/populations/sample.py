"""What each policy earns at any shares of the population, estimated from a sample of episodes.

A *scheme* chooses the profiles of some episodes, and a `Sample` pools the episodes of several
schemes. Errors come from the jackknife: the episodes are split into groups, and every figure is
computed from all of them, and again without each group in turn. Those values are its *replicates*.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, softmax, xlogy

from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.results import Estimate, Float64Array
from fishworld.populations.arena import Arena, first_episode
from fishworld.populations.playing import Profiles
from fishworld.protocols import Mask

Support = tuple[int, ...]
"""The numbers of the policies that have a share, in order."""
Replicates = Float64Array
"""[1 + group, ...]: a value from all episodes, and then from all but each group of them."""

_NO_WEIGHT = -1e30
"""Stands for the logarithm of zero."""


def n_profiles(n_agents: int, n_policies: int) -> int:
    """In how many ways so many agents can be divided among so many policies."""
    return math.comb(n_agents + n_policies - 1, n_policies - 1)


def all_profiles(n_agents: int, n_policies: int) -> Profiles:
    choices = itertools.combinations_with_replacement(range(n_policies), n_agents)
    return np.array([np.bincount(each, minlength=n_policies) for each in choices])


def support_of(shares: Float64Array | Profiles) -> Support:
    return tuple(np.flatnonzero(shares).tolist())


class Drawn(NamedTuple):
    """The episodes that a scheme has chosen."""

    first: int
    profiles: Profiles
    groups: NDArray[np.int64]
    """Each episode's group in the jackknife."""


class FixedScheme(NamedTuple):
    """One profile in every episode. These are the episodes of `evaluate`, whatever the profile."""

    profile: tuple[int, ...]
    n_episodes: int

    @property
    def policies(self) -> set[int]:
        return set(support_of(np.array(self.profile)))

    def draw(self, arena: Arena) -> Drawn:
        profiles = np.tile(self.profile, (self.n_episodes, 1))
        return Drawn(0, profiles, np.arange(self.n_episodes) % N_GROUPS)

    def expected(self, arena: Arena, profiles: Profiles) -> Float64Array:
        return np.where((profiles == self.profile).all(axis=1), np.inf, 0)


class RandomScheme(NamedTuple):
    """Episodes whose profiles are drawn at random. Where profiles are few, each is included."""

    purpose: str
    """Schemes that differ, if only in this, play different episodes."""
    n_episodes: int
    support: Support
    shares: tuple[float, ...] | None = None
    """Each agent draws a policy with these probabilities. If None, profiles are equally likely."""
    newcomer: int | None = None
    """One agent draws nothing, and follows this policy."""

    @property
    def policies(self) -> set[int]:
        """Those that can take part."""
        return {each for each in (*self.support, self.newcomer) if each is not None}

    def draw(self, arena: Arena) -> Drawn:
        first = first_episode(*self)
        rng = np.random.default_rng([arena.seed, first])
        n_drawn, size = self._n_drawn(arena), len(self.support)
        if self._covers_all(arena):
            # Each profile gets two episodes, so that the jackknife always leaves one.
            counts = all_profiles(n_drawn, size)
            spare = (self.n_episodes - 2 * len(counts)) * self._probabilities(counts)
            counts = counts.repeat(2 + np.round(spare + 1e-9).astype(int), axis=0)
        else:
            shares = np.array(self.shares or rng.dirichlet(np.ones(size), self.n_episodes))
            shares /= shares.sum(axis=-1, keepdims=True)
            counts = rng.multinomial(n_drawn, shares, self.n_episodes)
        profiles = np.zeros((len(counts), arena.n_policies), np.int64)
        profiles[:, self.support] = counts
        order = np.lexsort(counts.T)  # A block of like profiles needs fewer of the policies.
        return Drawn(first, profiles[order] + self._newcomers(arena), order % N_GROUPS)

    def expected(self, arena: Arena, profiles: Profiles) -> Float64Array:
        """How many episodes of each profile it plays on average, or infinity if it is sure to."""
        drawn = profiles - self._newcomers(arena)
        counts = drawn[:, self.support]
        possible = (drawn >= 0).all(axis=1) & (counts.sum(axis=1) == self._n_drawn(arena))
        n_episodes = np.zeros(len(profiles))
        if self._covers_all(arena):
            n_episodes[possible] = np.inf
        elif possible.any():
            n_episodes[possible] = self.n_episodes * self._probabilities(counts[possible])
        return n_episodes

    def _newcomers(self, arena: Arena) -> Profiles:
        profile = np.zeros(arena.n_policies, np.int64)
        if self.newcomer is not None:
            profile[self.newcomer] = 1
        return profile

    def _n_drawn(self, arena: Arena) -> int:
        return arena.n_agents - (self.newcomer is not None)

    def _covers_all(self, arena: Arena) -> bool:
        return 4 * n_profiles(self._n_drawn(arena), len(self.support)) <= self.n_episodes

    def _probabilities(self, counts: Profiles) -> Float64Array:
        if self.shares is None:
            n_possible = n_profiles(int(counts[0].sum()), len(self.support))
            return np.ones(len(counts)) / float(n_possible)
        shares = np.divide(self.shares, sum(self.shares))
        return np.exp(_log_arrangements(counts) + xlogy(counts, shares).sum(axis=1))  # type: ignore[no-any-return]


Scheme = FixedScheme | RandomScheme


def probe(purpose: str, n_episodes: int, newcomer: int, shares: Float64Array) -> RandomScheme:
    """The scheme that measures one policy among co-players who are drawn from `shares`."""
    support = support_of(shares)
    # Rounded, so that rounding errors in the shares do not choose other episodes.
    rounded = np.maximum(shares[list(support)].round(4), 1e-4)
    return RandomScheme(purpose, n_episodes, support, tuple(rounded.tolist()), newcomer)


def full_probes(arena: Arena, shares: Float64Array) -> list[RandomScheme]:
    """For each policy, the episodes from which the table tells what it earns at `shares`."""
    return [probe("asked", arena.episodes, policy, shares) for policy in range(arena.n_policies)]


def survey(arena: Arena, support: Support) -> RandomScheme:
    """A small sample that is spread evenly over all mixtures of some policies."""
    wanted = 4 * n_profiles(arena.n_agents, len(support)) // (len(support) - 1) ** 2
    n_episodes = max(min(wanted, 2 * arena.episodes), arena.share_of_episodes(10))
    return RandomScheme("survey", n_episodes, support)


def surveys(arena: Arena, support: Support) -> list[RandomScheme]:
    """A survey of some policies, and one of each pair, whose mixtures the first seldom draws."""
    return [survey(arena, each) for each in (*itertools.combinations(support, 2), support)]


def _log_arrangements(profiles: Profiles) -> Float64Array:
    """The logarithm of each profile's multinomial coefficient."""
    return gammaln(profiles.sum(axis=1) + 1) - gammaln(profiles + 1).sum(axis=1)  # type: ignore[no-any-return]


class Sample:
    """The pooled episodes of some schemes. Making it plays those that the arena lacks.

    A policy's payoff at shares x is the mean of its scores in the profiles, each weighted by the
    probability of drawing its co-players from x. The weight is divided by the probability that the
    profile was played at all (Hájek's estimator). So the weights are exact where every profile is
    played, and this is importance sampling where few are.
    """

    def __init__(self, arena: Arena, schemes: Iterable[Scheme], doing: str = "") -> None:
        self.arena = arena
        self.schemes = list(dict.fromkeys(schemes))
        drawn = [scheme.draw(arena) for scheme in self.schemes]
        played = arena.scores([(each.first, each.profiles) for each in drawn], doing)
        groups = np.concatenate([each.groups for each in drawn])
        scores = np.concatenate([each.values for each in played])
        cut_short = np.concatenate([each.cut_short for each in played])

        profiles = np.concatenate([each.profiles for each in drawn])
        self.profiles, profile_numbers = np.unique(profiles, axis=0, return_inverse=True)
        profile_numbers = profile_numbers.ravel()
        self._cut_short = np.zeros(self.profiles.shape, np.bool_)
        np.logical_or.at(self._cut_short, profile_numbers, cut_short)

        # These are all [replicate, policy, profile].
        n_episodes = self._totals(np.ones((len(scores), 1)), groups, profile_numbers)
        self._means = self._totals(scores, groups, profile_numbers) / np.maximum(n_episodes, 1)
        counts = self.profiles.T
        self._log_weights = np.where(n_episodes * counts, self._weights_if_played(), _NO_WEIGHT)

        self.scale = float(self._means[0][counts > 0].std()) or 1.0
        """How much the scores differ, in their own units."""

    def _totals(
        self, values: Float64Array, groups: NDArray[np.int64], profile_numbers: NDArray[np.intp]
    ) -> Replicates:
        """The sums of [episode, column] for each profile, as [replicate, column, profile]."""
        left_out = np.zeros((1 + N_GROUPS, len(self.profiles), values.shape[1]))
        np.add.at(left_out, (1 + groups, profile_numbers), values)
        return (left_out.sum(axis=0) - left_out).transpose(0, 2, 1)  # type: ignore[no-any-return]

    def _weights_if_played(self) -> Float64Array:
        """[policy, profile]: the logarithm of the part of a weight that no shares affect."""
        expected = np.sum([each.expected(self.arena, self.profiles) for each in self.schemes], 0)
        probability_of_playing = -np.expm1(-expected)
        # The co-players' arrangements are the whole profile's, times the policy's part of it.
        arrangements = _log_arrangements(self.profiles) + np.log(np.maximum(self.profiles.T, 1))
        return arrangements - np.log(probability_of_playing)  # type: ignore[no-any-return]

    def extended(self, schemes: Sequence[Scheme]) -> "Sample":
        """A sample with these schemes' episodes too."""
        return Sample(self.arena, [*self.schemes, *schemes])

    def payoffs(self, shares: Replicates) -> Replicates:
        """[replicate, policy], at each replicate's shares. There may be only the first."""
        log_likelihoods = np.log(np.maximum(shares, 1e-300)) @ self.profiles.T
        weights = softmax(self._log_weights[: len(shares)] + log_likelihoods[:, None], axis=-1)
        return np.einsum("rip,rip->ri", weights, self._means[: len(shares)])  # type: ignore[no-any-return]

    def gains(self, shares: Replicates) -> Replicates:
        """[replicate, policy]: how much better than the population's mean each policy does."""
        payoffs = self.payoffs(shares)
        mean: Float64Array = (shares * payoffs).sum(axis=1, keepdims=True)
        return self.arena.sign * (payoffs - mean)

    def cut_short(self, shares: Float64Array) -> Mask:
        """[policy]: whether the step limit makes its payoff at these shares a lower bound."""
        is_outsider = shares == 0
        n_outsiders = self.profiles[:, is_outsider].sum(axis=1, keepdims=True)
        has_resident_co_players = n_outsiders == is_outsider
        return (self._cut_short & has_resident_co_players).any(axis=0)  # type: ignore[no-any-return]

    def estimate(self, values: Replicates) -> Estimate:
        """A figure with the jackknife's error. Those of one sample are paired."""
        pseudo_values = values[0] - (N_GROUPS - 1) * (values[1:] - values[1:].mean())
        pairing = {"seed": self.arena.seed, "sample": first_episode(self.schemes)}
        return Estimate.of(pseudo_values, pairing).mapped(float(values[0]), slope=1)

    def gain_estimates(self, gains: Replicates, shares: Float64Array) -> list[Estimate]:
        """Each policy's gain at `shares`, marked as a bound where a payoff in it is one."""
        cut_short, estimates = self.cut_short(shares), []
        for policy, share in enumerate(shares):
            own = bool(cut_short[policy] and share < 1)
            rivals = bool(np.delete(cut_short & (shares > 0), policy).any())
            below, above = (own, rivals) if self.arena.sign > 0 else (rivals, own)
            estimates.append(self.estimate(gains[:, policy]).bounded(below, above))
        return estimates


def replicated(values: Float64Array) -> Replicates:
    """Values that are the same in every replicate, and so have no error."""
    return np.tile(values, (1 + N_GROUPS, 1))


def errors(values: Replicates) -> Float64Array:
    """The jackknife's standard errors."""
    return values[1:].std(axis=0) * math.sqrt(N_GROUPS - 1)  # type: ignore[no-any-return]
