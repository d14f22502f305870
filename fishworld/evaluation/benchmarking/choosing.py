"""Choosing a benchmark's scenarios, and which policies play in each."""

from collections.abc import Mapping, Sequence

from fishworld import registry
from fishworld.errors import BadValueError
from fishworld.evaluation.scenarios import scenario_named, scenarios_of, world_of
from fishworld.evaluation.seeds import first_run
from fishworld.policies.named import as_named, homes_of, text_of
from fishworld.protocols import Policy
from fishworld.scenario import Scenario

Scenarios = Sequence[Scenario | str] | Scenario | str


def given_scenarios(env: str | None, *lists: Scenarios | None) -> list[Scenario]:
    """The scenarios that the caller has listed, each once."""
    chosen: dict[str, Scenario] = {}
    for given in lists:
        if given is None:
            continue
        listed = [given] if isinstance(given, str | Scenario) else given
        for scenario in map(scenario_named, listed):
            if chosen.setdefault(scenario.name, scenario) is not scenario:
                raise BadValueError(f"two scenarios are called {scenario.name!r}")
            world_of(scenario, env, {})  # Refuses an `env` that is not the scenario's own.
    if not chosen:
        raise BadValueError("give at least one scenario, or leave scenarios out for the default")
    return list(chosen.values())


def default_players(
    policies: Mapping[str, Policy], env: str | None, from_defaults: bool
) -> dict[Scenario, list[str]]:
    """The scenarios that suit these policies, each with the names of those that play in it.

    Without `env`, a policy plays in the environments that it is made for. With `from_defaults`, as
    in a sweep, it plays in one only, whose default settings take the place of its scenarios.
    """
    runs = {name: first_run(policy) for name, policy in policies.items()}
    homes = {name: [] if env else _homes_of(run) for name, run in runs.items()}
    if from_defaults:
        homes = {name: ids[:1] for name, ids in homes.items()}
    all_homes = [home for ids in homes.values() for home in ids]

    players = {}
    for home in dict.fromkeys(all_homes or [env or registry.DEFAULT_ID]):
        names = [
            name
            for name, run in runs.items()
            if not homes[name] or home in homes[name] or _is_scripted_in(home, run)
        ]
        declared = [] if from_defaults else scenarios_of(home)
        for scenario in declared or [Scenario(registry.lookup(home).id, home)]:
            players[scenario] = names
    return players


def _homes_of(policy: Policy) -> list[str]:
    """The first id of each `Game` that a policy is made for. A function or a model has none."""
    named = as_named(policy)
    if named is None:
        return []
    home = registry.lookup(named.usual_env)
    if home.game is registry.game(registry.DEFAULT_ID):
        # Other environments borrow these policies, which are not made for them.
        return [registry.DEFAULT_ID]
    if named.made_for or named.run():
        return [home.id]
    first_ids: dict[int, str] = {}
    for env in homes_of(named.source):
        first_ids.setdefault(id(registry.game(env)), env)
    return list(first_ids.values())


def _is_scripted_in(env: str, policy: Policy) -> bool:
    return text_of(policy) in registry.game(env).scripted
