"""Fishworld as a Gymnasium environment."""

import sys
from typing import Any

import gymnasium
import numpy as np

from fishworld.envs.one_world import OneWorld
from fishworld.envs.search.batch import REFUSE, REFUSED
from fishworld.envs.search.checks import checked_move
from fishworld.envs.search.env import action_space, observation_space
from fishworld.grid.observation import Observation
from fishworld.grid.settings import one_focal_settings
from fishworld.rendering.viewer import RENDER_METADATA


class FishworldEnv(OneWorld, gymnasium.Env[Observation, np.int64]):
    """One fish searches a torus for food, among others whose last moves it sees.

    Action: 0 north, 1 east, 2 south, 3 west.
    Observation: six planes of the sensed square, then its own last move, as flat `uint8`.
    Reward: -1 for each move, so the return is minus the search time.
    End: terminated once it senses the food; truncated at `max_steps`.
    Settings: those of `WorldSettings`.
    """

    metadata = RENDER_METADATA

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        # `gym.make` keeps `max_episode_steps` for its TimeLimit wrapper. Unless the world is told
        # too, its own limit would silently cut a longer one short.
        caller = sys._getframe(1)
        if caller.f_code is gymnasium.make.__code__:
            limit = caller.f_locals["max_episode_steps"]
            settings.setdefault("max_episode_steps", None if limit == -1 else limit)
        super().__init__(one_focal_settings(**settings), render_mode)
        self.observation_space = observation_space(self.settings)
        self.action_space = action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._begin(seed, options)
        if seed is not None:
            super().reset(seed=int(seed))
        return self._rows[0].copy(), {"search_time": 0}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._moves[0] = checked_move(action)
        if self._step() == REFUSED:
            self._engine.check_step(self._actions, REFUSE)
        if self._viewer is not None:
            self._show()
        return (
            self._rows[0].copy(),
            self._rewards[0],
            self._terminated[0],
            self._truncated[0],
            {"search_time": self._search_times[0]},
        )
