"""A real Gymnasium environment that plays chosen episodes, for users' policies and wrappers."""

import dataclasses
from typing import Any

import gymnasium
import numpy as np

from fishworld.envs.making import game_env
from fishworld.envs.single import FishworldEnv
from fishworld.policies.agent_env import refuse_reset
from fishworld.protocols import SKIP, BatchedEnv, Scores
from fishworld.settings import Settings


class EpisodeEnv(FishworldEnv):
    """`FishworldEnv` for the first agent of `batch`, in the episode that `begin` has chosen.

    An evaluation's episodes come from random streams that no seed reaches. So `reset` does not
    choose the episode here, and only shows its first observation.
    """

    def __init__(self, batch: BatchedEnv) -> None:
        self._take_over(batch, None, None)
        spec = gymnasium.spec(self.settings.env)
        self._spec = dataclasses.replace(spec, max_episode_steps=batch.step_limit)
        self.batch = batch
        self.info_name = batch.info_name
        self.action_help = batch.action_help
        self._actions[:] = np.clip(0, self._check.low, self._check.high)  # For any other agents.
        self._started = True
        self.begin(0)  # A wrapper may reset its environment while it is being made.

    def begin(self, stream: int) -> int:
        """Begin the episode of this stream. Returns the seed of its policy and wrapper."""
        self.batch.seed(self._everyone, np.array([stream], np.uint64))
        self.batch.reset(self._everyone)
        self.batch.observe(self._everyone, self._out)
        self.actions: list[Any] = []
        """Those of this episode so far."""
        self.is_over = False
        self.reward = 0.0
        self.info = self._out.infos.item(0)
        return int(self.batch.policy_streams()[0, 0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options or self.actions:
            refuse_reset()
        if seed is not None:
            gymnasium.Env.reset(self, seed=seed)
        return self._out.observations[0].copy(), {self.info_name: self.info}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        outcome = super().step(action)
        _, self.reward, terminated, truncated, info = outcome
        self.info = info[self.info_name]
        self.is_over = terminated or truncated
        self.actions.append(self._actions[0].copy() if self._check.shape else self._actions[0])
        return outcome

    def play_to_the_end(self) -> Scores:
        """Once its agent has finished, let any awaited co-players finish. Returns the scores."""
        while self.batch.running()[0]:
            self.batch.step(self._actions, self._out, SKIP, True)
        return self.batch.scores()


def trial_env(settings: Settings) -> EpisodeEnv:
    """An environment in which to try out a policy. Co-players that need Python keep one action."""
    return EpisodeEnv(game_env(settings, 1))
