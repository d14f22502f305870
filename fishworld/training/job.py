"""What a run trains: its environments, its learners, and how they are tested."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.fish import LearnedFish
from fishworld.envs.signalling.learned import learned_player
from fishworld.envs.signalling.settings import ROLES, SignallingSettings
from fishworld.errors import BadValueError
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Result
from fishworld.grid.settings import WorldSettings
from fishworld.protocols import Policy
from fishworld.training.learner import Learner, Tensors
from fishworld.training.school import SchoolVecEnv
from fishworld.training.settings import TrainingSettings
from fishworld.wrappers.sb3 import make_vec_env

VALIDATION_SEED = 2**40
"""The learning curve's episodes. Nothing is trained on them, and no final figure uses them."""
_VALIDATION_EPISODES = 1_000
_LEAST_VALIDATION_WORLDS = 50
_FISH_HORIZON = 64
_LEAST_GAME_HORIZON = 24


def checked_settings(env: str, values: Mapping[str, Any]) -> WorldSettings | SignallingSettings:
    return registry.settings_for(env, **values)  # type: ignore[no-any-return]


@dataclasses.dataclass(frozen=True)
class Job:
    env: str
    settings: WorldSettings | SignallingSettings
    training: TrainingSettings

    def __post_init__(self) -> None:
        if not self.training.joint:
            return
        if not isinstance(self.settings, SignallingSettings):
            raise BadValueError("joint is for Alice and Bob; for self-play, set n_focal to n_fish")
        if self.settings.partner is not None or self.settings.role != "alice":
            raise BadValueError("joint trains both players, so it takes no partner or role")
        if self.training.algorithm not in ("ppo", "a2c"):
            raise BadValueError(f"joint needs algorithm ppo or a2c, not {self.training.algorithm}")

    @property
    def roles(self) -> tuple[str, ...]:
        if isinstance(self.settings, WorldSettings):
            return ("fish",)
        return ROLES if self.training.joint else (self.settings.role,)

    def learners(self, steps: int) -> dict[str, Learner]:
        """New learners in new episodes, whose randomness depends on the seed and `steps` alone."""
        settings, training = self.settings, self.training
        assert training.n_envs is not None
        seeds = np.random.SeedSequence([training.seed, steps]).generate_state(len(self.roles)) >> 1
        if isinstance(settings, WorldSettings):
            school = SchoolVecEnv(settings, training.inputs, training.n_envs, training.turn_cost)
            learner = Learner(school, training, _FISH_HORIZON, int(seeds[0]))
            school.stand_in = learner.act
            return {"fish": learner}

        learners: dict[str, Learner] = {}
        for role, seed in zip(self.roles, seeds.tolist(), strict=True):
            keywords: dict[str, Any] = settings.as_keywords() | {"role": role}
            if training.joint:
                keywords["partner"] = partial(_ask, learners, _other(role))
            games = make_vec_env(self.env, training.n_envs, **keywords)
            length = games.target.settings.episode_length
            horizon = length * max(_LEAST_GAME_HORIZON // length, 1)
            learners[role] = Learner(games, training, min(horizon, _FISH_HORIZON), seed)
        return learners

    def validate(self, actors: Mapping[str, Tensors]) -> Result:
        settings, episodes = self.settings, _VALIDATION_EPISODES
        keywords = settings.as_keywords()
        policy: Policy
        if isinstance(settings, WorldSettings):
            policy = LearnedFish(actors["fish"], self.training.inputs, settings)
            episodes = max(episodes // settings.n_focal, _LEAST_VALIDATION_WORLDS)
        else:
            policy = learned_player(actors[settings.role], settings)
            if self.training.joint:
                bob = dataclasses.replace(settings, role="bob")
                keywords["partner"] = learned_player(actors["bob"], bob)
        return evaluate(
            policy, env=self.env, episodes=episodes, seed=VALIDATION_SEED, workers=1, **keywords
        )


def _other(role: str) -> str:
    return ROLES[1 - ROLES.index(role)]


def _ask(learners: Mapping[str, Learner], role: str, observations: Any) -> Any:
    return learners[role].act(observations)
