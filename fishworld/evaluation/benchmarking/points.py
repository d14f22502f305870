"""The worlds of a benchmark: each scenario, with each combination of the settings that vary."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fishworld import registry
from fishworld.envs.making import make_env
from fishworld.errors import BadTypeError, BadValueError, UsageError
from fishworld.evaluation.benchmarking.controls import controls_of
from fishworld.evaluation.scenarios import Scenario
from fishworld.policies import resolve
from fishworld.protocols import Metric, Policy
from fishworld.settings import policy_or_folder

MAX_CELLS = 10_000
DEFAULT_EPISODES = 2_000

Vary = Mapping[str, Iterable[Any]]
"""The values of each setting. A key such as "n_fish+n_focal" gives each value to several."""


class Point(NamedTuple):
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
) -> list[list[Point]]:
    """Each scenario's points. A world that cannot be made is refused before any is played."""
    axes = {} if vary is None else _axes(vary, fixed)
    n_cells = n_policies * len(samples) * math.prod(map(len, axes.values()))
    if n_cells > MAX_CELLS:
        raise BadValueError(
            f"policies x scenarios x values make {n_cells:,} cells, but a benchmark takes at most "
            f"{MAX_CELLS:,}; vary fewer values"
        )
    grid = [dict(zip(axes, labels, strict=True)) for labels in itertools.product(*axes.values())]

    def point(scenario: Scenario, values: dict[str, Any]) -> Point:
        varied = {
            name: axes[key][label] for key, label in values.items() for name in key.split("+")
        }
        name = _with_values(scenario.name, {key: _label(each, 1) for key, each in fixed.items()})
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
        return Point(name, values, *world, count, n_bytes, reference, scenario.held_out)

    return [[point(scenario, values) for values in grid] for scenario in samples]


def _axes(vary: Vary, fixed: Mapping[str, Any]) -> dict[str, dict[Any, Any]]:
    """For each key, its values by their labels."""
    example = 'as in vary={"n_fish": [1, 10, 95]}'
    if not isinstance(vary, Mapping) or not all(isinstance(key, str) for key in vary):
        raise BadTypeError(f"vary maps settings to their values, {example}, not {vary!r:.80}")
    if not vary:
        raise BadValueError(f"vary names no setting; name one, {example}")
    names = [*fixed, *(name for key in vary for name in key.split("+"))]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadValueError(f"{twice[0]} is given more than once, in vary or beside it")
    axes = {}
    for key, given in vary.items():
        if isinstance(given, str | bytes | Mapping) or not np.iterable(given):
            raise BadTypeError(f"vary needs a list of values for {key!r}, not {given!r:.80}")
        values = [_from_numpy(each) for each in itertools.islice(given, MAX_CELLS + 1)]
        if not 0 < len(values) <= MAX_CELLS:
            found = "more" if values else "none"
            raise BadValueError(
                f"vary needs 1 to {MAX_CELLS:,} values for {key!r}, but has {found}"
            )
        axes[key] = {_label(value, number): value for number, value in enumerate(values, 1)}
        if len(axes[key]) < len(values):
            raise BadValueError(f"vary has two values for {key!r} that are equal, or share a name")
    return axes


def _from_numpy(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _label(value: Any, number: int) -> Any:
    """A value as it stands in a table. One that has no name gets its number."""
    value = policy_or_folder(_from_numpy(value))
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return ",".join(f"{_label(policy, number)}={count}" for policy, count in value.items())
    if isinstance(value, tuple | list) and len(value) == 2 and np.isscalar(value[0]):
        return "x".join(map(str, value))
    name = getattr(value, "name", None) or getattr(value, "__name__", None)
    return name if isinstance(name, str) and name != "<lambda>" else f"#{number}"


def _with_values(name: str, values: Mapping[str, Any]) -> str:
    return ", ".join([name, *(f"{key}={value}" for key, value in values.items())])
