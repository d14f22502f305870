"""The search for a table's symmetric equilibria.

It goes through the supports (the sets of policies that have a share), smallest first:

1. It finds the support's rest points in a rough sample. Where profiles are few, that is all of
   them. Otherwise it is a survey of the support, and outsiders then race to invade each point.
2. A point that nobody clearly invades is measured again, on episodes that did not choose it.
3. It is listed only if nobody clearly gains in the very episodes from which `invasions` answers.

An equilibrium always exists. If those steps list none, the whole game is solved for one.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from fishworld.errors import BadValueError
from fishworld.evaluation.progress import progress_bar
from fishworld.evaluation.results import Float64Array
from fishworld.populations.arena import Arena
from fishworld.populations.rest_points import (
    CLEAR,
    RestPoint,
    clearest_invader,
    least_exploitable,
    rest_point_at,
    settle,
    solve,
    z_scores,
)
from fishworld.populations.sample import (
    FixedScheme,
    Sample,
    Scheme,
    Support,
    all_profiles,
    errors,
    full_probes,
    n_profiles,
    probe,
    replicated,
    support_of,
    survey,
    surveys,
)

_FEW_PROFILES = 100
_FEW_POLICIES = 5
"""With no more than these, and few profiles, every support is searched."""
_FULLY_SEARCHED = 3
"""In any table, every support of up to this many policies is searched."""
_MOST_MEASUREMENTS = 3
_MOST_ROUNDS = 100


def find_equilibria(arena: Arena) -> list[RestPoint]:
    """One or more rest points that nobody clearly invades."""
    search = _Search(arena)
    with progress_bar("seeking equilibria", arena.n_policies, arena.progress) as show:
        for size in range(1, arena.n_policies + 1):
            supports = search.supports_of_size(size)
            for n_done, (support, sample) in enumerate(search.rough_samples(supports)):
                show(size - 1 + n_done / len(supports))
                search.visit(support, sample)
        found = [point for point in search.points if point.invader is None]
        found = found or [_any_equilibrium(search.whole_sample())]
        show(arena.n_policies)
    return found


class _Search:
    """The rest points that have been found so far, invaded or not, and the steps to find more."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.points: list[RestPoint] = []
        self._plays_all = n_profiles(arena.n_agents, arena.n_policies) <= _FEW_PROFILES

    def supports_of_size(self, size: int) -> list[Support]:
        """All of them if that is affordable, or else those that an invasion leads to."""
        n_policies = self.arena.n_policies
        if size <= _FULLY_SEARCHED or (self._plays_all and n_policies <= _FEW_POLICIES):
            return list(itertools.combinations(range(n_policies), size))
        invaded = {_after_invasion(point) for point in self.points}
        return sorted(support for support in invaded if len(support) == size)

    def rough_samples(self, supports: Sequence[Support]) -> Iterator[tuple[Support, Sample]]:
        """For each support, a sample that includes all that is known of its smaller ones."""
        if self._plays_all and supports:
            yield from zip(supports, itertools.repeat(self.whole_sample()))
            return
        # All the surveys are played first, so that workers can play them side by side.
        mixed = [survey(self.arena, each).draw(self.arena) for each in supports if len(each) > 1]
        self.arena.scores([(each.first, each.profiles) for each in mixed])
        known = self._known_schemes()
        for support in supports:
            schemes = [each for each in known if each.policies <= set(support)]
            if len(support) > 1:
                schemes += surveys(self.arena, support)
            else:
                schemes += _race_round(self.arena, self._corner(support[0]), support, n_played=0)
            yield support, Sample(self.arena, schemes)

    def whole_sample(self) -> Sample:
        """A sample of all the policies together, with all that is known of the rest points."""
        arena = self.arena
        schemes = self._known_schemes()
        if self._plays_all:
            # The size does not depend on the policies, so that adding one keeps these episodes.
            n_episodes = arena.share_of_episodes((arena.n_agents + 1) / 2)
            profiles = all_profiles(arena.n_agents, arena.n_policies).tolist()
            schemes += [FixedScheme(tuple(profile), n_episodes) for profile in profiles]
        else:
            schemes += surveys(arena, tuple(range(arena.n_policies)))
        return Sample(arena, schemes)

    def visit(self, support: Support, sample: Sample) -> None:
        """Find the rest points that have this support, and whether each is invaded."""
        kept: list[RestPoint] = []
        for point in self._candidates(support, sample):
            if _is_among(point.shares[0], kept):
                continue
            judged = point if self._plays_all else _race(sample, point.shares[0])
            if judged is not None and judged.invader is None:
                judged = _confirm(judged)
            if judged is not None and not _is_among(judged.shares[0], kept):
                kept.append(judged)
        self.points += kept

    def _candidates(self, support: Support, sample: Sample) -> Iterator[RestPoint]:
        """The rest points of the rough sample. Of a line of them, only the ends are given."""
        if len(support) == 1:
            yield rest_point_at(sample, self._corner(support[0]))
            return
        starts = self._starts(support)
        ends = self._tied_equilibria(support, sample)
        is_spanned = np.count_nonzero(np.sum(ends, axis=0)) == len(support)
        if is_spanned and all(_ties(sample, support, start) for start in starts):
            return  # These policies tie everywhere, and the ends are listed already.

        seen: list[Float64Array] = []
        on_a_line: list[Float64Array] = []
        for start in starts:
            shares = solve(sample, start)
            if shares is None or any(np.allclose(shares, each, atol=1e-3) for each in seen):
                continue
            seen.append(shares)
            point = rest_point_at(sample, shares)
            if not point.is_isolated:
                on_a_line.append(shares)
            elif not any(_ties_between(sample, support, shares, end) for end in ends):
                yield point
        if on_a_line and self._plays_all:
            yield from _where_outsiders_tie(sample, max(on_a_line, key=lambda x: x[x > 0].min()))

    def _starts(self, support: Support) -> list[Float64Array]:
        """Shares just after each invasion that leads to this support, and some scattered ones."""
        starts = [
            0.98 * point.shares[0] + 0.02 * self._corner(point.invader)
            for point in self.points
            if point.invader is not None and _after_invasion(point) == support
        ]
        n_scattered = 8 * (len(support) - 1)
        scattered = np.zeros((n_scattered, self.arena.n_policies))
        scattered[:, support] = np.random.default_rng(0).dirichlet(
            [0.7] * len(support), n_scattered
        )
        return [*starts, *scattered]

    def _tied_equilibria(self, support: Support, sample: Sample) -> list[Float64Array]:
        """The shares of the listed equilibria within this support at which all of it ties."""
        listed = [point.shares[0] for point in self.points if point.invader is None]
        within = [shares for shares in listed if set(support_of(shares)) < set(support)]
        return [shares for shares in within if _ties(sample, support, shares)]

    def _known_schemes(self) -> list[Scheme]:
        return list(dict.fromkeys(each for point in self.points for each in point.sample.schemes))

    def _corner(self, policy: int) -> Float64Array:
        """The shares at which everyone follows one policy."""
        return np.eye(self.arena.n_policies)[policy]  # type: ignore[no-any-return]


def _after_invasion(point: RestPoint) -> Support:
    """The residents and their invader. It is empty if there is no invader."""
    if point.invader is None:
        return ()
    return tuple(sorted({*support_of(point.shares[0]), point.invader}))


def _is_among(shares: Float64Array, points: Sequence[RestPoint]) -> bool:
    """Whether these shares lie within the error of one of the points."""
    return any(
        (abs(shares - point.shares[0]) <= 2 * errors(point.shares) + 1e-3).all() for point in points
    )


def _ties(sample: Sample, support: Support, shares: Float64Array) -> bool:
    """Whether none of these policies clearly gains or loses at these shares."""
    gains = sample.gains(replicated(shares))[:, support]
    return bool(np.abs(z_scores(sample, gains)).max() <= CLEAR)


def _ties_between(sample: Sample, support: Support, start: Float64Array, end: Float64Array) -> bool:
    return all(_ties(sample, support, shares) for shares in np.linspace(start, end, 5)[1:-1])


def _where_outsiders_tie(sample: Sample, on_a_line: Float64Array) -> Iterator[RestPoint]:
    """The points of a line of rest points at which some outsider begins to gain."""
    for outsider in np.flatnonzero(on_a_line == 0).tolist():
        shares = solve(sample, on_a_line, tied=outsider)
        if shares is not None:
            yield rest_point_at(sample, shares)


def _race_round(
    arena: Arena, shares: Float64Array, contenders: Sequence[int], n_played: int
) -> list[Scheme]:
    """As many episodes again for each contender."""
    n_episodes = max(n_played, arena.share_of_episodes(32))
    return [probe(f"race after {n_played}", n_episodes, each, shares) for each in contenders]


def _race(sample: Sample, shares: Float64Array) -> RestPoint | None:
    """Let the outsiders try to invade, in ever more episodes, until one clearly does.

    This rejects most rest points cheaply. It gives None if the point was only the survey's noise.
    """
    arena = sample.arena
    contenders: Sequence[int] = range(arena.n_policies)
    n_played = 0
    while True:
        sample = sample.extended(_race_round(arena, shares, contenders, n_played))
        n_played = max(2 * n_played, arena.share_of_episodes(32))
        point = settle(sample, shares)
        if point is None or point.invader is not None or n_played >= arena.episodes / 10:
            return point
        shares = point.shares[0]
        in_doubt = z_scores(sample, point.gains) > -CLEAR
        contenders = np.flatnonzero(in_doubt | (shares > 0)).tolist()


def _invader_at(arena: Arena, shares: Float64Array) -> int | None:
    """The policy that `invasions` shows to gain most surely, if any clearly does."""
    sample = Sample(arena, full_probes(arena, shares))
    return clearest_invader(sample, sample.gains(replicated(shares)))


def _confirm(rough: RestPoint) -> RestPoint | None:
    """Measure a rest point on fresh episodes, until `invasions` agrees or it is clearly invaded.

    Measuring moves a mixture's shares, and other shares have other episodes in `invasions`. If
    those show an invader, they join the measurement.
    """
    arena, shares = rough.sample.arena, rough.shares[0]
    fresh: list[Scheme] = []
    for _ in range(_MOST_MEASUREMENTS):
        fresh += full_probes(arena, shares)
        point = settle(Sample(arena, fresh), shares) or settle(rough.sample.extended(fresh), shares)
        if point is None or point.invader is not None:
            return point
        shares = point.shares[0]
        point = point._replace(invader=_invader_at(arena, shares))
        if point.invader is None:
            break
    return point


def _any_equilibrium(sample: Sample) -> RestPoint:
    """Solve the whole estimated game, and add episodes at the solution until they agree with it."""
    arena, rng = sample.arena, np.random.default_rng(0)
    refuted: dict[Scheme, int] = {}
    for _ in range(_MOST_ROUNDS):
        shares = least_exploitable(sample, rng)
        # The same episodes would refute the same shares for ever, so let in a few of the invaders.
        while (invader := refuted.get(full_probes(arena, shares)[0])) is not None:
            shares[invader] += rng.uniform(0, 0.02)
            shares /= shares.sum()
        probes = full_probes(arena, shares)
        sample = sample.extended(probes)
        invader = _invader_at(arena, shares)
        if invader is None:
            return rest_point_at(sample, shares)._replace(invader=None)
        refuted[probes[0]] = invader
    raise BadValueError(f"{arena.episodes:,} episodes are too few to locate an equilibrium here")
