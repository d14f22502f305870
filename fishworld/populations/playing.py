"""Playing one batch of episodes in which the agents follow several policies.

Each policy comes as a `Plan`, all with the same settings and seed. The policies are dealt to the
agent slots at random in every episode, so no policy profits if some slots are better than others.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Float64Array
from fishworld.evaluation.rollout import Rollout
from fishworld.kernels.streams import EVALUATION, streams_for
from fishworld.policies.mapping import PolicyMapping
from fishworld.protocols import Scores, ScriptedMix

Profiles = NDArray[np.int64]
"""[..., policy]: how many agents follow each."""
Slots = NDArray[np.int64]
"""[episode, agent]: the number of the policy that each agent follows."""

_TRIAL_ROWS = 512


def play_profiles(plans: Sequence[Plan], first: int, profiles: ArrayLike) -> Scores:
    """[episode, policy]: the mean score of each policy's agents, and whether any was cut short."""
    counts = np.array(profiles)
    n_episodes, n_policies = counts.shape
    policies = np.arange(n_policies)
    in_order = np.tile(policies, n_episodes).repeat(counts.ravel()).reshape(n_episodes, -1)
    slots = _dealt(in_order, plans[0].seed, first)
    scores = _play_in_kernels(plans, first, slots) or _play_in_batch(plans, first, slots)

    follows = slots[..., None] == policies  # [episode, agent, policy]
    totals = np.einsum("ea,eap->ep", scores.values, follows)
    cut_short = (scores.cut_short[..., None] & follows).any(axis=1)
    return Scores(totals / np.maximum(counts, 1), cut_short)


def play_trial(plans: Sequence[Plan], first: int) -> Float64Array:
    """[episode, agent]: the scores of a few episodes, each with the last policy among others."""
    n_agents, n_policies = plans[0].n_agents, len(plans)
    n_episodes = max(_TRIAL_ROWS // n_agents, 4)
    slots = np.random.default_rng(first).integers(n_policies, size=(n_episodes, n_agents))
    slots[:, 0] = n_policies - 1
    return _play_in_batch(plans, first, _dealt(slots, plans[0].seed, first)).values


def _dealt(slots: Slots, seed: int, first: int) -> Slots:
    return np.random.default_rng([seed, first]).permuted(slots, axis=1)


def _play_in_kernels(plans: Sequence[Plan], first: int, slots: Slots) -> Scores | None:
    """[episode, agent], by the environment's quicker way for its own scripts, if that applies."""
    settings, seed = plans[0].settings, plans[0].seed
    present, numbers = np.unique(slots, return_inverse=True)
    names = [plans[policy].scripted for policy in present]
    if settings.game.play_out is None or None in names:
        return None
    mix = ScriptedMix(names, lambda _: numbers.reshape(slots.shape))
    streams = streams_for(EVALUATION, seed, first, len(slots))
    return settings.game.play_out(mix, settings, streams, True)  # type: ignore[no-any-return]


def _play_in_batch(plans: Sequence[Plan], first: int, slots: Slots) -> Scores:
    """[episode, agent], for any policies."""
    mapping = PolicyMapping([plan.policy for plan in plans], slots.ravel())
    plan = dataclasses.replace(plans[0], policy=mapping, n_slots=len(slots))
    return Rollout(plan, range(first, first + len(slots))).finish()
