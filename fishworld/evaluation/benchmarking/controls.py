"""What the benchmark takes away from a policy, to measure what it gains from others."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fishworld.evaluation.evaluate import result_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.grid.observation import FIRST_MOVE_PLANE, MAX_COUNT, N_PLANES
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import Actor, Batch, Policy


class Gain(NamedTuple):
    """How much better a policy does under the control `better` than under `worse`."""

    worse: str
    better: str | None
    """None is the world as it was given."""
    meaning: str


GAINS = {
    "presence_gain": Gain("hidden", "presence", "seeing where neighbours are, but not their moves"),
    "move_gain": Gain("presence", None, "seeing their moves as well"),
    "social_gain": Gain("hidden", None, "seeing neighbours at all"),
    "message_gain": Gain("muted", None, "an open channel, against one that is muted for everyone"),
    "content_gain": Gain("scrambled", None, "true messages, against ones scrambled for everyone"),
}
PARTS = [name for name in GAINS if name != "social_gain"]
"""Pictures and pages leave out the sum of the first two."""

_SIGHT, _CHANNEL = ("hidden", "presence"), ("muted", "scrambled")


def controls_of(settings: Any) -> list[str]:
    channels = [f.metadata.get("choices") or () for f in settings.declared() if f.name == "channel"]
    by_sight = _SIGHT if isinstance(settings, WorldSettings) else ()
    return [*by_sight, *(name for name in _CHANNEL for choices in channels if name in choices)]


def play_with_controls(
    plan_with: Callable[..., Plan], pool: Workers
) -> tuple[Result, dict[str, Result]]:
    """A policy's result in the world as given, and in the same worlds under each control."""
    plan = plan_with()
    settings, names = plan.settings, controls_of(plan.settings)
    has_company = "hidden" in names and settings.n_fish > 1
    looks = has_company and plan.policy.sees_neighbours and settings.neighbours != "hidden"
    quickest = _blinkered(plan, "hidden") if has_company and not looks else plan
    seen = result_of(plan, pool, played_as=quickest)
    controls = dict.fromkeys(names, seen)
    for name in names:
        if name in _CHANNEL and settings.channel != name:
            controls[name] = result_of(plan_with(channel=name), pool)
        elif name in _SIGHT and looks and settings.neighbours != name:
            controls[name] = result_of(plan, pool, played_as=_blinkered(plan, name))
    return seen, controls


def _blinkered(plan: Plan, neighbours: str) -> Plan:
    """Other fish keep their sight: blinding them too would change what they have to show."""
    settings, alone = plan.settings, plan.settings.game.alone
    policy = Blinkered(plan.policy, dataclasses.replace(settings, neighbours=neighbours))
    if alone and neighbours == "hidden":
        settings = alone(settings) or settings
    return dataclasses.replace(plan, policy=policy, settings=settings, scripted=None)


class Blinkered(Policy):
    """A policy that is `told` of a `neighbours` setting, and is shown no more than that allows."""

    def __init__(self, policy: Policy, told: WorldSettings) -> None:
        self._policy, self._told = policy, told
        self.thread_safe, self.uses_streams = policy.thread_safe, policy.uses_streams

    def start(self, settings: WorldSettings, n_rows: int, seed: int) -> Actor:
        actor = self._policy.start(self._told, n_rows, seed)
        area = (2 * settings.sensor_range + 1) ** 2
        planes = [slice(plane * area, (plane + 1) * area) for plane in range(N_PLANES)]
        still = planes[FIRST_MOVE_PLANE + NO_MOVE]

        def act(batch: Batch) -> Any:
            seen, shown = batch.observations, batch.observations.copy()
            shown[:, planes[FIRST_MOVE_PLANE].start : still.stop] = 0
            if self._told.neighbours == "presence":
                counts = sum(
                    seen[:, plane].astype(np.uint16) for plane in planes[FIRST_MOVE_PLANE:]
                )
                shown[:, still] = np.minimum(counts, MAX_COUNT)
            return actor(batch._replace(observations=shown))

        return act if self._policy.sees_neighbours else actor
