"""`fishworld.benchmark`: playing every policy at every point, and collecting the results."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.baselines.learned.user_networks import introduce
from fishworld.checks import MAX_SEED, fits_in_memory, one_of, real_number, whole_number
from fishworld.errors import (
    BadValueError,
    DoesNotFitError,
    MissingExtraError,
    PolicyError,
    UsageError,
)
from fishworld.evaluation.benchmarking.choosing import Scenarios, default_players, given_scenarios
from fishworld.evaluation.benchmarking.controls import SEEN, play_with_controls
from fishworld.evaluation.benchmarking.files import prepare_folder, write_results
from fishworld.evaluation.benchmarking.points import DEFAULT_EPISODES, Variation, points_of
from fishworld.evaluation.benchmarking.scores import REFERENCE, Benchmark, Cell, Key
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.progress import progress_bar
from fishworld.evaluation.results import Result
from fishworld.evaluation.seeds import policy_or_seeds, pooled, runs_of
from fishworld.evaluation.vary import Vary
from fishworld.policies.named import run_of
from fishworld.protocols import Policy, PolicyLike
from fishworld.scenario import MAX_EPISODES, Scenario

MAX_TOTAL_EPISODES = 10**9
_FEWEST_EPISODES = 2
"""With fewer there is no standard error."""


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
    network: type[Any] | str | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Benchmark:
    """Evaluate each policy in each scenario, and again without what it gets from other agents.

    A mapping gives policies their names. Without `scenarios`, each policy plays the scenarios of
    `env`, or of the environment that it is made for. `settings` change every scenario, and `vary`
    repeats each for every combination of its values. Without `scenarios`, these two start from an
    environment's defaults.

    `episodes` replaces each scenario's number of episodes, and `scale` multiplies it. With
    `gains=False` the controls are left out, which is several times quicker. `network` is
    the class of your own network, if a run was trained with one.

    A policy that fails somewhere is listed in `failures` or `misfits`, and the rest go on. The
    new folder `out` gets JSON, CSV and a plot, even after Ctrl-C.
    """
    if network is not None:
        introduce(network)
    named = _by_name(policies)
    pool = Workers(workers, ray)
    one_of("gains", gains, (False, True))
    seed = whole_number("seed", seed, 0, MAX_SEED)
    scale = real_number("scale", scale, 1e-4, 1e4)
    if episodes is not None:
        episodes = whole_number("episodes", episodes, _FEWEST_EPISODES, MAX_EPISODES)

    if scenario is None and scenarios is None:
        players = default_players(named, env, from_defaults=vary is not None or bool(settings))
    else:
        players = {each: list(named) for each in given_scenarios(env, scenario, scenarios)}
    samples = {each: _sample_of(each, episodes, scale) for each in players}
    points_by_scenario = points_of(samples, vary, settings, max(map(len, players.values())))
    cells = [
        (name, point)
        for name in named
        for each, names in players.items()
        if name in names
        for point in points_by_scenario[each]
    ]
    _check_size([point for name, point in cells for _ in runs_of(named[name])])
    folder = None if out is None else prepare_folder(Path(out))

    points = {point.name: point for some in points_by_scenario.values() for point in some}
    references = [(point.reference, point) for point in points.values() if point.reference]
    runner = _Runner(seed, pool)
    try:
        with progress_bar("benchmarking", len(references) + len(cells), progress) as show:
            for n_done, (reference, point) in enumerate(references, 1):
                runner.play_reference(reference, point)
                show(n_done)
            for n_done, (name, point) in enumerate(cells, len(references) + 1):
                runner.play(name, named[name], point, gains)
                show(n_done)
    finally:
        outcome = Benchmark(
            tuple(named), points, seed, runner.results, runner.failures, runner.misfits
        )
        if folder is not None:
            write_results(outcome, folder)
    return outcome


class _Runner:
    """Plays one policy at one point at a time, and keeps the results and the problems."""

    def __init__(self, seed: int, pool: Workers) -> None:
        self._seed = seed
        self._pool = pool
        self.results: dict[Key, Result] = {}
        self.failures: dict[Cell, str] = {}
        self.misfits: dict[Cell, str] = {}

    def play_reference(self, reference: Policy, point: Variation) -> None:
        with self._noting_problems(f"the reference {reference.name}", point):
            results = self._results_of(reference, point, gains=False)
            self.results[Key(reference.name, point.name, REFERENCE)] = results[SEEN]

    def play(self, name: str, policy: Policy, point: Variation, gains: bool) -> None:
        with self._noting_problems(name, point):
            results = self._results_of(policy, point, gains)
            self.results |= {
                Key(name, point.name, condition): result for condition, result in results.items()
            }
            # If this policy is the reference, they share one result, and its score is exactly 1.
            as_reference = Key(policy.name, point.name, REFERENCE)
            reference = self.results.get(as_reference)
            if reference is not None and np.array_equal(reference.scores, results[SEEN].scores):
                self.results[as_reference] = results[SEEN]

    def _results_of(self, policy: Policy, point: Variation, gains: bool) -> dict[str, Result]:
        """A policy's result under each condition, pooled over its training seeds."""
        # Given only `env`, a run folder would bring the settings that it was trained with.
        defaults = Scenario("the same for all", point.env)
        by_run = {}
        for label, run in runs_of(policy).items():
            plan = Plan.of(
                run, episodes=point.episodes, seed=self._seed, scenario=defaults, **point.keywords
            )
            by_run[label] = play_with_controls(run, plan, self._pool, gains)

        results: dict[str, Result] = {}
        for condition in next(iter(by_run.values())):
            changed_nothing = all(each[condition] is each[SEEN] for each in by_run.values())
            if condition != SEEN and changed_nothing:
                results[condition] = results[SEEN]
            else:
                of_runs = {label: each[condition] for label, each in by_run.items()}
                results[condition] = pooled(policy, of_runs)
        return results

    @contextlib.contextmanager
    def _noting_problems(self, name: str, point: Variation) -> Iterator[None]:
        """Record an error in this cell as a misfit or a failure, so that the others can go on."""
        try:
            yield
        except DoesNotFitError as error:
            self.misfits[name, point.name] = str(error)
        except (ConnectionError, MissingExtraError):
            raise  # Every other cell would fail in the same way.
        except (PolicyError, UsageError) as error:
            self.failures[name, point.name] = str(error)
        except Exception as error:
            self.failures[name, point.name] = f"{type(error).__name__}: {error}"


def _by_name(given: Sequence[PolicyLike | Mapping[str, PolicyLike]]) -> dict[str, Policy]:
    """The caller's policies, each under the name that it was given or else under its own."""
    named: dict[str, Policy] = {}
    for entry in given:
        sources = entry if isinstance(entry, Mapping) else {"": entry}
        for given_name, source in sources.items():
            policy = policy_or_seeds(source)
            run_of(policy)  # A misspelt name should not surface only after the others have run.
            name = str(given_name or policy.name)
            if name in named:
                raise BadValueError(f"two policies are called {name!r}; name them in a dictionary")
            named[name] = policy
    if not named:
        raise BadValueError("give at least one policy to benchmark")
    return named


def _sample_of(scenario: Scenario, episodes: int | None, scale: float) -> int:
    """How many episodes to play in a scenario."""
    unscaled = episodes or scenario.episodes or DEFAULT_EPISODES
    return max(round(scale * unscaled), _FEWEST_EPISODES)


def _check_size(cells: Sequence[Variation]) -> None:
    """Refuse a benchmark that could never finish, or whose results would not fit in memory."""
    n_episodes = sum(point.episodes for point in cells)
    if n_episodes > MAX_TOTAL_EPISODES:
        raise BadValueError(
            f"these {len(cells):,} cells have {n_episodes:,} episodes, but a benchmark plays at "
            f"most {MAX_TOTAL_EPISODES:,}; ask for fewer episodes, or vary fewer values"
        )
    fits_in_memory(f"the results of {len(cells):,} cells", sum(point.n_bytes for point in cells))
