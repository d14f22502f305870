"""Controls: the same episodes with one source of information taken away, to measure a gain.

A control shows a policy only what a real environment could show it. Otherwise a gain would measure
the policy's confusion. Which controls an environment has follows from what it declares.
"""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from fishworld.evaluation.evaluate import result_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.grid.actions import silence_of
from fishworld.grid.rules import layout_of, rules_of
from fishworld.grid.settings import GridSettings
from fishworld.policies.mapping import PolicyGroup
from fishworld.policies.named import Named, as_named, text_of
from fishworld.policies.resolve import described, parsed
from fishworld.protocols import SEARCH_TIME, Actor, Batch, Policy
from fishworld.settings import Settings

SEEN = "seen"
"""The condition in which nothing is taken away."""
_RANDOM = "random"


class _Trial(NamedTuple):
    """A policy as the caller gave it, and the plan for playing it with nothing taken away."""

    source: Policy
    plan: Plan

    @property
    def grid_settings(self) -> GridSettings:
        return cast(GridSettings, self.plan.settings)

    def with_settings(self, **changes: Any) -> Plan:
        """The plan for the same policy with some settings changed. The policy is told of them."""
        named = as_named(self.source)
        source = dataclasses.replace(named, made_with={}) if named else self.source
        settings = self.plan.settings
        values = {field.name: getattr(settings, field.name) for field in settings.declared()}
        keywords = parsed(settings.env, values) | changes
        return Plan.of(source, settings.env, self.plan.episodes, self.plan.seed, **keywords)

    def among_random_fish(self, n_fish: int, n_focal: int) -> Plan:
        """The plan for another population, in which all fish but the focal ones move at random."""
        if n_fish > n_focal:
            others: dict[str, Any] = {"others": {Named(_RANDOM): n_fish - n_focal}}
        else:  # No fish is left to take a role of its own.
            others = {"others": {}, **dict.fromkeys(self.grid_settings.role_counts, 0)}
        return self.with_settings(n_fish=n_fish, n_focal=n_focal, **others)


Control = Callable[[_Trial], Plan]
"""Gives the plan to play. That is the trial's own plan if the control would change nothing."""


def controls_of(settings: Settings) -> dict[str, Control]:
    """The controls that an environment's declarations allow, by name."""
    if isinstance(settings, GridSettings):
        return _controls_on_sight(settings) | _controls_on_words(settings)
    return {
        name: partial(_Trial.with_settings, channel=name)
        for name in ("muted", "scrambled")
        if name in _choices(settings, "channel")
    }


def play_with_controls(source: Policy, plan: Plan, pool: Workers, gains: bool) -> dict[str, Result]:
    """A policy's result with nothing taken away and, with `gains`, under each control."""
    trial = _Trial(source, plan)
    controls = controls_of(plan.settings)
    wanted = controls if gains else {}

    if "random" in controls and not plan.policy.sees_neighbours:
        # Other fish matter only by being seen, and this policy never looks, so leave them out.
        n_focal = trial.grid_settings.n_focal
        alone = result_of(trial.among_random_fish(n_focal, n_focal), pool, paired_with=plan)
        seen = dataclasses.replace(alone, settings=described(plan.settings))
        return dict.fromkeys([SEEN, *wanted], seen)

    results = {SEEN: result_of(plan, pool)}
    for name, control in wanted.items():
        changed = control(trial)
        if changed is plan:
            results[name] = results[SEEN]
        else:
            results[name] = result_of(changed, pool, paired_with=plan)
    return results


def _controls_on_sight(settings: GridSettings) -> dict[str, Control]:
    if rules_of(settings) is None or not layout_of(settings).neighbours:
        return {}
    controls: dict[str, Control] = {"hidden": _with_neighbours_hidden}
    if _others_are_only_seen(settings) and _RANDOM in settings.game.scripted:
        controls["random"] = _with_random_neighbours
    return controls


def _controls_on_words(settings: GridSettings) -> dict[str, Control]:
    controls: dict[str, Control] = {}
    if _choices(settings, "hearing"):
        # Such an environment listens on a fish's behalf, so zeros in the observation would not do.
        controls["deaf"] = partial(_Trial.with_settings, hearing="nothing")
        controls["babble"] = partial(_Trial.with_settings, hearing="babble")
    elif layout_of(settings).heard:
        controls["deaf"] = _with_messages_hidden
    if silence_of(settings) is not None:
        controls["silent"] = _with_words_dropped
    return controls


def _choices(settings: Settings, name: str) -> Sequence[str]:
    """The values that a setting may take. There are none if the environment lacks it."""
    fields = {field.name: field for field in settings.declared()}
    return fields[name].metadata.get("choices") or () if name in fields else ()


def _others_are_only_seen(settings: GridSettings) -> bool:
    """Whether other fish affect a focal fish's score in no way but by being seen."""
    rules = rules_of(settings)
    is_scored_by_reward = settings.game.metric != SEARCH_TIME
    shares_score = is_scored_by_reward and getattr(settings, "shared_reward", 0) > 0
    is_heard = layout_of(settings).heard
    return rules is not None and rules.only_seen and not shares_score and not is_heard


def _with_neighbours_hidden(trial: _Trial) -> Plan:
    """Only the focal fish lose their sight. Blinding the others would change what they do."""
    settings = trial.grid_settings
    if settings.n_fish == 1 or not trial.plan.policy.sees_neighbours:
        return trial.plan
    neighbours = layout_of(settings).neighbours

    if not _others_are_only_seen(settings):
        can_be_told = "hidden" in _choices(settings, "neighbours")
        believed = trial.with_settings(neighbours="hidden") if can_be_told else trial.plan
        return _restrained(trial.plan, believed, hidden_parts=neighbours)

    # Unseen fish then make no difference, so it is quicker to leave them out.
    alone = trial.among_random_fish(n_fish=1, n_focal=1)
    if settings.n_focal == 1:
        return alone
    only_focal = trial.among_random_fish(settings.n_focal, settings.n_focal)
    return _restrained(only_focal, believed=alone, hidden_parts=neighbours)


def _with_random_neighbours(trial: _Trial) -> Plan:
    """There is one focal fish, since a second would be a neighbour that acts on what it knows."""
    settings = trial.grid_settings
    others_are_random = all(text_of(policy) == _RANDOM for policy, count in settings.mix if count)
    if settings.n_focal == 1 and others_are_random:
        return trial.plan
    return trial.among_random_fish(settings.n_fish, n_focal=1)


def _with_messages_hidden(trial: _Trial) -> Plan:
    return _restrained(trial.plan, trial.plan, hidden_parts=layout_of(trial.grid_settings).heard)


def _with_words_dropped(trial: _Trial) -> Plan:
    return _restrained(trial.plan, trial.plan, forced_word=silence_of(trial.grid_settings))


def _restrained(
    played: Plan, believed: Plan, hidden_parts: Sequence[str] = (), forced_word: int | None = None
) -> Plan:
    """The episodes of `played`, with a restrained policy that believes it is in `believed`."""
    layout = layout_of(played.settings)
    hidden = [layout[name] for name in hidden_parts]
    policy = _Restrained(believed.policy, believed.settings, hidden, forced_word)
    return dataclasses.replace(played, policy=policy, scripted=None)


class _Restrained(PolicyGroup):
    """A policy that sees zeros in some parts of its observations, or always says the same word."""

    def __init__(
        self, policy: Policy, believed: Settings, hidden: list[slice], forced_word: int | None
    ) -> None:
        super().__init__([policy])
        self._policy = policy
        self._believed = believed
        self._hidden = hidden
        self._forced_word = forced_word
        self.uses_streams = policy.uses_streams
        self.sampling = policy.sampling

    def start(self, settings: Settings, n_rows: int, seed: int) -> Actor:
        actor = self._policy.start(self._believed, n_rows, seed)

        def act(batch: Batch) -> Any:
            observations = batch.observations.copy()
            for part in self._hidden:
                observations[:, part] = 0
            actions = actor(batch._replace(observations=observations))
            if self._forced_word is not None:
                actions = np.array(actions)
                actions[..., 1] = self._forced_word
            return actions

        return act
