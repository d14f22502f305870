"""The points at which a benchmark measures: each scenario, with each combination from `vary`."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fishworld import registry
from fishworld.envs.making import make_env
from fishworld.errors import BadValueError, UsageError
from fishworld.evaluation.benchmarking.controls import controls_of
from fishworld.evaluation.scenarios import reference_of, settings_in
from fishworld.evaluation.vary import Vary, by_setting, checked_axes, label
from fishworld.policies import resolve
from fishworld.protocols import Metric, Policy
from fishworld.scenario import Scenario

MAX_CELLS = 10_000
DEFAULT_EPISODES = 2_000
_BYTES_PER_SCORE = 8
_ARRAYS_BESIDE_CONTROLS = 3
"""A result's own scores, and room to compute with them."""


class Variation(NamedTuple):
    """One point of a benchmark: a scenario, with a value for each setting that varies."""

    scenario: str
    """The scenario's name, followed by any settings that were changed throughout."""
    values: dict[str, Any]
    """The value of each setting that varies, as a number or a short text."""
    env: str
    metric: Metric
    keywords: dict[str, Any]
    """All the settings to play with."""
    episodes: int
    n_bytes: int
    """The memory that one policy's results take."""
    reference: Policy | None
    """None in a sweep, which has no overall score."""
    held_out: bool | str

    @property
    def name(self) -> str:
        return _with_values(self.scenario, self.values)

    @property
    def suite(self) -> str:
        return suite_name(self.env, self.held_out)

    def row(self, policy: str, columns: Mapping[str, Any]) -> dict[str, Any]:
        """A table's row for a policy at this point, which ends in `columns`.

        If a setting that varies has the name of one of those columns, that column gets a "_".
        """
        row = {"policy": policy, "scenario": self.scenario, **self.values}
        for name, value in columns.items():
            row[f"{name}_" if name in self.values else name] = value
        return row


def suite_name(env: str, held_out: bool | str) -> str:
    """The name of the suite to which a scenario with this `env` and `held_out` belongs."""
    if isinstance(held_out, str):
        return f"{env} held out, {held_out}"
    return f"{env} held out" if held_out else env


def points_of(
    samples: Mapping[Scenario, int],
    vary: Vary | None,
    fixed: Mapping[str, Any],
    n_policies: int,
) -> dict[Scenario, list[Variation]]:
    """Each scenario's points. Bad settings are refused here, before anything is played.

    `samples` has the number of episodes for each scenario, and `fixed` changes all of them.
    """
    axes = {} if vary is None else _labelled_axes(vary, fixed)
    n_cells = n_policies * len(samples) * math.prod(map(len, axes.values()))
    if n_cells > MAX_CELLS:
        raise BadValueError(
            f"policies x scenarios x values make {n_cells:,} cells, but a benchmark takes at most "
            f"{MAX_CELLS:,}; vary fewer values"
        )
    points: dict[Scenario, list[Variation]] = {scenario: [] for scenario in samples}
    for scenario, episodes in samples.items():
        for combination in itertools.product(*axes.values()):
            labels = dict(zip(axes, combination, strict=True))
            varied = by_setting({key: axes[key][each] for key, each in labels.items()})
            points[scenario].append(_point(scenario, episodes, fixed, varied, labels))
    return points


def _point(
    scenario: Scenario,
    episodes: int,
    fixed: Mapping[str, Any],
    varied: Mapping[str, Any],
    labels: dict[str, Any],
) -> Variation:
    """One checked point. `labels` are the `varied` settings as a table shows them."""
    name = _with_values(scenario.name, {key: label(value) for key, value in fixed.items()})
    try:
        keywords = settings_in(scenario, {**fixed, **varied})
        settings = resolve.checked_settings(registry.lookup(scenario.env), keywords)
        n_agents = make_env(settings, 1).n_agents
        reference = None if labels else reference_of(scenario)
    except UsageError as error:
        raise type(error)(f"in {_with_values(name, labels)}: {error}") from None
    n_arrays = _ARRAYS_BESIDE_CONTROLS + len(controls_of(settings))
    return Variation(
        scenario=name,
        values=labels,
        env=settings.env,
        metric=settings.game.metric,
        keywords=keywords,
        episodes=episodes,
        n_bytes=_BYTES_PER_SCORE * episodes * n_agents * n_arrays,
        reference=reference,
        held_out=scenario.held_out,
    )


def _labelled_axes(vary: Vary, fixed: Mapping[str, Any]) -> dict[str, dict[Any, Any]]:
    """For each key of `vary`, its values by their labels."""
    axes = {}
    for key, values in checked_axes(vary, fixed).items():
        axes[key] = {label(value, number): value for number, value in enumerate(values, 1)}
        if len(axes[key]) < len(values):
            raise BadValueError(f"vary has two values for {key!r} that are equal, or share a name")
    return axes


def _with_values(name: str, values: Mapping[str, Any]) -> str:
    return ", ".join([name, *(f"{key}={value}" for key, value in values.items())])
