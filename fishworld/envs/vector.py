"""Fishworld as a native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from fishworld.envs.background import new_engine
from fishworld.envs.search.batch import REFUSE, RESTART
from fishworld.envs.search.checks import checked_moves
from fishworld.envs.search.env import action_space, observation_space
from fishworld.envs.vector_base import Info, Mask, NativeVectorEnv, Step
from fishworld.grid.observation import Observation
from fishworld.grid.settings import one_focal_settings
from fishworld.rendering.viewer import RENDER_METADATA, Viewer


class FishworldVectorEnv(NativeVectorEnv):
    """`num_envs` worlds of `FishworldEnv`, stepped by one compiled call."""

    metadata = RENDER_METADATA

    def __init__(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.settings = one_focal_settings(**settings)
        self._engine = new_engine(self.settings, num_envs)
        n_worlds = self._engine.n_worlds
        self.render_mode = render_mode
        self._viewer = None if render_mode is None else Viewer(self.settings, render_mode, n_worlds)
        self._spare = self._engine.new_timestep()
        super().__init__(n_worlds, observation_space(self.settings), action_space(), autoreset_mode)

    def _begin(
        self, mask: Mask, seeded: Mask, streams: NDArray[np.uint64], options: dict[str, Any]
    ) -> None:
        self._engine.begin(mask, options, streams, seeded)
        if self._viewer is not None:
            self._engine.write_report(mask, self._spare)
            self._show(self._spare.observations * mask[:, None])

    def _observe(self, mask: Mask, observations: Observation) -> Info:
        self._engine.write_report(mask, self._spare._replace(observations=observations))
        return {"search_time": self._engine.state.fish["search_time"][:, 0].astype(np.int64)}

    def _advance(self, actions: Any, restart: bool) -> Step:
        report = self._engine.new_timestep()
        moves = checked_moves(actions, (self.num_envs,))
        self._engine.step(moves, report, RESTART if restart else REFUSE, False)
        observations, rewards, terminated, truncated, search_times = report
        if self._viewer is not None:
            self._show(observations)
        return observations, rewards, terminated, truncated, {"search_time": search_times}

    def _show(self, observations: Observation) -> None:
        assert self._viewer is not None
        self._viewer.follow(observations)
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """One frame or text for each world. A window shows the first world only."""
        if self._viewer is None:
            return None
        if self.render_mode == "human":
            return self._viewer.render(self._engine.scene(0))
        worlds = range(self.num_envs)
        return tuple(self._viewer.render(self._engine.scene(world), world) for world in worlds)

    def close_extras(self, **kwargs: Any) -> None:
        if self._viewer is not None:
            self._viewer.close()
