"""The `VecEnv` that fish learn in, alone among others or all together."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from fishworld.baselines.belief import Cells
from fishworld.baselines.learned.features import STRAIGHT_ON, Features, compass_moves
from fishworld.baselines.maps import Rows
from fishworld.envs.making import make_env
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.settings import WorldSettings
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import SKIP
from fishworld.wrappers.sb3 import OneObjectVecEnv

REWARD_SCALE = 0.02
"""Keeps discounted returns near 1 in size."""


class SchoolVecEnv(OneObjectVecEnv):
    """Each row follows one searching fish, so no finished fish ever reaches the learner.

    When a fish finishes, its row takes up another at once. Worlds begin whole, so with many focal
    fish a few are left waiting for a row; until they get one, `stand_in` moves them.
    """

    def __init__(
        self, settings: WorldSettings, inputs: str, n_rows: int, turn_cost: float = 0.0
    ) -> None:
        self.target, self.render_mode, self.settings = self, None, settings
        # At worst, every world is down to its last fish.
        self._engine = make_env(settings, n_rows)
        self._report, self._turn_cost = self._engine.new_timestep(), turn_cost
        self._moves = np.zeros(n_rows * settings.n_focal, np.int64)
        self._look = Features(settings, inputs, len(self._moves))
        self.stand_in: Callable[[Cells], NDArray[Any]]
        space = spaces.Box(0, MAX_COUNT, (self._look.length,), np.float32)
        super().__init__(n_rows, space, self._engine.action_space)

    def reset(self) -> Cells:
        self._engine = make_env(self.settings, self.num_envs)
        self._report = self._engine.new_timestep()
        streams = environment_streams(self._seeds[0], self.num_envs)
        self._engine.seed(np.ones(self.num_envs, np.bool_), streams)
        self._reset_seeds()
        # The rows' fish come first in each of these, then those that are waiting.
        self._fish, self._inputs, self._headings = self._begin_worlds(self.num_envs)
        return self._inputs[: self.num_envs]

    def _begin_worlds(self, n_fish: int) -> tuple[Rows, Cells, Rows]:
        """Begin enough idle worlds to supply `n_fish`."""
        n_focal = self.settings.n_focal
        worlds = np.flatnonzero(~self._engine.running())[: max(-(-n_fish // n_focal), 0)]
        mask = np.zeros(self.num_envs, np.bool_)
        mask[worlds] = True
        self._engine.reset(mask)
        self._engine.observe(mask, self._report)
        fish = (worlds[:, None] * n_focal + np.arange(n_focal)).ravel()
        return fish, *self._look(self._report.observations[fish], fish)

    def step_wait(self) -> VecEnvStepReturn:
        n_rows, fish, report = self.num_envs, self._fish, self._report
        actions = self._actions
        if len(fish) > n_rows:
            actions = np.append(actions, self.stand_in(self._inputs[n_rows:]))
        self._moves[fish] = compass_moves(actions, self._headings)
        self._engine.step(self._moves, report, SKIP, True)
        self._inputs, self._headings = self._look(report.observations[fish], fish)

        truncated = report.truncated[fish]
        finished = report.terminated[fish] | truncated
        moves_worth = 1 + self._turn_cost * (self._actions != STRAIGHT_ON)
        rewards = (REWARD_SCALE * moves_worth * report.rewards[fish[:n_rows]]).astype(np.float32)
        infos: list[dict[str, Any]] = [{}] * n_rows  # Read only, so one can serve many rows.
        freed = np.flatnonzero(finished[:n_rows])
        for row, last, cut in zip(freed, self._inputs[freed], truncated[freed], strict=True):
            infos[row] = {"terminal_observation": last, "TimeLimit.truncated": bool(cut)}
        self._refill(freed, waiting=n_rows + np.flatnonzero(~finished[n_rows:]))
        return self._inputs[:n_rows], rewards, finished[:n_rows], infos

    def _refill(self, freed: Rows, waiting: Rows) -> None:
        n_rows, n_freed = self.num_envs, len(freed)
        newcomers: tuple[Any, ...] = self._begin_worlds(n_freed - len(waiting))
        present: tuple[Any, ...] = self._fish, self._inputs, self._headings
        columns = []
        for column, new in zip(present, newcomers, strict=True):
            queue = np.concatenate([column[waiting], new])
            column[freed] = queue[:n_freed]
            rest = queue[n_freed:]
            columns.append(
                np.concatenate([column[:n_rows], rest]) if len(rest) else column[:n_rows]
            )
        self._fish, self._inputs, self._headings = columns
