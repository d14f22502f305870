"""Applying a view through each interface, so that it sees every observation once and in order."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from fishworld.wrappers.views import View, Viewed, new_view


class SingleAdapter(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env[Any, Any], name: str) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, name=name)
        super().__init__(env)
        self._name, self._row = name, np.zeros(1, np.int64)
        self._view = self.new_view(1)
        self.observation_space = self._view.space

    def new_view(self, n_rows: int) -> View:
        """What this wrapper does, for a batch of agents with fresh memories."""
        return new_view(self._name, self.env, n_rows)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._view([observation], self._row)[0], info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return self._view([observation], self._row)[0], *rest


class VectorAdapter(VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], name: str) -> None:
        super().__init__(env)
        self._view = new_view(name, env, env.num_envs)
        self._rows = np.arange(env.num_envs)
        self.single_observation_space = self._view.space
        self.observation_space = batch_space(self._view.space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        rows = self._rows[(options or {}).get("reset_mask", ...)]
        observations, info = self.env.reset(seed=seed, options=options)
        self._view(observations[rows], rows)
        return self._view.again(observations, self._rows), info

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            rows = np.flatnonzero(info["_final_obs"])
            endings = self._view(np.stack(info["final_obs"][rows]), rows)
            for row, ending in zip(rows, endings, strict=True):
                info["final_obs"][row] = ending
        return self._view(observations, self._rows), rewards, terminated, truncated, info


class _PettingZooAdapter:
    """A view with one row for each possible agent."""

    env: Any

    def __init__(self, env: Any, name: str) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._rows = {agent: row for row, agent in enumerate(env.possible_agents)}
        self._view = new_view(name, env, len(self._rows))
        self.observation_spaces = dict.fromkeys(self._rows, self._view.space)

    def observation_space(self, agent: str) -> gymnasium.spaces.Box:
        return self.observation_spaces[agent]

    @property
    def max_cycles(self) -> Any:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self.env.unwrapped.max_cycles = limit

    def _viewed(self, observations: dict[str, Any]) -> dict[str, Viewed]:
        if not observations:
            return {}
        rows = np.array([self._rows[agent] for agent in observations])
        return dict(zip(observations, self._view(list(observations.values()), rows), strict=True))


class ParallelAdapter(_PettingZooAdapter, BaseParallelWrapper):  # type: ignore[misc]
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._viewed(observations), infos

    def step(self, actions: dict[str, Any]) -> Any:
        observations, *rest = self.env.step(actions)
        return self._viewed(observations), *rest


class AECAdapter(_PettingZooAdapter, BaseWrapper):  # type: ignore[misc]
    def observe(self, agent: str) -> Viewed:
        return self._observations[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._look()

    def step(self, action: Any) -> None:
        chooser = self.agent_selection if self.agents else None
        self.env.step(action)
        # Each agent has one turn for each observation. One more means that all have moved, or
        # that an inner wrapper has begun another episode.
        self._yet_to_choose.discard(chooser)
        if self.agents and self.agent_selection not in self._yet_to_choose:
            self._look()

    def _look(self) -> None:
        self._observations = self._viewed({agent: self.env.observe(agent) for agent in self.agents})
        self._yet_to_choose = set(self.agents)
