"""Applying a view through each interface, so that it sees every observation once and in order."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from fishworld.grid.observation import Observation
from fishworld.wrappers.views import new_view


def _settings_of(env: Any) -> object:
    base = env.unwrapped
    if hasattr(base, "get_attr"):  # SyncVectorEnv and AsyncVectorEnv
        return base.get_attr("settings")[0]
    return getattr(base, "settings", None)


class SingleAdapter(
    gymnasium.ObservationWrapper[NDArray[np.float32], Any, Observation],
    gymnasium.utils.RecordConstructorArgs,
):
    def __init__(self, env: gymnasium.Env[Observation, Any], name: str) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, name=name)
        super().__init__(env)
        self._view = new_view(name, _settings_of(env), env.observation_space, 1)
        self._row = np.zeros(1, np.int64)
        self.observation_space = self._view.space

    def observation(self, observation: Observation) -> NDArray[np.float32]:
        return self._view(observation[None], self._row)[0]  # type: ignore[no-any-return]


class VectorAdapter(VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], name: str) -> None:
        super().__init__(env)
        self._view = new_view(name, _settings_of(env), env.single_observation_space, env.num_envs)
        self._rows = np.arange(env.num_envs)
        self.single_observation_space = self._view.space
        self.observation_space = batch_space(self._view.space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        mask = (options or {}).get("reset_mask")
        observations, info = self.env.reset(seed=seed, options=options)
        if mask is not None:
            # The other rows repeat what their fish have already seen.
            rows = np.flatnonzero(mask)
            self._view.update(observations[rows], rows)
            return self._view.show(observations, self._rows), info
        return self._view(observations, self._rows), info

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            rows = np.flatnonzero(info["_final_obs"])
            endings = self._view(np.stack(info["final_obs"][rows]), rows)
            for row, ending in zip(rows, endings, strict=True):
                info["final_obs"][row] = ending
        return self._view(observations, self._rows), rewards, terminated, truncated, info


class _AgentViews:
    """A view with one row for each of a PettingZoo environment's agents."""

    def __init__(self, env: Any, name: str) -> None:
        self._rows = {agent: row for row, agent in enumerate(env.possible_agents)}
        space = env.observation_space(env.possible_agents[0])
        self.view = new_view(name, _settings_of(env), space, len(self._rows))

    def __call__(self, observations: dict[str, Observation]) -> dict[str, NDArray[np.float32]]:
        rows = np.array([self._rows[agent] for agent in observations])
        viewed = self.view(np.array(list(observations.values())), rows)
        return dict(zip(observations, viewed, strict=True))


class ParallelAdapter(BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: ParallelEnv, name: str) -> None:
        super().__init__(env)
        self._views = _AgentViews(env, name)
        self.observation_spaces = dict.fromkeys(env.possible_agents, self._views.view.space)

    def observation_space(self, agent: str) -> gymnasium.spaces.Box:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._views(observations), infos

    def step(self, actions: dict[str, Any]) -> Any:
        observations, *rest = self.env.step(actions)
        return self._views(observations), *rest


class AECAdapter(BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: AECEnv, name: str) -> None:
        super().__init__(env)
        self._views = _AgentViews(env, name)

    def observation_space(self, agent: str) -> gymnasium.spaces.Box:
        return self._views.view.space

    def observe(self, agent: str) -> NDArray[np.float32]:
        return self._observations[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._look()

    def step(self, action: Any) -> None:
        # Observations change only when the last searching fish has chosen, and all move.
        all_move = self.unwrapped.agents[-1:] == [self.agent_selection] if self.agents else False
        self.env.step(action)
        if all_move:
            self._look()

    def _look(self) -> None:
        self._observations = self._views({agent: self.env.observe(agent) for agent in self.agents})
