"""`fishworld.benchmark`."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fishworld.checks import MAX_SEED, whole_number
from fishworld.errors import BadValueError, DoesNotFitError, PolicyError
from fishworld.evaluation.benchmarking.files import prepare_folder, write_results
from fishworld.evaluation.benchmarking.scores import Benchmark, Score
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.execution import Workers, progress_bar
from fishworld.evaluation.plan import MAX_EPISODES
from fishworld.evaluation.results import Result
from fishworld.evaluation.scenarios import SCENARIOS, Scenario, scenario_named
from fishworld.policies import resolve
from fishworld.policies.named import Named
from fishworld.protocols import Policy, PolicyLike


def benchmark(
    *policies: PolicyLike | Mapping[str, PolicyLike],
    scenarios: Sequence[str] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Benchmark:
    """Evaluate each policy in each scenario, with neighbours seen and hidden.

    A mapping gives policies their names. A policy that fails in a scenario is listed in `failures`,
    and the rest goes on. The new folder `out` gets JSON, CSV and a plot, even after Ctrl-C.
    """
    named = _named(policies)
    names = [scenarios] if isinstance(scenarios, str) else scenarios or SCENARIOS
    chosen = [scenario_named(name) for name in dict.fromkeys(names)]
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if episodes is not None:
        whole_number("episodes", episodes, 2, MAX_EPISODES)
    Workers(workers, ray)
    folder = None if out is None else prepare_folder(Path(out))

    outcome = Benchmark(tuple(named), tuple(scenario.name for scenario in chosen), seed)
    cells = [(name, scenario) for name in named for scenario in chosen]
    try:
        with progress_bar("benchmarking", len(cells), progress) as show:
            for n_done, (name, scenario) in enumerate(cells, 1):
                sample: dict[str, Any] = {"episodes": episodes or scenario.episodes, "seed": seed}
                run = partial(evaluate, named[name], workers=workers, ray=ray, **sample)
                try:
                    outcome.scores[name, scenario.name] = _score(run, scenario)
                except DoesNotFitError as error:
                    outcome.misfits[name, scenario.name] = str(error)
                except PolicyError as error:
                    outcome.failures[name, scenario.name] = str(error)
                show(n_done)
    finally:
        if folder is not None:
            write_results(outcome, folder)
    return outcome


def _score(run: Callable[..., Result], scenario: Scenario) -> Score:
    seen = run(scenario=scenario.name)
    if seen.settings["n_fish"] == 1:
        return Score(seen, seen)
    # What unseen fish do changes nothing, so the cheapest stand in for them.
    return Score(seen, run(scenario=scenario.name, neighbours="hidden", others=Named("random")))


def _named(given: Sequence[PolicyLike | Mapping[str, PolicyLike]]) -> dict[str, Policy]:
    named: dict[str, Policy] = {}
    for entry in given:
        for name, source in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            policy = resolve.policy(source)
            if isinstance(policy, Named):
                policy.run()  # A misspelt name should not surface only after the others have run.
            name = str(name or policy.name)
            if name in named:
                raise BadValueError(f"two policies are called {name!r}; name them in a dictionary")
            named[name] = policy
    if not named:
        raise BadValueError("give at least one policy to benchmark")
    return named
