"""Training Alice or Bob against a fixed partner, or both together."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fishworld.envs.signalling.learned import learned_player
from fishworld.envs.signalling.settings import BOBS, ROLES
from fishworld.errors import BadValueError
from fishworld.evaluation.results import Result
from fishworld.evaluation.signalling.cross_play import CrossPlay
from fishworld.protocols import Policy
from fishworld.training.co_learners import CoLearner
from fishworld.training.job import Job, Learners, Score
from fishworld.training.learner import Tensors
from fishworld.training.recipes import Defaults

_ROLLOUT_STEPS = 24, 64
"""The fewest and the most. Between these, a rollout holds whole episodes."""


class SignallingJob(Job):
    """The roles are Alice and Bob. With `joint`, they take turns to learn a batch."""

    def defaults(self) -> Defaults:
        fewest, most = _ROLLOUT_STEPS
        length = self.settings.episode_length
        defaults = super().defaults()
        defaults["rollout_steps"] = min(length * max(fewest // length, 1), most)
        if self.training.algorithm == "ppo":  # An observation holds the conversation so far.
            defaults["memory"] = False
        return defaults

    def check(self) -> None:
        super().check()
        joint, algorithm = self.training.joint, self.training.algorithm
        if joint and (self.settings.partner is not None or self.settings.role != "alice"):
            raise BadValueError("joint trains both players, so it takes no partner or role")
        if joint and algorithm == "dqn":  # It would replay what an earlier partner did.
            raise BadValueError("joint needs an on-policy algorithm, such as ppo, not dqn")

    @property
    def roles(self) -> Sequence[str]:
        return ROLES if self.training.joint else (self.settings.role,)

    @property
    def longest_episode(self) -> int:
        return int(self.settings.episode_length)

    @property
    def baselines(self) -> Sequence[str]:
        if self.settings.role == "alice":
            return "random", "greedy", "oracle"
        return BOBS if self.settings.show_decoding else ("deaf",)  # The others read the decoding.

    def settings_of(self, role: str, learners: Learners) -> Any:
        settings = self.settings.replace(role=role)
        if not self.training.joint:
            return settings
        other_role = ROLES[1 - ROLES.index(role)]
        return settings.replace(partner=CoLearner(self, learners, other_role))

    def player(self, weights: Tensors, settings: Any) -> Any:
        return learned_player(weights, self.training.inputs, settings, network=self.users_network)

    def actor(self, weights: Tensors, settings: Any, n_rows: int, seed: int) -> Any:
        return self.player(weights, settings).start(settings, n_rows, seed)

    def policy(self, actors: Mapping[str, Tensors]) -> tuple[Policy, dict[str, Any]]:
        own, *other = (
            self.player(actors[role], self.settings.replace(role=role)) for role in self.roles
        )
        return own, {"partner": other[0]} if other else {}

    def trials(self, runs: Mapping[str, Path], score: Score) -> dict[str, dict[str, Result]]:
        if not self.training.joint:
            return super().trials(runs, score)
        names = list(runs)
        results = CrossPlay.of([(run, run) for run in runs.values()], score).results
        return {
            "pair": {name: results[pair][pair] for pair, name in enumerate(names)},
            "muted": {name: score(run, partner=run, channel="muted") for name, run in runs.items()},
            "cross-play": {
                f"Alice of {names[alice]}, Bob of {names[bob]}": results[alice][bob]
                for alice, bob in itertools.permutations(range(len(names)), 2)
            },
        }
