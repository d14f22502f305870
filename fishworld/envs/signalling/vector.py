"""A batch of signalling games as a native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from fishworld import checks
from fishworld.envs.signalling import spaces
from fishworld.envs.signalling.display import render_metadata
from fishworld.envs.signalling.settings import game_settings
from fishworld.envs.signalling.solo import SoloGames
from fishworld.envs.signalling.state import OVER
from fishworld.envs.vector_base import Info, Mask, NativeVectorEnv, Step


class SignallingVectorEnv(NativeVectorEnv):
    """`num_envs` copies of `SignallingEnv`. A callable partner decides for all in one call."""

    metadata = render_metadata()

    def __init__(
        self,
        num_envs: int = 1,
        game: str = "Signalling-v0",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        self.settings = game_settings(game, **settings)
        if max_episode_steps is not None:
            checks.whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        self.render_mode = render_mode
        self._step_limit = max_episode_steps or np.inf
        self._solo = SoloGames(self.settings, num_envs, render_mode)
        self._simulator, player = self._solo.simulator, self._solo.player
        self._steps = np.zeros(num_envs, np.int64)
        self.layout = self._simulator.layouts[player]
        super().__init__(
            num_envs,
            spaces.observation_space(self._simulator, player),
            spaces.action_space(self._simulator, player),
            autoreset_mode,
        )

    def _begin(
        self, mask: Mask, seeded: Mask, streams: NDArray[np.uint64], options: dict[str, Any]
    ) -> None:
        self._simulator.seed(np.flatnonzero(seeded), streams[seeded])
        self._solo.begin(np.flatnonzero(mask))
        self._steps[mask] = 0
        self._solo.display.refresh(self._simulator)

    def _observe(self, mask: Mask, observations: NDArray[Any]) -> Info:
        observations[mask] = self._solo.observe(np.flatnonzero(mask))
        return {"status": self._simulator.statuses.copy()}

    def _advance(self, actions: Any, restart: bool) -> Step:
        simulator = self._simulator
        checked = self._solo.form.checked(actions, (self.num_envs,))
        ended = np.flatnonzero((simulator.turns == OVER) | (self._steps >= self._step_limit))
        if len(ended) and not restart:
            raise ResetNeeded(f"reset games {ended.tolist()}, whose episodes are over")
        simulator.turns[ended] = OVER
        rewards = self._solo.step(checked)
        self._steps += 1
        if len(ended):
            self._solo.begin(ended)
            self._steps[ended] = 0
        self._solo.display.refresh(simulator)
        observations = self._solo.observe(simulator.everyone)
        terminated, truncated = simulator.turns == OVER, self._steps >= self._step_limit
        return observations, rewards, terminated, truncated, {"status": simulator.statuses.copy()}

    def render(self) -> Any:
        if self.render_mode in (None, "human"):
            return self._solo.display.render(self._simulator)
        return tuple(
            self._solo.display.render(self._simulator, row) for row in range(self.num_envs)
        )

    def close_extras(self, **kwargs: Any) -> None:
        self._solo.display.close()
