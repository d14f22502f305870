"""One signalling game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from fishworld.checks import seed_or_entropy
from fishworld.envs.signalling import spaces
from fishworld.envs.signalling.batch import Simulator
from fishworld.envs.signalling.display import render_metadata
from fishworld.envs.signalling.settings import game_settings
from fishworld.envs.signalling.solo import SoloGames
from fishworld.envs.signalling.state import OVER
from fishworld.kernels.streams import environment_streams

Observation = NDArray[np.float32]


def seed_one_game(simulator: Simulator, seed: int | None) -> None:
    """Entropy is taken at the first reset, so that copies of a new environment differ."""
    if seed is not None or not simulator.has_begun:
        simulator.seed(simulator.everyone, environment_streams(seed_or_entropy(seed), 1))


class SignallingEnv(gymnasium.Env[Observation, Any]):
    """Alice tells Bob moments of her belief; he updates by maximum entropy and acts.

    The agent plays `role` against `partner`. Keywords are the fields of `SignallingSettings`.

    Action: for Alice a topic, or a mixture of topics, and an offset if she may lie. For Bob a
    value of s, or a tilt of his prior.
    Observation: a flat vector within ±1, whose parts `layout` names.
    Reward: the fall in the agent's loss.
    Ending: terminates when Bob has acted in the last conversation.
    Info: `status`, the `Status` of the latest round.
    """

    metadata = render_metadata()

    def __init__(
        self, game: str = "Signalling-v0", render_mode: str | None = None, **settings: Any
    ) -> None:
        self.settings = game_settings(game, **settings)
        self.render_mode = render_mode
        self._solo = SoloGames(self.settings, 1, render_mode)
        self._simulator = self._solo.simulator
        self.layout = self._simulator.layouts[self._solo.player]
        self.observation_space = spaces.observation_space(self._simulator, self._solo.player)
        self.action_space = spaces.action_space(self._simulator, self._solo.player)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        seed_one_game(self._simulator, seed)
        super().reset(seed=None if seed is None else int(seed))
        self._solo.begin(self._simulator.everyone)
        return self._report()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._simulator.turns.item(0) == OVER:
            raise ResetNeeded("call reset() before step(), and again after an episode ends")
        reward = self._solo.step(self._solo.form.checked(action, ())).item()
        observation, info = self._report()
        return observation, reward, self._simulator.turns.item(0) == OVER, False, info

    def _report(self) -> tuple[Observation, dict[str, Any]]:
        self._solo.display.refresh(self._simulator)
        observation = self._solo.observe(self._simulator.everyone)[0]
        return observation, {"status": self._simulator.statuses.item(0)}

    def render(self) -> Any:
        return self._solo.display.render(self._simulator)

    def close(self) -> None:
        self._solo.display.close()
