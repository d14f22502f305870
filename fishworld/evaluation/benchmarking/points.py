"""The worlds of a benchmark: each scenario, with each combination of the settings that vary."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fishworld import registry
from fishworld.envs.making import make_env
from fishworld.errors import BadValueError, UsageError
from fishworld.evaluation.benchmarking.controls import controls_of
from fishworld.evaluation.scenarios import Scenario
from fishworld.evaluation.vary import Vary, by_setting, checked_axes, label
from fishworld.policies import resolve
from fishworld.protocols import Metric, Policy

MAX_CELLS = 10_000
DEFAULT_EPISODES = 2_000


class Variation(NamedTuple):
    scenario: str
    """Its name, and after that any settings that were changed throughout."""
    values: dict[str, Any]
    """Of the settings that vary, each as a number or a short text."""
    env: str
    metric: Metric
    keywords: dict[str, Any]
    episodes: int
    n_bytes: int
    """What one policy's results take."""
    reference: Policy | None
    """None in a sweep, whose points are no set of scenarios to be scored over."""
    held_out: bool

    @property
    def name(self) -> str:
        return _with_values(self.scenario, self.values)

    def row(self, policy: str, columns: Mapping[str, Any]) -> dict[str, Any]:
        """A setting keeps its column. One of ours that has its name gets an underscore."""
        ours = {name + "_" * (name in self.values): value for name, value in columns.items()}
        return {"policy": policy, "scenario": self.scenario, **self.values, **ours}


def points_of(
    samples: Mapping[Scenario, int],
    vary: Vary | None,
    fixed: Mapping[str, Any],
    n_policies: int,
) -> list[list[Variation]]:
    """Each scenario's points. A world that cannot be made is refused before any is played."""
    axes = {} if vary is None else _axes(vary, fixed)
    n_cells = n_policies * len(samples) * math.prod(map(len, axes.values()))
    if n_cells > MAX_CELLS:
        raise BadValueError(
            f"policies x scenarios x values make {n_cells:,} cells, but a benchmark takes at most "
            f"{MAX_CELLS:,}; vary fewer values"
        )
    grid = [dict(zip(axes, labels, strict=True)) for labels in itertools.product(*axes.values())]

    def point(scenario: Scenario, values: dict[str, Any]) -> Variation:
        varied = by_setting({key: axes[key][each] for key, each in values.items()})
        name = _with_values(scenario.name, {key: label(each) for key, each in fixed.items()})
        keywords = scenario.settings_with({**fixed, **varied})
        try:
            settings = resolve.checked_settings(registry.lookup(scenario.env), keywords)
            n_agents = make_env(settings, 1).n_agents
        except UsageError as error:
            raise type(error)(f"in {_with_values(name, values)}: {error}") from None
        count = samples[scenario]
        n_bytes = 8 * count * n_agents * (3 + len(controls_of(settings)))
        world = settings.env, settings.game.metric, keywords
        reference = None if values else scenario.reference
        return Variation(name, values, *world, count, n_bytes, reference, scenario.held_out)

    return [[point(scenario, values) for values in grid] for scenario in samples]


def _axes(vary: Vary, fixed: Mapping[str, Any]) -> dict[str, dict[Any, Any]]:
    """For each key, its values by their labels."""
    axes = {}
    for key, values in checked_axes(vary, fixed).items():
        axes[key] = {label(value, number): value for number, value in enumerate(values, 1)}
        if len(axes[key]) < len(values):
            raise BadValueError(f"vary has two values for {key!r} that are equal, or share a name")
    return axes


def _with_values(name: str, values: Mapping[str, Any]) -> str:
    return ", ".join([name, *(f"{key}={value}" for key, value in values.items())])
