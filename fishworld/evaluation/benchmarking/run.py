"""`fishworld.benchmark`."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.checks import MAX_SEED, fits_in_memory, one_of, real_number, whole_number
from fishworld.errors import (
    BadValueError,
    DoesNotFitError,
    MissingExtraError,
    PolicyError,
    UsageError,
)
from fishworld.evaluation.benchmarking.controls import SEEN, play_with_controls
from fishworld.evaluation.benchmarking.files import prepare_folder, write_results
from fishworld.evaluation.benchmarking.points import DEFAULT_EPISODES, Variation, points_of
from fishworld.evaluation.benchmarking.scores import Benchmark, Cell, Score
from fishworld.evaluation.execution import Workers, progress_bar
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.evaluation.scenarios import (
    MAX_EPISODES,
    SCENARIOS,
    Scenario,
    scenario_named,
    world_of,
)
from fishworld.evaluation.seeds import first_run, policy_or_seeds, pooled, runs_of
from fishworld.evaluation.vary import Vary
from fishworld.policies.named import Named, homes_of
from fishworld.protocols import Policy, PolicyLike

MAX_TOTAL_EPISODES = 10**9

Scenarios = Sequence[Scenario | str] | Scenario | str


def benchmark(
    *policies: PolicyLike | Mapping[str, PolicyLike],
    scenarios: Scenarios | None = None,
    scenario: Scenarios | None = None,
    env: str | None = None,
    vary: Vary | None = None,
    episodes: int | None = None,
    scale: float = 1.0,
    gains: bool = True,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Benchmark:
    """Evaluate each policy in each scenario, and again without what it gets from other agents.

    A mapping gives policies their names. Without `scenarios`, each meets those of the game that it
    is made for, or of `env`. `settings` change every scenario, and `vary` repeats each for every
    combination of its values; without `scenarios`, these two start from an environment's defaults.
    `episodes` replaces each scenario's sample, and `scale` multiplies it. Without `gains`, only the
    scenarios themselves are played, which is several times quicker.

    A policy that fails somewhere is listed in `failures` or `misfits`, and the rest goes on. The
    new folder `out` gets JSON, CSV and a plot, even after Ctrl-C.
    """
    named, pool = _named(policies), Workers(workers, ray)
    one_of("gains", gains, (False, True))
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if episodes is not None:
        episodes = whole_number("episodes", episodes, 2, MAX_EPISODES)
    if scenario is None and scenarios is None:
        players = _by_default(named, env, released=vary is None and not settings)
    else:
        players = {each: list(named) for each in _chosen(env, scenario, scenarios)}
    scale = real_number("scale", scale, 1e-4, 1e4)
    samples = {
        each: max(round(scale * (episodes or each.episodes or DEFAULT_EPISODES)), 2)
        for each in players
    }
    points = points_of(samples, vary, settings, max(map(len, players.values())))
    cells = [
        (name, point)
        for name in named
        for names, some in zip(players.values(), points, strict=True)
        for point in some * (name in names)
    ]
    _check_size([point for name, point in cells for _ in runs_of(named[name])])
    folder = None if out is None else prepare_folder(Path(out))

    outcome = Benchmark(tuple(named), {each.name: each for some in points for each in some}, seed)
    references = [(each.reference, each) for each in outcome.points.values() if each.reference]
    try:
        with progress_bar("benchmarking", len(references) + len(cells), progress) as show:
            for n_done, (reference, point) in enumerate(references, 1):
                with _noting_problems(outcome, (f"the reference {reference.name}", point.name)):
                    outcome.references[point.name] = _score(reference, point, seed, pool).seen
                show(n_done)
            for n_done, (name, point) in enumerate(cells, len(references) + 1):
                with _noting_problems(outcome, (name, point.name)):
                    outcome.scores[name, point.name] = _score(named[name], point, seed, pool, gains)
                show(n_done)
    finally:
        if folder is not None:
            write_results(outcome, folder)
    return outcome


@contextlib.contextmanager
def _noting_problems(outcome: Benchmark, cell: Cell) -> Iterator[None]:
    try:
        yield
    except DoesNotFitError as error:
        outcome.misfits[cell] = str(error)
    except (ConnectionError, MissingExtraError):
        raise  # No other cell would reach the cluster either.
    except Exception as error:
        is_ours = isinstance(error, PolicyError | UsageError)
        outcome.failures[cell] = str(error) if is_ours else f"{type(error).__name__}: {error}"


def _score(
    policy: Policy, point: Variation, seed: int, pool: Workers, gains: bool = False
) -> Score:
    world = Scenario("the same for all", point.env)  # An `env` would keep a run's own settings.
    played: dict[str, dict[str, Result]] = {}
    for label, run in runs_of(policy).items():
        plan = Plan.of(run, episodes=point.episodes, seed=seed, scenario=world, **point.keywords)
        for control, result in play_with_controls(run, plan, pool, gains).items():
            played.setdefault(control, {})[label] = result
    results = {control: pooled(policy, each) for control, each in played.items()}
    return Score(results.pop(SEEN), results)


def _named(given: Sequence[PolicyLike | Mapping[str, PolicyLike]]) -> dict[str, Policy]:
    named: dict[str, Policy] = {}
    for entry in given:
        for name, source in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            policy = policy_or_seeds(source)
            if isinstance(policy, Named):
                policy.run()  # A misspelt name should not surface only after the others have run.
            name = str(name or policy.name)
            if name in named:
                raise BadValueError(f"two policies are called {name!r}; name them in a dictionary")
            named[name] = policy
    if not named:
        raise BadValueError("give at least one policy to benchmark")
    return named


def _chosen(env: str | None, *lists: Scenarios | None) -> list[Scenario]:
    chosen: dict[str, Scenario] = {}
    for given in (each for each in lists if each is not None):
        for each in map(scenario_named, [given] if isinstance(given, str | Scenario) else given):
            if chosen.setdefault(each.name, each) is not each:
                raise BadValueError(f"two scenarios are called {each.name!r}")
            world_of(each, env, {})  # Refuses an `env` that is not its own.
    if not chosen:
        raise BadValueError("give at least one scenario, or leave scenarios out for the default")
    return list(chosen.values())


def _by_default(
    named: Mapping[str, Policy], env: str | None, released: bool
) -> dict[Scenario, list[str]]:
    """The scenarios that suit these policies, and who plays in each."""
    named = {name: first_run(each) for name, each in named.items()}
    homes = {name: [] if env else _homes(each) for name, each in named.items()}
    if not released:
        homes = {name: ids[:1] for name, ids in homes.items()}
    envs = [each for ids in homes.values() for each in ids] or [env or registry.DEFAULT_ID]
    players = {}
    for home in dict.fromkeys(envs):
        lookup = registry.lookup(home)
        ours = [each for each in SCENARIOS.values() if released and each.env == lookup.id]
        for each in ours or [Scenario(lookup.id, home)]:
            players[each] = [
                name
                for name, policy in named.items()
                if not homes[name] or home in homes[name] or _is_scripted(policy, home)
            ]
    return players


def _homes(policy: Policy) -> list[str]:
    """The first id of each game that it is made for. A function or a model names none."""
    if not isinstance(policy, Named):
        return []
    home = registry.lookup(policy.usual_env)
    firsts = {id(registry.game(each)): each for each in reversed(registry.ids())}
    if home.game is registry.game(registry.DEFAULT_ID):
        return [registry.DEFAULT_ID]  # Later games borrow its fish, which are not made for them.
    if policy.made_for or policy.run():
        return [home.id]
    return [each for each in homes_of(policy.source) if each in firsts.values()]


def _is_scripted(policy: Policy, env: str) -> bool:
    return isinstance(policy, Named) and policy.source in registry.game(env).scripted


def _check_size(cells: Sequence[Variation]) -> None:
    n_episodes = sum(point.episodes for point in cells)
    if n_episodes > MAX_TOTAL_EPISODES:
        raise BadValueError(
            f"these {len(cells):,} cells have {n_episodes:,} episodes, but a benchmark plays at "
            f"most {MAX_TOTAL_EPISODES:,}; ask for fewer episodes, or vary fewer values"
        )
    fits_in_memory(f"the results of {len(cells):,} cells", sum(point.n_bytes for point in cells))
