"""`fishworld.payoffs`: a table of what policies earn among one another, filled as it is asked."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.checks import MAX_SEED, fits_in_memory, real_number, whole_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.scenarios import Scenario, world_of
from fishworld.files import new_file
from fishworld.policies import resolve
from fishworld.policies.mixture import Mixture, home_of, normalised
from fishworld.populations import plots, storage
from fishworld.populations.arena import Arena, Floats, Profiles, refuse_seating, whole_population
from fishworld.populations.dynamics import follow
from fishworld.populations.equilibria import RestPoint, find_equilibria
from fishworld.populations.results import Dynamics, Equilibrium, Team
from fishworld.populations.sample import Sample, Scheme, errors, n_profiles, replicated
from fishworld.populations.teams import find_best_team
from fishworld.protocols import Policy, PolicyLike
from fishworld.rendering import style

MAX_POLICIES = 12
MAX_AGENTS = 1_000
MAX_EPISODES = 100_000
_MOST_POINTS = 12
_PICTURES = (".pdf", ".png", ".svg")

PathLike = str | os.PathLike[str]
Population = str | Mapping[str, float] | Mixture
"""One policy's name, shares by name, or a mixture of the table's policies."""


def payoffs(
    policies: Sequence[PolicyLike] | Mapping[str, PolicyLike],
    *,
    env: str | None = None,
    scenario: Scenario | str | None = None,
    episodes: int = 1_000,
    seed: int = 0,
    out: PathLike | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> "PayoffTable":
    """A table of what `policies` earn among one another, in a game whose agents are alike.

    A dictionary gives them names. `episodes` is how many worlds measure one policy in one
    population. The table plays only what a question needs, and keeps it, also after Ctrl-C. With
    `out`, it keeps it in that file too, and takes in what the file holds already.
    """
    named = _named(policies, {})
    refuse_seating(settings)
    env, settings = world_of(scenario, env, settings)
    env = home_of(named.values()) if env is None else env
    world, n_agents = whole_population(registry.settings_for(env, **settings))
    arena = Arena(
        world,
        whole_number("the number of agents", n_agents, 2, MAX_AGENTS),
        whole_number("seed", seed, 0, MAX_SEED),
        whole_number("episodes", episodes, 2, MAX_EPISODES),
        named,
        Workers(workers, ray),
        progress,
    )
    return PayoffTable.begun(arena, None if out is None else Path(out).expanduser())


def load_payoffs(
    path: PathLike, *, workers: int | None = None, ray: str | None = None, progress: bool = False
) -> "PayoffTable":
    """A saved table. It answers old questions without playing, and can play names and folders."""
    arena = storage.read(Path(path).expanduser())
    return PayoffTable(dataclasses.replace(arena, pool=Workers(workers, ray), progress=progress))


def _named(policies: Any, earlier: Mapping[str, Policy | None]) -> dict[str, Policy | None]:
    if isinstance(policies, str) or not isinstance(policies, Sequence | Mapping):
        raise BadTypeError(
            f"policies must be a list, or a dictionary by name, not {policies!r:.80}"
        )
    named = dict(earlier)
    for each in policies:
        policy = resolve.policy(policies[each] if isinstance(policies, Mapping) else each)
        name = str(each) if isinstance(policies, Mapping) else policy.name
        while name in named:
            name += f" #{len(named) + 1}"
        named[name] = policy
    whole_number("the number of policies", len(named), 2, MAX_POLICIES)
    return named


class PayoffTable:
    """Payoffs are in the game's metric. A gain is above zero if it is better, in any game."""

    def __init__(self, arena: Arena, out: Path | None = None) -> None:
        self._arena, self._out = arena, out
        self._equilibria: list[Equilibrium] = []
        self._n_saved = len(arena.played)

    @classmethod
    def begun(cls, arena: Arena, out: Path | None) -> "PayoffTable":
        largest = min(n_profiles(arena.n_agents, arena.n_policies), 8 * arena.episodes)
        fits_in_memory(f"a table of {largest:,} profiles", largest * arena.n_policies * 2**11)
        arena.members()  # Whatever does not fit is refused now.
        table = cls(arena, out)
        if out is not None:
            table.save(out)
        return table

    @property
    def names(self) -> list[str]:
        return list(self._arena.policies)

    @property
    def env(self) -> str:
        return str(self._arena.settings.env)

    @property
    def n_worlds(self) -> int:
        """How many it has played."""
        return sum(map(len, self._arena.played.values()))

    def __repr__(self) -> str:
        return f"<payoffs of {', '.join(self.names)} in {self.env}, from {self.n_worlds:,} worlds>"

    def add(self, policy: PolicyLike, name: str | None = None) -> "PayoffTable":
        """A table with one more policy, which keeps every world that this one has played."""
        named = _named([policy] if name is None else {name: policy}, self._arena.policies)
        arena = dataclasses.replace(self._arena, policies=named, played=dict(self._arena.played))
        table = self.begun(arena, self._out)
        self._out = None  # The file is now the larger table's.
        return table

    def payoff(self, policy: str, among: str | Mapping[str, int] | Mixture) -> Estimate:
        """What `policy` earns among the other agents: so many of each name, or drawn by a mixture.

        Payoffs among counts, and those of teams, are from the same worlds and can be subtracted.
        """
        number, n_others = self._number(policy), self._arena.n_agents - 1
        if isinstance(among, Mixture):
            sample, shares = self._probe(among, [number])
            return sample.estimate(sample.payoffs(shares)[:, number])
        profile = self._counts({among: n_others} if isinstance(among, str) else among, n_others)
        profile[number] += 1
        return self._estimate(self._scores([profile], self._arena.episodes)[0][:, number])

    def team(self, counts: Mapping[str, int]) -> Team:
        """The mean score of a world's agents, with so many of each name."""
        profile = self._counts(counts, self._arena.n_agents)
        [scores] = self._scores([profile], self._arena.episodes)
        present = {name: n for name, n in zip(self.names, profile.tolist(), strict=True) if n}
        return Team(present, self._estimate(scores @ profile / profile.sum()))

    def best_team(self) -> Team:
        """The best that a local search finds, measured on worlds that played no part in it."""
        with self._keeping():
            return self.team(
                dict(zip(self.names, find_best_team(self._arena).tolist(), strict=True))
            )

    def invasions(self, residents: Population) -> dict[str, Estimate]:
        """What one agent gains by switching to each other policy. Above zero, that one invades."""
        sample, shares = self._probe(residents, range(len(self.names)))
        gains = zip(self.names, sample.gains(shares).T, shares[0], strict=True)
        return {name: sample.estimate(gain) for name, gain, share in gains if share < 1}

    def equilibria(self) -> list[Equilibrium]:
        """The symmetric equilibria: stable ones first, and then by payoff.

        All mixtures of up to three policies are searched, and larger ones where a smaller one is
        invaded or none is found. Each is measured on worlds that played no part in the search.
        """
        if not self._equilibria:
            with self._keeping():
                found = map(self._equilibrium, find_equilibria(self._arena))
            order, sign = [True, None, False], self._arena.sign
            self._equilibria = sorted(
                found, key=lambda each: (order.index(each.stable), -sign * each.payoff.mean)
            )
        return list(self._equilibria)

    def dynamics(self, start: Population | None = None, duration: float | None = None) -> Dynamics:
        """Replicator dynamics from the shares `start`, or from equal ones."""
        shares = self._shares(dict.fromkeys(self.names, 1) if start is None else start)
        if np.count_nonzero(shares) < 2:
            raise BadValueError(
                "one policy alone stays as it is: give two of them a share in start"
            )
        if duration is not None:
            real_number("duration", duration, 1e-12, 1e12)
        with self._keeping():
            times, paths = follow(self._arena, shares, duration)
        by_name = (dict(zip(self.names, each.T, strict=True)) for each in (paths[0], errors(paths)))
        return Dynamics(times, *by_name)

    def plot(self, path: PathLike) -> None:
        """A Schelling diagram of two policies, flows among three, or shares over time of more."""
        path, arena = Path(path).expanduser(), self._arena
        if path.suffix not in _PICTURES:
            raise BadValueError(
                f"a plot's name must end in {', '.join(_PICTURES)}, not {path.name}"
            )
        with style.new_figure() as figure, new_file(path) as draft, self._keeping():
            axes = figure.subplots()
            axes.set_title(f"{arena.n_agents} agents in {self.env}")
            if len(self.names) == 2:
                plots.schelling(axes, self._curves(), self.equilibria(), arena.n_agents)
                axes.set_ylabel(arena.settings.game.metric.name)
                style.footnote(figure, style.ERROR_NOTE)
            elif len(self.names) == 3:
                schemes = [Scheme("flows", 4 * arena.episodes, (0, 1, 2))]
                schemes += [Scheme.survey(arena, edge) for edge in ((0, 1), (0, 2), (1, 2))]
                plots.simplex(axes, Sample(arena, schemes, "surveying"), self.equilibria())
                figure.set_size_inches(6, 5)
                style.footnote(figure, "Replicator dynamics. Thicker lines are faster.")
            else:
                plots.shares_over_time(axes, self.dynamics())
                style.footnote(figure, "Replicator dynamics. Bands: ± 1 standard error")
            style.save(figure, draft)

    def save(self, path: PathLike) -> None:
        """As JSON. Only an earlier state of this table is replaced, and none of its worlds lost."""
        path = Path(path).expanduser()
        storage.take_in(self._arena, path)
        storage.write(self._arena, path)

    @contextlib.contextmanager
    def _keeping(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._out is not None and len(self._arena.played) > self._n_saved:
                self.save(self._out)
                self._n_saved = len(self._arena.played)

    def _scores(self, profiles: Sequence[Profiles], n_worlds: int) -> list[Floats]:
        """In the worlds that `evaluate` plays."""
        with self._keeping():
            runs = [(0, np.tile(profile, (n_worlds, 1))) for profile in profiles]
            return self._arena.scores(runs, "measuring")

    def _estimate(self, samples: Floats) -> Estimate:
        arena = self._arena
        shared = {"env": self.env, "agents": arena.n_agents, "seed": arena.seed}
        return Estimate.of(samples, shared | {"episodes": len(samples)})

    def _probe(self, population: Population, policies: Sequence[int]) -> tuple[Sample, Floats]:
        shares = self._shares(population)
        schemes = [Scheme.probe("asked", self._arena.episodes, n, shares) for n in policies]
        with self._keeping():
            return Sample(self._arena, schemes, "measuring"), replicated(shares)

    def _curves(self) -> dict[str, dict[int, Estimate]]:
        n_others = self._arena.n_agents - 1
        points = np.unique(np.linspace(0, n_others, _MOST_POINTS).round().astype(int)).tolist()
        seats = [(policy, n) for policy in range(2) for n in points]
        profiles = [np.array([n_others - n + 1 - policy, n + policy]) for policy, n in seats]
        scores = self._scores(profiles, self._arena.share_of_episodes(4))
        curves: dict[str, dict[int, Estimate]] = {name: {} for name in self.names}
        for (policy, n), each in zip(seats, scores, strict=True):
            curves[self.names[policy]][n] = Estimate.of(each[:, policy])
        return curves

    def _equilibrium(self, point: RestPoint) -> Equilibrium:
        sample, shares = point.sample, point.shares
        by_name = zip(self.names, map(sample.estimate, shares.T), strict=True)
        return Equilibrium(
            {name: share for name, share in by_name if share.mean},
            sample.estimate((shares * sample.payoffs(shares)).sum(axis=1)),
            dict(zip(self.names, map(sample.estimate, point.gains.T), strict=True)),
            point.stable,
            self._arena.policy,
        )

    def _number(self, policy: Any) -> int:
        held = list(self._arena.policies.values())
        if isinstance(policy, Policy) and policy in held:
            return held.index(policy)
        name = policy if isinstance(policy, str) else resolve.policy(policy).name
        if name not in self.names:
            raise BadValueError(f"the table has no policy {name!r}, only {', '.join(self.names)}")
        return self.names.index(name)

    def _counts(self, counts: Mapping[str, int], total: int) -> Profiles:
        if not isinstance(counts, Mapping):
            raise BadTypeError(f"counts must be a dictionary by name, not {counts!r:.80}")
        profile = np.zeros(len(self.names), np.int64)
        for name, count in counts.items():
            profile[self._number(name)] += whole_number(f"the count of {name}", count, 0, total)
        if profile.sum() != total:
            raise BadValueError(f"{dict(counts)} adds up to {profile.sum()}, and must make {total}")
        return profile

    def _shares(self, population: Population) -> Floats:
        given: Any = population.shares if isinstance(population, Mixture) else population
        shares = np.zeros(len(self.names))
        for name, share in normalised({given: 1} if isinstance(given, str) else given).items():
            shares[self._number(name)] += share
        return shares
