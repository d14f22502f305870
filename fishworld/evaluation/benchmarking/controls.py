"""What the benchmark takes away from a policy, to measure what it gains from others.

A control shows a policy only what a real world could show it. Otherwise a gain would measure its
confusion.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fishworld.evaluation.evaluate import result_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.grid.actions import silence_of
from fishworld.grid.rules import layout_of, rules_of
from fishworld.grid.settings import GridSettings
from fishworld.policies.named import Named
from fishworld.policies.resolve import described
from fishworld.protocols import SEARCH_TIME, Actor, Batch, Policy
from fishworld.settings import Settled

SEEN = "seen"
"""The world as it was given."""
_RANDOM = Settled("random")


class Gain(NamedTuple):
    """How much better a policy does under `better` than under the world's control among `worse`."""

    worse: tuple[str, ...]
    better: str = SEEN


GAINS = {
    "presence_gain": Gain(("hidden",), "random"),
    "move_gain": Gain(("random",)),
    "social_gain": Gain(("hidden",)),
    "message_gain": Gain(("deaf", "muted")),
    "content_gain": Gain(("babble", "scrambled")),
    "speech_gain": Gain(("silent",)),
}


class _Senses(NamedTuple):
    """All that the controls know of a fish world."""

    neighbours: list[slice]
    """The parts of an observation that show other fish."""
    heard: list[slice]
    """Those that carry messages."""
    only_seen: bool
    """Whether other fish matter only by being seen."""
    silence: int | None
    """The last of the words that may follow a move in an action."""


def _senses_of(settings: GridSettings) -> _Senses:
    layout, rules = layout_of(settings), rules_of(settings)
    shares_returns = settings.game.metric != SEARCH_TIME and vars(settings).get("shared_reward")
    return _Senses(
        [layout[name] for name in layout.neighbours if rules],
        [layout[name] for name in layout.heard],
        rules is not None and rules.only_seen and not (shares_returns or layout.heard),
        silence_of(settings),
    )


class _Trial(NamedTuple):
    """A policy, and its plan in the world as it was given."""

    source: Policy
    plan: Plan

    def planned(self, **changes: Any) -> Plan:
        """The same policy in a changed world, of which it is told."""
        source, plan = self.source, self.plan
        if isinstance(source, Named):
            source = dataclasses.replace(source, made_with={})
        settings = plan.settings
        values = {field.name: getattr(settings, field.name) for field in settings.declared()}
        return Plan.of(source, settings.env, plan.episodes, plan.seed, **values | changes)

    def among(self, n_fish: int, n_focal: int) -> Plan:
        """With any other fish random. Decoys stay for as long as anyone can be one."""
        changes = {"n_fish": n_fish, "n_focal": n_focal, "others": {}}
        if n_fish > n_focal:
            changes["others"] = {_RANDOM: n_fish - n_focal}
        elif self.plan.settings.n_decoys:
            changes["n_decoys"] = 0
        return self.planned(**changes)


Control = Callable[[_Trial], Plan]
"""It returns the trial's own plan if it would change nothing."""


def controls_of(settings: Any) -> dict[str, Control]:
    """Those that this world's declarations allow."""
    choices = {field.name: field.metadata.get("choices") or () for field in settings.declared()}
    if not isinstance(settings, GridSettings):
        spoilt = (name for name in ("muted", "scrambled") if name in choices.get("channel", ()))
        return {name: partial(_Trial.planned, channel=name) for name in spoilt}
    senses, controls = _senses_of(settings), dict[str, Control]()
    if senses.neighbours:
        controls["hidden"] = partial(_unseeing, can_tell="hidden" in choices.get("neighbours", ()))
        if senses.only_seen and _RANDOM in settings.game.scripted:
            controls["random"] = _among_random_fish
    if "hearing" in choices:  # Such a world listens for a fish, and speaks from what it has heard.
        controls["deaf"] = partial(_Trial.planned, hearing="nothing")
        controls["babble"] = partial(_Trial.planned, hearing="babble")
    elif senses.heard:
        controls["deaf"] = lambda trial: _restrained(trial.plan, trial.plan, senses.heard)
    if senses.silence is not None:
        controls["silent"] = lambda trial: _restrained(trial.plan, trial.plan, [], senses.silence)
    return controls


def play_with_controls(source: Policy, plan: Plan, pool: Workers, gains: bool) -> dict[str, Result]:
    """A policy's result in the world as given and, for `gains`, under each control."""
    trial, controls = _Trial(source, plan), controls_of(plan.settings)

    def played(variant: Plan) -> Result:
        return result_of(variant, pool, paired_with=plan)

    if "random" in controls and not plan.policy.sees_neighbours:
        # Nobody matters to it, so they need not be played.
        alone = played(trial.among(plan.settings.n_focal, plan.settings.n_focal))
        seen = dataclasses.replace(alone, settings=described(plan.settings))
        return dict.fromkeys([SEEN, *(controls if gains else ())], seen)
    results = {SEEN: played(plan)}
    for name, control in controls.items() if gains else ():
        variant = control(trial)
        results[name] = results[SEEN] if variant is plan else played(variant)
    return results


def _unseeing(trial: _Trial, can_tell: bool) -> Plan:
    """Other fish keep their sight: blinding them too would change what they do."""
    plan, settings = trial.plan, trial.plan.settings
    senses = _senses_of(settings)
    if settings.n_fish == 1 or not plan.policy.sees_neighbours:
        return plan
    if not senses.only_seen:
        told = trial.planned(neighbours="hidden") if can_tell else plan
        return _restrained(plan, told, senses.neighbours)
    alone = trial.among(1, 1)
    if settings.n_focal == 1:
        return alone
    return _restrained(trial.among(settings.n_focal, settings.n_focal), alone, senses.neighbours)


def _among_random_fish(trial: _Trial) -> Plan:
    """One focal fish, since a second would be a neighbour that acts on what it knows."""
    settings = trial.plan.settings
    is_so = settings.n_focal == 1 and all(each == _RANDOM for each, n in settings.mix if n)
    return trial.plan if is_so else trial.among(settings.n_fish, 1)


def _restrained(world: Plan, told: Plan, unseen: list[slice], silence: int | None = None) -> Plan:
    """The policy of `told`, which believes that it is there, in the worlds of `world`."""
    policy = _Restrained(told.policy, told.settings, unseen, silence)
    return dataclasses.replace(world, policy=policy, scripted=None)


class _Restrained(Policy):
    """It is shown zeros for some parts of its observations, or its words are dropped."""

    def __init__(self, policy: Policy, told: Any, unseen: list[slice], silence: int | None) -> None:
        self._policy, self._told, self._unseen, self._silence = policy, told, unseen, silence
        self.thread_safe, self.uses_streams = policy.thread_safe, policy.uses_streams
        self.sampling = policy.sampling

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        actor = self._policy.start(self._told, n_rows, seed)

        def act(batch: Batch) -> Any:
            shown = batch.observations.copy()
            for part in self._unseen:
                shown[:, part] = 0
            actions = actor(batch._replace(observations=shown))
            if self._silence is not None:
                actions = np.array(actions)
                actions[..., 1] = self._silence
            return actions

        return act
