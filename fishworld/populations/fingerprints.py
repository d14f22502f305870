"""Telling whether a policy or its environment has changed since a table's episodes were played."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from fishworld.digests import digest, rules_digest
from fishworld.errors import BadValueError
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Float64Array
from fishworld.policies.mixture import Mixture
from fishworld.policies.named import ready_to_play

_MOST_TIPPED = 0.1
"""The share of a trial's episodes that may differ, since another machine may round differently."""
_UNLIKE = 1e-12
"""Agents differ if randomness alone would set their scores so far apart this rarely."""


class Fingerprint(NamedTuple):
    """What a policy was like. The digest shows any edit, and the trial shows a gross change.

    Both are needed: a trial misses what happens rarely, and a digest misses what is not the
    user's code or data, such as an upgraded library.
    """

    digest: str | None
    """Of the policy and the environment's rules. Tables of version 1 have none."""
    trial: Float64Array
    """[episode, agent]: the scores of a few episodes, among the policies listed before it."""

    def repeats_trial_of(self, earlier: "Fingerprint") -> bool:
        if self.trial.shape != earlier.trial.shape:
            return False
        differs = ~np.isclose(self.trial, earlier.trial).all(axis=1)
        return bool(differs.mean() <= _MOST_TIPPED)


def digest_of(plan: Plan) -> str:
    """A digest of a policy's code and weights, and of the rules that it plays by."""
    members = plan.policy.shares if isinstance(plan.policy, Mixture) else {plan.policy: 1.0}
    opened = [(ready_to_play(member, plan.settings), share) for member, share in members.items()]
    return digest((opened, rules_digest(plan.settings)))


def refuse_unlike_agents(fingerprints: Sequence[Fingerprint], env: str) -> None:
    """Refuse an environment in which some agents do better than others, whatever they follow.

    This is an analysis of variance of the trials, in which the policies were dealt at random.
    """
    scores = np.concatenate([each.trial for each in fingerprints])
    n_episodes, n_agents = scores.shape
    leads = scores - scores.mean(axis=1, keepdims=True)
    between_agents = n_episodes * np.square(leads.mean(axis=0)).sum()
    if not between_agents:
        return
    rounding = 1e-18 * np.square(scores).sum()
    within_agents = leads.var(axis=0, ddof=1).sum() + rounding
    degrees_of_freedom = n_agents - 1, (n_agents - 1) * (n_episodes - 1)
    if fdtrc(*degrees_of_freedom, between_agents / within_agents) < _UNLIKE:
        means = scores.mean(axis=0)
        raise BadValueError(
            f"the agents of {env} differ: with the same policies, agent {means.argmax()} scores "
            f"{means.max():.4g} and agent {means.argmin()} scores {means.min():.4g}"
        )
