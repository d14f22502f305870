"""Training Alice or Bob against a fixed partner, or both together."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fishworld.envs.signalling.learned import learned_player
from fishworld.envs.signalling.settings import BOBS, ROLES
from fishworld.errors import BadValueError
from fishworld.evaluation.results import Result
from fishworld.evaluation.signalling.cross_play import CrossPlay
from fishworld.protocols import Policy
from fishworld.training.job import HORIZON, Job
from fishworld.training.learner import Learner, Tensors

_LEAST_HORIZON = 24


class SignallingJob(Job):
    def check(self) -> None:
        super().check()
        joint, algorithm = self.training.joint, self.training.algorithm
        if joint and (self.settings.partner is not None or self.settings.role != "alice"):
            raise BadValueError("joint trains both players, so it takes no partner or role")
        if joint and algorithm in ("dqn", "recurrent-ppo"):
            raise BadValueError(f"joint needs algorithm ppo or a2c, not {algorithm}")

    @property
    def roles(self) -> Sequence[str]:
        return ROLES if self.training.joint else (self.settings.role,)

    @property
    def baselines(self) -> Sequence[str]:
        if self.settings.role == "alice":
            return "random", "greedy", "oracle"
        return BOBS if self.settings.show_decoding else ("deaf",)  # The others read the decoding.

    def lessons(self, role: str, learners: Mapping[str, Learner]) -> tuple[Any, int]:
        settings, other = self.settings.replace(role=role), ROLES[1 - ROLES.index(role)]
        if self.training.joint:
            settings = settings.replace(partner=lambda seen: learners[other].act(seen))
        length = settings.episode_length
        return settings, min(length * max(_LEAST_HORIZON // length, 1), HORIZON)

    def policy(self, actors: Mapping[str, Tensors]) -> tuple[Policy, dict[str, Any]]:
        own, *other = (learned_player(actors[r], self.settings.replace(role=r)) for r in self.roles)
        return own, {"partner": other[0]} if other else {}

    def trials(
        self, runs: Mapping[str, Path], score: Callable[..., Result]
    ) -> dict[str, dict[str, Result]]:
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
