"""`fishworld.payoffs`: a table of what policies earn among one another, filled as it is asked."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.user_networks import introduce
from fishworld.checks import MAX_SEED, fits_in_memory, real_number, whole_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.results import Estimate, Float64Array
from fishworld.evaluation.scenarios import world_of
from fishworld.evaluation.tables import Table, Tabular
from fishworld.files import new_file
from fishworld.policies import resolve
from fishworld.policies.mixture import Mixture, home_of, normalised
from fishworld.populations import plots, storage
from fishworld.populations.arena import Arena, refuse_slot_settings, whole_population
from fishworld.populations.dynamics import follow
from fishworld.populations.equilibria import find_equilibria
from fishworld.populations.interrupts import unwinding_on_sigterm
from fishworld.populations.playing import Profiles
from fishworld.populations.rest_points import RestPoint
from fishworld.populations.results import Dynamics, Equilibrium, Team
from fishworld.populations.sample import (
    RandomScheme,
    Sample,
    full_probes,
    n_profiles,
    replicated,
    surveys,
)
from fishworld.populations.teams import find_best_team
from fishworld.protocols import Policy, PolicyLike, Scores
from fishworld.rendering import style
from fishworld.scenario import Scenario

MAX_POLICIES = 12
MAX_AGENTS = 1_000
MAX_EPISODES = 100_000
_MOST_POINTS = 12
"""On each curve of a Schelling diagram."""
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
    network: type[Any] | str | None = None,
    **settings: Any,
) -> "PayoffTable":
    """A table of what `policies` earn among one another, in an environment whose agents are alike.

    A dictionary gives the policies names. `episodes` is how many episodes measure one policy in
    one population. The table plays only what a question needs, and keeps it, also after Ctrl-C.
    With `out`, it continues the table in that file, and saves there after each question and on
    Ctrl-C or SIGTERM. `network` is the class of a run that was trained with a network of your own.
    """
    if network is not None:
        introduce(network)
    named = _named(policies, {})
    refuse_slot_settings(settings)
    env, settings = world_of(scenario, env, settings)
    env = home_of(named.values()) if env is None else env
    all_focal, n_agents = whole_population(registry.settings_for(env, **settings))
    arena = Arena(
        all_focal,
        whole_number("the number of agents", n_agents, 2, MAX_AGENTS),
        whole_number("seed", seed, 0, MAX_SEED),
        whole_number("episodes", episodes, 2, MAX_EPISODES),
        named,
        Workers(workers, ray),
        progress,
    )
    return _begin(arena, None if out is None else Path(out).expanduser())


def load_payoffs(
    path: PathLike, *, workers: int | None = None, ray: str | None = None, progress: bool = False
) -> "PayoffTable":
    """A saved table. It answers old questions without playing, and can play names and folders."""
    arena = storage.read(Path(path).expanduser())
    return PayoffTable(dataclasses.replace(arena, pool=Workers(workers, ray), progress=progress))


def _named(policies: object, earlier: Mapping[str, Policy | None]) -> dict[str, Policy | None]:
    """The `earlier` policies and then these, each with a name of its own."""
    if isinstance(policies, Mapping):
        new = [(str(name), resolve.policy(source)) for name, source in policies.items()]
    elif isinstance(policies, Sequence) and not isinstance(policies, str):
        new = [(policy.name, policy) for policy in map(resolve.policy, policies)]
    else:
        raise BadTypeError(
            f"policies must be a list, or a dictionary by name, not {policies!r:.80}"
        )
    named = dict(earlier)
    for name, policy in new:
        while name in named:
            name += f" #{len(named) + 1}"
        named[name] = policy
    whole_number("the number of policies", len(named), 2, MAX_POLICIES)
    return named


def _begin(arena: Arena, out: Path | None) -> "PayoffTable":
    """A table that is ready to play. Whatever does not fit is refused before any question."""
    largest = min(n_profiles(arena.n_agents, arena.n_policies), 8 * arena.episodes)
    fits_in_memory(f"a table of {largest:,} profiles", largest * arena.n_policies * 2**11)
    with arena.watching_for_changes():
        arena.plans()
        if out is not None:
            storage.take_in(arena, out)
            storage.write(arena, out)
    return PayoffTable(arena, out)


class PayoffTable(Tabular):
    """What some policies earn among one another. It plays episodes as its questions need them.

    Payoffs are in the environment's metric. A gain is above zero if it is an improvement, also
    where a lower score is better.
    """

    def __init__(self, arena: Arena, out: Path | None = None) -> None:
        self._arena = arena
        self._out = out
        self._equilibria: list[Equilibrium] = []
        self._n_saved = len(arena.played)

    @property
    def names(self) -> list[str]:
        return list(self._arena.policies)

    @property
    def env(self) -> str:
        return str(self._arena.settings.env)

    @property
    def n_worlds(self) -> int:
        """How many episodes it has played."""
        return sum(len(block.profiles) for block in self._arena.played)

    def __repr__(self) -> str:
        names = ", ".join(self.names)
        return f"<payoffs of {names} in {self.env}, from {self.n_worlds:,} episodes>"

    def _repr_html_(self) -> str:
        """What it has found so far. Showing a table must not play any episodes."""
        header = ["policy"]
        header += [f"share in equilibrium {n + 1}" for n in range(len(self._equilibria))]
        rows = [
            [name, *(each.shares.get(name, 0) for each in self._equilibria)] for name in self.names
        ]
        title = f"Payoffs in {self.env}, from {self.n_worlds:,} episodes so far"
        return Table(title, header, rows)._repr_html_()

    def table(self) -> Table:
        """What one agent of each policy earns when all its co-players follow one policy."""
        rows = {
            name: {f"among {others}": self.payoff(name, among=others) for others in self.names}
            for name in self.names
        }
        metric = self._arena.settings.game.metric.name
        return Table.of(rows, title=f"One agent's {metric} in {self.env}")

    def add(self, policy: PolicyLike, name: str | None = None) -> "PayoffTable":
        """A table with one more policy, which keeps every episode that this one has played."""
        named = _named([policy] if name is None else {name: policy}, self._arena.policies)
        arena = dataclasses.replace(self._arena, policies=named, played=dict(self._arena.played))
        table = _begin(arena, self._out)
        self._out = None  # The file is now the larger table's.
        return table

    def payoff(self, policy: str, among: str | Mapping[str, int] | Mixture) -> Estimate:
        """What `policy` earns among its co-players: so many of each name, or drawn by a mixture.

        Payoffs among counts, and those of teams, are from the same episodes and can be subtracted.
        """
        number = self._number(policy)
        if isinstance(among, Mixture):
            shares = self._shares(among)
            with self._question():
                scheme = full_probes(self._arena, shares)[number]
                sample = Sample(self._arena, [scheme], "measuring")
            payoff = sample.estimate(sample.payoffs(replicated(shares))[:, number])
            return payoff.bounded(below=sample.cut_short(shares)[number])

        n_others = self._arena.n_agents - 1
        profile = self._profile({among: n_others} if isinstance(among, str) else among, n_others)
        profile[number] += 1
        [scores] = self._scores([profile], self._arena.episodes)
        return self._payoff_in(scores, number)

    def team(self, counts: Mapping[str, int]) -> Team:
        """The mean score of all the agents, with so many of each name."""
        profile = self._profile(counts, self._arena.n_agents)
        [scores] = self._scores([profile], self._arena.episodes)
        present = {name: n for name, n in zip(self.names, profile.tolist(), strict=True) if n}
        payoff = self._estimate(scores.values @ profile / profile.sum())
        return Team(present, payoff.bounded(below=bool(scores.cut_short.any())))

    def best_team(self) -> Team:
        """The best that a local search finds, measured on episodes that played no part in it."""
        with self._question():
            profile = find_best_team(self._arena)
        return self.team(dict(zip(self.names, profile.tolist(), strict=True)))

    def invasions(self, residents: Population) -> dict[str, Estimate]:
        """What one agent gains by switching to each other policy. Above zero, that one invades."""
        shares = self._shares(residents)
        with self._question():
            sample = Sample(self._arena, full_probes(self._arena, shares), "measuring")
        gains = sample.gain_estimates(sample.gains(replicated(shares)), shares)
        by_policy = zip(self.names, gains, shares, strict=True)
        return {name: gain for name, gain, share in by_policy if share < 1}

    def equilibria(self) -> list[Equilibrium]:
        """One or more symmetric equilibria: stable ones first, and then by payoff.

        At none of them does `invasions` show a gain of over three standard errors. All mixtures of
        up to three policies are searched, and larger ones where a smaller one is invaded or none
        is found. Where policies tie, the ends of the line of equilibria are listed.
        """
        if not self._equilibria:
            with self._question():
                points = find_equilibria(self._arena)

            def rank(each: Equilibrium) -> tuple[int, float]:
                return [True, None, False].index(each.stable), -self._arena.sign * each.payoff.mean

            self._equilibria = sorted(map(self._equilibrium, points), key=rank)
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
        with self._question():
            return follow(self._arena, shares, duration)

    def plot(self, path: PathLike) -> None:
        """A Schelling diagram of two policies, flows among three, or shares over time of more."""
        path, arena = Path(path).expanduser(), self._arena
        if path.suffix not in _PICTURES:
            raise BadValueError(
                f"a plot's name must end in {', '.join(_PICTURES)}, not {path.name}"
            )
        with style.new_figure() as figure, new_file(path) as draft:
            axes = figure.subplots()
            axes.set_title(f"{arena.n_agents} agents in {self.env}")
            if arena.n_policies == 2:
                plots.schelling(axes, self._curves(), self.equilibria(), arena.n_agents)
                axes.set_ylabel(arena.settings.game.metric.name)
                note = style.ERROR_NOTE
            elif arena.n_policies == 3:
                plots.simplex(axes, self._sample_of_simplex(), self.equilibria())
                figure.set_size_inches(6, 5)
                note = "Replicator dynamics. Thicker lines are faster."
            else:
                plots.shares_over_time(axes, self.dynamics())
                note = "Replicator dynamics. Bands: ± 1 standard error"
            if any(scores.cut_short.any() for scores in arena.played.values()):
                note += "\nSome searches were cut short, so their times are lower bounds."
            style.footnote(figure, note)
            style.save(figure, draft)

    def save(self, path: PathLike) -> None:
        """Write it as JSON. Only an earlier state of this table is replaced, and nothing lost."""
        path = Path(path).expanduser()
        storage.take_in(self._arena, path)
        storage.write(self._arena, path)

    @contextlib.contextmanager
    def _question(self) -> Iterator[None]:
        """Wraps whatever may play episodes. They are saved to `out`, however it ends."""
        with self._arena.watching_for_changes():
            if self._out is None:
                yield
                return
            with unwinding_on_sigterm():
                try:
                    yield
                finally:
                    if len(self._arena.played) > self._n_saved:
                        self.save(self._out)
                        self._n_saved = len(self._arena.played)

    def _scores(self, profiles: Sequence[Profiles], n_episodes: int) -> list[Scores]:
        """Each profile's scores, in the episodes that `evaluate` plays."""
        series = [(0, np.tile(profile, (n_episodes, 1))) for profile in profiles]
        with self._question():
            return self._arena.scores(series, "measuring")

    def _estimate(self, samples: Float64Array) -> Estimate:
        arena = self._arena
        pairing = {"env": self.env, "agents": arena.n_agents, "seed": arena.seed}
        return Estimate.of(samples, pairing | {"episodes": len(samples)})

    def _payoff_in(self, scores: Scores, policy: int) -> Estimate:
        payoff = self._estimate(scores.values[:, policy])
        return payoff.bounded(below=bool(scores.cut_short[:, policy].any()))

    def _curves(self) -> dict[str, dict[int, Estimate]]:
        """For each of two policies, its payoff by how many co-players follow the second."""
        n_others = self._arena.n_agents - 1
        counts = np.unique(np.linspace(0, n_others, _MOST_POINTS).round().astype(int))
        co_players = np.column_stack([n_others - counts, counts])
        curves = {}
        for policy, name in enumerate(self.names):
            profiles = co_players.copy()
            profiles[:, policy] += 1
            played = self._scores(list(profiles), self._arena.share_of_episodes(4))
            points = [self._payoff_in(scores, policy) for scores in played]
            curves[name] = dict(zip(counts.tolist(), points, strict=True))
        return curves

    def _sample_of_simplex(self) -> Sample:
        """A sample that covers every mixture of three policies."""
        arena, everyone = self._arena, (0, 1, 2)
        schemes = [RandomScheme("flows", 4 * arena.episodes, everyone), *surveys(arena, everyone)]
        with self._question():
            return Sample(arena, schemes, "surveying")

    def _equilibrium(self, point: RestPoint) -> Equilibrium:
        """A rest point's figures by name, marked wherever truncated searches leave them open."""
        sample, shares = point.sample, point.shares[0]
        are_residents_cut = bool(sample.cut_short(shares)[shares > 0].any())
        # Longer searches would move a mixture's shares, and all that depends on them, either way.
        may_move = are_residents_cut and int(np.count_nonzero(shares)) > 1

        share_estimates = {
            name: sample.estimate(point.shares[:, number]).bounded(may_move, may_move)
            for number, name in enumerate(self.names)
            if shares[number]
        }
        mean_payoffs = (point.shares * sample.payoffs(point.shares)).sum(axis=1)
        payoff = sample.estimate(mean_payoffs).bounded(below=are_residents_cut, above=may_move)
        gains = sample.gain_estimates(point.gains, shares)

        stable = point.stable
        could_be_invaded = any(gain.may_be_too_low for gain in gains)
        could_be_safe = any(gain.may_be_too_high and gain.mean > 0 for gain in gains)
        if could_be_invaded or (stable is False and could_be_safe):
            stable = None
        named_gains = dict(zip(self.names, gains, strict=True))
        return Equilibrium(share_estimates, payoff, named_gains, stable, self._arena.policy)

    def _number(self, policy: PolicyLike) -> int:
        """A policy's place in the table, from its name or from the policy itself."""
        held = list(self._arena.policies.values())
        if isinstance(policy, Policy) and policy in held:
            return held.index(policy)
        name = policy if isinstance(policy, str) else resolve.policy(policy).name
        if name not in self.names:
            raise BadValueError(f"the table has no policy {name!r}, only {', '.join(self.names)}")
        return self.names.index(name)

    def _profile(self, counts: Mapping[str, int], total: int) -> Profiles:
        """Counts by name as an array, which must add up to `total`."""
        if not isinstance(counts, Mapping):
            raise BadTypeError(f"counts must be a dictionary by name, not {counts!r:.80}")
        profile = np.zeros(len(self.names), np.int64)
        for name, count in counts.items():
            profile[self._number(name)] += whole_number(f"the count of {name}", count, 0, total)
        if profile.sum() != total:
            raise BadValueError(f"{dict(counts)} adds up to {profile.sum()}, and must make {total}")
        return profile

    def _shares(self, population: Population) -> Float64Array:
        """Any form of a population as an array that adds up to one."""
        given: Any = population.shares if isinstance(population, Mixture) else population
        if isinstance(given, str):
            given = {given: 1}
        shares = np.zeros(len(self.names))
        for policy, share in normalised(given).items():
            shares[self._number(policy)] += share
        return shares
