"""Fishworld as PettingZoo environments: parallel, and converted to AEC."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from fishworld.checks import whole_number
from fishworld.envs.one_world import OneWorld
from fishworld.envs.search.batch import REFUSED
from fishworld.envs.search.checks import checked_move
from fishworld.envs.search.env import BadActionError, action_space, observation_space
from fishworld.envs.search.rules import MOVE_REWARD
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.observation import Observation
from fishworld.grid.settings import MAX_STEPS, all_focal_settings
from fishworld.grid.torus import NO_MOVE
from fishworld.rendering.viewer import RENDER_METADATA

Observations = dict[str, Observation]
Infos = dict[str, dict[str, int]]


class FishworldParallelEnv(OneWorld, ParallelEnv):  # type: ignore[misc]
    """`FishworldEnv` for many fish, named `fish_0` and up. A fish leaves when it finishes."""

    metadata = {**RENDER_METADATA, "name": "Fishworld-v0"}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(all_focal_settings(**settings), render_mode)
        self.possible_agents = [f"fish_{number}" for number in range(self.settings.n_focal)]
        self.agents: list[str] = []
        self._live: list[tuple[int, str]] = []
        self._observation_space = observation_space(self.settings)
        self.observation_spaces = dict.fromkeys(self.possible_agents, self._observation_space)
        self.action_spaces = {agent: action_space() for agent in self.possible_agents}
        last_cell = [side - 1 for side in self.settings.shape]
        high = last_cell * 2 + [*last_cell, NO_MOVE, 1] * self.settings.n_fish
        self.state_space = spaces.Box(0, np.maximum(high, 1), dtype=np.int16)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    @property
    def max_cycles(self) -> int:
        return self._engine.state.rules.max_steps

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self._engine.limit_steps(whole_number("max_cycles", limit, 1, MAX_STEPS))
        self._make_views()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self._begin(seed, options)
        self._keep(list(enumerate(self.possible_agents)))
        observations = {agent: self._rows[number].copy() for number, agent in self._live}
        return observations, {agent: {"search_time": 0} for agent in self.agents}

    def _keep(self, live: list[tuple[int, str]]) -> None:
        self._live, self.agents = live, [agent for _, agent in live]
        # Copying a dictionary is much quicker than filling one.
        self._nobody: dict[str, Any] = dict.fromkeys(self.agents, False)
        self._moved = dict.fromkeys(self.agents, MOVE_REWARD)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        live, moves = self._live, self._moves
        if not live and actions == {} and self._engine.started:
            return {}, {}, {}, {}, {}  # SuperSuit's `black_death` learns of the end in this way.
        try:
            for number, agent in live:
                action = moves[number] = actions[agent]
                if action is True or action is False:
                    raise TypeError
            if len(actions) != len(live) and not self.action_spaces.keys() >= actions.keys():
                raise KeyError
        except (LookupError, TypeError, ValueError):
            self._refuse(actions)
        try:
            any_finished = self._step()
        except BadActionError:
            any_finished = REFUSED
        if any_finished == REFUSED:
            self._refuse(actions)
        if self._viewer is not None:
            self._show()

        # Fish differ in nothing but their views, until one finishes.
        nobody, rows, search_time = self._nobody, self._rows, self._search_times[live[0][0]]
        observations, infos = nobody.copy(), nobody.copy()
        for number, agent in live:
            observations[agent] = rows[number].copy()
            infos[agent] = {"search_time": search_time}
        rewards, terminated, truncated = self._moved.copy(), nobody.copy(), nobody.copy()
        if any_finished:
            for number, agent in live:
                rewards[agent] = self._rewards[number]
                infos[agent]["search_time"] = self._search_times[number]
                terminated[agent] = self._terminated[number]
                truncated[agent] = self._truncated[number]
            self._keep([fish for fish in live if not (terminated[fish[1]] or truncated[fish[1]])])
        return observations, rewards, terminated, truncated, infos

    def _refuse(self, actions: Any) -> NoReturn:
        """Name what is wrong with actions that the quick path in `step` could not take."""
        if not self._live:
            raise ResetNeeded("no fish is searching: call reset() before step()") from None
        if not isinstance(actions, Mapping):
            raise BadTypeError(
                f"actions must map agents' names to moves, not {actions!r}"
            ) from None
        for _, agent in self._live:
            if agent not in actions:
                raise BadValueError(f"{agent} is searching and needs an action") from None
            checked_move(actions[agent], agent)
        unknown = [agent for agent in actions if agent not in self.action_spaces]
        last = self.possible_agents[-1]
        raise BadValueError(
            f"actions names {unknown}, but the agents are fish_0 to {last}"
        ) from None

    def state(self) -> NDArray[np.int16]:
        """The food's and the decoy's (row, column), then each fish's row, column, last move (4
        for none) and whether it has found its food."""
        scene = self._engine.scene(0)
        fish = np.column_stack([scene.positions, scene.last_moves, scene.found])
        return np.concatenate([scene.food, scene.decoy, fish.ravel()]).astype(np.int16)


class FishworldAECEnv(parallel_to_aec_wrapper):  # type: ignore[misc]
    """Fish choose in turn, and all move once the last has chosen."""

    def __init__(self, parallel: ParallelEnv) -> None:
        super().__init__(parallel)
        self.agents: list[str] = []

    @property
    def max_cycles(self) -> int:
        return int(self.unwrapped.max_cycles)

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self.unwrapped.max_cycles = limit

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no fish is searching: call reset() before step()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            # Checked now: at the end of the cycle it would be too late to choose again.
            action = checked_move(action, agent)
        elif action is not None:
            raise BadValueError(f"{agent} has finished, so its action must be None, not {action!r}")
        super().step(action)


def parallel_env(**settings: Any) -> FishworldParallelEnv:
    """Fishworld as a PettingZoo parallel environment. Every fish is an agent by default."""
    return FishworldParallelEnv(**settings)


def env(**settings: Any) -> AECEnv:
    """Fishworld as a PettingZoo AEC environment."""
    return FishworldAECEnv(parallel_env(**settings))
