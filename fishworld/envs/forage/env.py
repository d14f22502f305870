"""A batch of foraging worlds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.decide import decisions_per_call
from fishworld.baselines.foragers import FORAGERS, TALKING_FORAGERS
from fishworld.envs.compiled import CompiledWorld
from fishworld.envs.forage import batch
from fishworld.envs.forage.rules import LANDMARKS
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.envs.forage.state import new_state
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.scenes import layout_from
from fishworld.grid.splashes import STAY
from fishworld.grid.talk import messages
from fishworld.grid.talk_belief import SILENCE
from fishworld.protocols import Mask, Scores, Streams
from fishworld.rendering.scene import Patch, Scene


def _state_space(highest: list[Any]) -> spaces.Box:
    return spaces.Box(0, np.maximum(highest, 1, dtype=np.float32), dtype=np.float32)


class ForageEnv(CompiledWorld):
    kernels, scripts, new_state = batch, FORAGERS, new_state
    info_name, info_dtype = "portions_eaten", np.float64
    action_help = "the integer 0 (north), 1 (east), 2 (south), 3 (west) or 4 (stay)"

    def __init__(self, settings: ForageSettings, n_envs: int) -> None:
        super().__init__(settings, n_envs)
        self.observation_space = spaces.Box(0, MAX_COUNT, self._state.sensed.shape, np.uint8)
        self.action_space = spaces.Discrete(STAY + 1)
        last_cell = [side - 1 for side in settings.shape]
        self._highest = [*last_cell, settings.portions, *[*last_cell, STAY] * settings.n_fish]
        self.state_space = _state_space(self._highest)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        self._reset.call(self._state, mask, layout_from(options, self.settings, LANDMARKS))

    def running(self) -> Mask:
        return self._state.worlds["running"] > 0  # type: ignore[no-any-return]

    def active(self) -> Mask:
        return self.running()[:, None].repeat(self.n_agents, axis=1)

    def scores(self) -> Scores:
        returns = self._state.fish["score"]
        return Scores(returns, np.zeros(returns.shape, np.bool_))

    def state(self) -> NDArray[np.float32]:
        """The patch's cell and the portions left, then each fish's cell and last move."""
        positions, moves, _, food = self.tracks()
        fish = np.dstack([positions, moves]).reshape(self.n_envs, -1)
        return np.column_stack([food, self._state.worlds["portions_left"], fish]).astype(np.float32)

    def scene(self, env: int) -> Scene:
        world = self._state.worlds[env]
        patch = Patch(
            float(world["portions_left"]), self.settings.portions, bool(world["splashed"])
        )
        return Scene.of(self.settings, world, self._state.fish[env], patch=patch)

    @classmethod
    def play_out(cls, name: str, settings: ForageSettings, streams: Streams) -> Scores | None:
        """Wholly inside the kernels, for worlds in which every fish is scripted."""
        if (world := cls.scripted_world(name, settings)) is None:
            return None
        state, beliefs = world
        budget = decisions_per_call(state.rules.torus, beliefs, settings.n_fish)
        returns, done = np.empty((len(streams), settings.n_focal)), 0
        while done < len(streams):
            done += batch.play_on(state, beliefs, streams[done:], returns[done:], budget)
        return Scores(returns, np.zeros(returns.shape, np.bool_))


class ForageTalkEnv(ForageEnv):
    scripts = TALKING_FORAGERS

    def __init__(self, settings: ForageTalkSettings, n_envs: int) -> None:
        super().__init__(settings, n_envs)
        self.action_space, self.action_help = settings.actions(STAY + 1)
        self.state_space = _state_space(self._highest + [SILENCE, MAX_COUNT] * settings.n_fish)

    def messages(self) -> NDArray[np.uint8]:
        """[env, fish, (topic, value)]: what each fish sent at the last step."""
        return messages(self._state.talk, self.n_envs)

    def state(self) -> NDArray[np.float32]:
        """The foraging world's, then each fish's message."""
        return np.column_stack([super().state(), self.messages().reshape(self.n_envs, -1)])

    def scene(self, env: int) -> Scene:
        return super().scene(env).with_talk(self.messages()[env])
