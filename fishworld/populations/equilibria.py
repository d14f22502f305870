"""The search for symmetric equilibria, support by support, with more worlds where it is close."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import root
from scipy.special import softmax

from fishworld.errors import BadValueError
from fishworld.evaluation.execution import progress_bar
from fishworld.populations.arena import Arena, Floats, Profiles
from fishworld.populations.sample import (
    Replicates,
    Sample,
    Scheme,
    Support,
    errors,
    play,
    replicated,
)

_FULLY_SEARCHED = 3
"""Every support of up to this many policies is searched."""
_CLEAR = 3
"""The standard errors by which a gain must differ from zero to settle a contest."""
_NUDGE = 1e-4
_ROUNDING = 1e-7


class RestPoint(NamedTuple):
    """Shares at which all policies that have one earn the same."""

    sample: Sample
    shares: Replicates
    growth: Replicates
    """How fast the worst disturbance among those policies grows, under replicator dynamics."""

    @property
    def gains(self) -> Replicates:
        """An outsider's error counts that of the shares. A resident's is that of these shares."""
        held = replicated(self.shares[0])
        return np.where(held > 0, self.sample.gains(held), self.sample.gains(self.shares))

    def certainty(self, values: Replicates) -> Floats:
        """The values in their own standard errors, and next to nothing for an exact tie."""
        return values[0] / (errors(values) + _ROUNDING * self.sample.spread)  # type: ignore[no-any-return]

    @property
    def invader(self) -> int | None:
        """The outsider that gains most surely, if any clearly does."""
        certainty = self.certainty(self.gains)
        return int(certainty.argmax()) if certainty.max() > _CLEAR else None

    @property
    def stable(self) -> bool | None:
        rates = np.column_stack([self.growth, self.gains[:, self.shares[0] == 0]])
        worst = self.certainty(rates).max()
        return None if abs(worst) <= 2 else bool(worst < 0)


def settle(sample: Sample, start: Floats) -> RestPoint | None:
    """The rest point that Powell's method finds from `start`, with the same support."""
    support = np.flatnonzero(start)
    if len(support) == 1:
        return RestPoint(sample, replicated(start), replicated(np.array([-sample.spread]))[:, 0])

    # In the logarithms of the odds against the last policy, the dynamics are d odds/dt = drift.
    def shares_at(odds: Replicates) -> Replicates:
        shares = np.zeros((len(odds), len(start)))
        shares[:, support] = softmax(np.column_stack([odds, np.zeros(len(odds))]), axis=1)
        return shares

    def drift(odds: Replicates) -> Replicates:
        payoffs = sample.arena.sign * sample.payoffs(shares_at(odds))[:, support]
        return payoffs[:, :-1] - payoffs[:, -1:]

    def jacobian(odds: Replicates) -> Replicates:
        nudges = _NUDGE * np.eye(odds.shape[1])
        return np.stack([drift(odds + n) - drift(odds - n) for n in nudges], -1) / (2 * _NUDGE)

    guess = np.log(start[support[:-1]] / start[support[-1]])
    solution = root(lambda each: drift(each[None])[0], guess, options={"factor": 1, "eps": 1e-10})  # type: ignore[call-overload]
    odds: Replicates = solution.x[None]
    slopes, least = jacobian(odds)[0], _ROUNDING * sample.spread
    is_isolated = np.linalg.svd(slopes, compute_uv=False).min() > 1000 * least
    if not (is_isolated and np.abs(drift(odds)).max() < least):
        return None
    odds = replicated(odds[0])
    steps = -np.linalg.solve(slopes, drift(odds).T).T  # One step of Newton's method is enough.
    growth = np.linalg.eigvals(jacobian(odds + steps)).real.max(axis=1)
    return RestPoint(sample, shares_at(odds + steps), growth)


def find_equilibria(arena: Arena) -> list[RestPoint]:
    """The rest points that nobody clearly invades, each measured again on fresh worlds."""
    searched: dict[Support, list[RestPoint]] = {}
    for thorough in range(min(_FULLY_SEARCHED, arena.n_policies), arena.n_policies + 1):
        _search(arena, thorough, searched)
        points = list(itertools.chain(*searched.values()))
        if found := [point for point in points if point.invader is None]:
            return found
        # Some equilibrium exists. Among so many contests, it may have lost one by chance.
        closest = min(points, key=lambda point: point.certainty(point.gains).max())
        sizes = np.full(arena.n_policies, arena.share_of_episodes(1))
        appeal = _afresh(arena, "appeal", closest.shares[0], sizes)
        if appeal and appeal.invader is None:
            return [appeal]
    raise BadValueError(f"{arena.episodes:,} episodes are too few to locate an equilibrium here")


def _search(arena: Arena, thorough: int, searched: dict[Support, list[RestPoint]]) -> None:
    """Add every support of up to `thorough` policies, and any that an invader leads to."""
    policies = range(arena.n_policies)
    with progress_bar("seeking equilibria", len(policies), arena.progress) as show:
        for size in range(1, len(policies) + 1):
            leads = defaultdict(list)
            for smaller, points in searched.items():
                for point in points:
                    if len(smaller) == size - 1 and (invader := point.invader) is not None:
                        leads[tuple(sorted((*smaller, invader)))].append((point, invader))
            wanted = itertools.combinations(policies, size) if size <= thorough else sorted(leads)
            supports = [each for each in wanted if each not in searched]
            if supports and size > 1:  # So that workers can play them side by side.
                play(arena, [Scheme.survey(arena, each) for each in supports])
            for n_done, support in enumerate(supports):
                show(size - 1 + n_done / len(supports))
                searched[support] = list(_rest_points(arena, support, leads[support]))
        show(len(policies))


def _rest_points(
    arena: Arena, support: Support, leads: list[tuple[RestPoint, int]]
) -> Iterator[RestPoint]:
    """`leads` are rest points with one policy fewer, and that policy, which invades them."""
    corners = np.eye(arena.n_policies)
    if len(support) == 1:
        alone = Scheme.probe("race", 32, support[0], corners[support[0]])
        if point := _race(Sample(arena, [alone]), corners[support[0]]):
            yield point
        return

    faces = [*itertools.combinations(support, 2), support]
    schemes = [Scheme.survey(arena, face) for face in faces]
    schemes += [s for point, _ in leads for s in point.sample.schemes if _is_within(s, support)]
    sample = Sample(arena, schemes)
    scattered = np.random.default_rng(0).dirichlet([0.7] * len(support), 8 * (len(support) - 1))
    starts = [0.98 * point.shares[0] + 0.02 * corners[invader] for point, invader in leads]
    known: list[RestPoint] = []
    for start in [*starts, *scattered @ corners[list(support)]]:
        rough = settle(sample, start)
        if rough is None or _is_among(rough, known):
            continue
        point = _race(sample, rough.shares[0])
        if point and not _is_among(point, known):
            known.append(point)
            yield point
        known.append(rough._replace(shares=replicated(rough.shares[0])))


def _is_within(scheme: Scheme, support: Support) -> bool:
    return {*scheme.support, scheme.newcomer} <= {*support, None}


def _is_among(point: RestPoint, known: list[RestPoint]) -> bool:
    return any(
        (abs(point.shares[0] - other.shares[0]) <= 2 * errors(other.shares) + 1e-3).all()
        for other in known
    )


def _race(sample: Sample, shares: Floats) -> RestPoint | None:
    """Double the worlds of whatever is in doubt, while nobody invades, and then measure afresh."""
    arena, is_resident = sample.arena, shares > 0
    spent, in_doubt = np.zeros(arena.n_policies, int), np.ones(arena.n_policies, bool)
    while in_doubt.any() and spent.max() < arena.episodes / 10:
        n_worlds = max(int(spent.max()), arena.share_of_episodes(32))
        purpose = f"race after {spent.max()}"
        contenders = np.flatnonzero(in_doubt).tolist()
        sample = sample.extended([Scheme.probe(purpose, n_worlds, n, shares) for n in contenders])
        spent[in_doubt] += n_worlds
        point = settle(sample, shares)
        if point is None or point.invader is not None:
            return point
        shares = point.shares[0]
        in_doubt &= ~is_resident & (point.certainty(point.gains) > -_CLEAR)
        is_located = errors(point.shares).max() * np.sqrt(arena.n_agents) < 0.1
        in_doubt[is_resident] = not is_located or (in_doubt.any() and is_resident.sum() > 1)

    sizes = np.where(in_doubt, arena.share_of_episodes(2), 2 * spent)
    sizes[is_resident] = arena.share_of_episodes(1 if is_resident.sum() > 1 else 4)
    return _afresh(arena, "fresh", shares, sizes)


def _afresh(arena: Arena, purpose: str, shares: Floats, sizes: Profiles) -> RestPoint | None:
    """A support is chosen for how it looks in some worlds, so those cannot also measure it."""
    schemes = [Scheme.probe(purpose, n, policy, shares) for policy, n in enumerate(sizes.tolist())]
    return settle(Sample(arena, schemes), shares)
