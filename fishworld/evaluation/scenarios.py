"""Finding scenarios by name. Each environment declares its own, as `Game.scenarios`."""

from collections.abc import Iterator, Mapping
from typing import Any

from fishworld import registry
from fishworld.checks import one_of
from fishworld.errors import BadTypeError, BadValueError
from fishworld.policies import resolve
from fishworld.policies.named import Named
from fishworld.protocols import Policy
from fishworld.scenario import Scenario as Scenario


def scenarios_of(env: str) -> list[Scenario]:
    """The scenarios that an environment declares, without any that it inherits from its base."""
    registration = registry.lookup(env)
    declared = registry.load(registration.game.scenarios)
    return [each for each in declared if each.env.rpartition(":")[2] == registration.id]


class _Catalogue(Mapping[str, Scenario]):
    """The scenarios of all registered environments, by name."""

    def __getitem__(self, name: str) -> Scenario:
        for scenario in self._scenarios():
            if scenario.name == name:
                return scenario
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(scenario.name for scenario in self._scenarios()))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _scenarios(self) -> Iterator[Scenario]:
        """One environment at a time, so that a search for a name imports no more than it must."""
        for env in registry.ids():
            yield from scenarios_of(env)


SCENARIOS: Mapping[str, Scenario] = _Catalogue()


def scenario_named(given: Scenario | str) -> Scenario:
    """The scenario for a name, for `module:attribute`, or for a `Scenario` itself."""
    if isinstance(given, str) and ":" in given:
        scenario = resolve.imported(given)
        if not isinstance(scenario, Scenario):
            raise BadTypeError(f"{given} must be a fishworld.Scenario, not {scenario!r:.80}")
    elif isinstance(given, Scenario):
        scenario = given
    elif isinstance(given, str) and given in SCENARIOS:
        return SCENARIOS[given]
    else:
        return SCENARIOS[one_of("scenario", given, list(SCENARIOS))]
    if SCENARIOS.get(scenario.name, scenario) is not scenario:
        raise BadValueError(
            f"{scenario.name} is the name of one of Fishworld's own scenarios, or of one that a "
            "registered environment declares; choose another name"
        )
    return scenario


def settings_in(scenario: Scenario, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario's settings with the caller's changes.

    In a scenario that an environment declares, a name among `others` always means the script,
    even if the working directory has a run folder of that name.
    """
    settings = scenario.settings_with(changes)
    if _is_declared(scenario):
        return resolve.parsed(scenario.env, settings) | dict(changes)
    return settings


def reference_of(scenario: Scenario) -> Policy | None:
    """The policy whose overall score is 1: the scenario's own, or else its environment's."""
    if scenario.reference is None:
        with_one = (each for each in scenarios_of(scenario.env) if each.reference is not None)
        scenario = next(with_one, scenario)
    reference = scenario.reference
    if reference is None:
        return None
    is_script = isinstance(reference, str) and reference in registry.game(scenario.env).scripted
    if is_script and _is_declared(scenario):
        return Named(reference)
    return resolve.policy(reference)


def world_of(
    scenario: Scenario | str | None, env: str | None, changes: Mapping[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """The environment's id and settings, given a caller's `scenario`, `env` and other settings."""
    if scenario is None:
        return env, dict(changes)
    chosen = scenario_named(scenario)
    if env not in (None, chosen.env):
        raise BadValueError(f"a scenario sets its own environment, so it cannot have env {env!r}")
    return chosen.env, settings_in(chosen, changes)


def _is_declared(scenario: Scenario) -> bool:
    return scenario in scenarios_of(scenario.env)
