"""Any registered environment with PettingZoo's interfaces: parallel, and converted to AEC."""

import copy
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from fishworld import registry
from fishworld.checks import one_of, whole_number
from fishworld.envs.adapter import Adapter
from fishworld.envs.making import MAX_STEP_LIMIT, from_keywords
from fishworld.errors import BadActionError
from fishworld.protocols import REFUSE, REFUSED
from fishworld.registry import DEFAULT_ID
from fishworld.rendering.display import render_metadata

ByAgent = dict[str, Any]


class FishworldParallelEnv(Adapter, ParallelEnv):  # type: ignore[misc]
    """Many agents, named `fish_0` and up. One leaves when it finishes.

    With `wait_for_all` it stays idle, with zeros for its observations and rewards, and gets its
    flag when the episode ends.
    """

    metadata = render_metadata()
    _VIEWS = ("_step", "_views")

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        env: str = DEFAULT_ID,
        dtype: Any = None,
        wait_for_all: bool = False,
        **settings: Any,
    ) -> None:
        self._waits = one_of("wait_for_all", wait_for_all, (False, True))
        batch = from_keywords(env, 1, settings, many=True)
        super().__init__(batch, REFUSE, render_mode, dtype)
        self.metadata = render_metadata(self.settings) | {"name": self.settings.env}
        name = self.settings.game.agent_name
        self.possible_agents = [f"{name}_{number}" for number in range(batch.n_agents)]
        self.observation_spaces = dict.fromkeys(
            self.possible_agents, self._space(batch.observation_space)
        )
        self.action_spaces = {
            agent: copy.deepcopy(batch.action_space) for agent in self.possible_agents
        }
        self.state_space = self._space(batch.state_space)
        self.idle: dict[str, tuple[int, bool, bool]] = {}
        """Each finished agent that is waiting, with its number and the flags that it will get."""
        self._keep([])
        self.np_random = np.random.default_rng()
        """For wrappers, such as SuperSuit's `frame_skip`. The environment does not use it."""

    def _make_views(self) -> None:
        super()._make_views()
        # A memoryview gives plain Python numbers, several times faster than NumPy's indexing.
        actions = self._actions.data if self._check.is_discrete else self._actions
        numbers = (array.data for array in self._out[1:])
        self._views: Any = actions, list(self._out.observations), *numbers, self._env.info_name

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]  # type: ignore[no-any-return]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    @property
    def max_cycles(self) -> int | None:
        return self._env.step_limit

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self._env.step_limit = whole_number("max_cycles", limit, 1, MAX_STEP_LIMIT)
        self._make_views()

    def reset(
        self, seed: int | None = None, options: ByAgent | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._reset(self._everyone, seed, options, self._out)
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self.idle = {}
        self._keep(list(enumerate(self.possible_agents)))
        _, rows, _, _, _, infos, name = self._views
        dtype = self._dtype or self._out.observations.dtype
        observations = {agent: rows[number].astype(dtype) for number, agent in self._live}
        return observations, {agent: {name: infos[number]} for number, agent in self._live}

    def _keep(self, live: list[tuple[int, str]]) -> None:
        """Note which agents, with their numbers, have yet to finish."""
        self._live = live
        if live and self._waits:
            self.agents = list(self.possible_agents)
        else:
            self.agents = [agent for _, agent in live]
        # Copying a dictionary is much quicker than filling one.
        self._nobody: ByAgent = dict.fromkeys(self.agents, False)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        live = self._live
        inbox, rows, all_rewards, _, _, all_infos, info_name = self._views
        if not live and self._started and actions == {}:
            return {}, {}, {}, {}, {}  # SuperSuit's `black_death` learns of the end in this way.
        try:
            is_discrete = self._check.is_discrete
            for number, agent in live:
                action = actions[agent]
                # The inbox itself refuses whatever is not an integer, but it takes booleans.
                is_quick = is_discrete and action is not True and action is not False
                inbox[number] = action if is_quick else self._check.one(action)
            if len(actions) != len(live) and not self.action_spaces.keys() >= actions.keys():
                raise KeyError
        except (LookupError, TypeError, ValueError):
            self._refuse(actions)
        n_finished = self._step()
        if n_finished == REFUSED:
            self._refuse(actions)
        self.n_world_steps += 1
        if self._display is not None:
            self._show(self._out)

        dtype = self._dtype
        nobody = self._nobody
        observations = nobody.copy()
        rewards = nobody.copy()
        infos = nobody.copy()
        for number, agent in enumerate(self.possible_agents) if self._waits else live:
            observations[agent] = rows[number].astype(dtype) if dtype else rows[number].copy()
            rewards[agent] = all_rewards[number]
            infos[agent] = {info_name: all_infos[number]}
        terminated = nobody.copy()
        truncated = nobody.copy()
        if n_finished:
            self._retire(terminated, truncated)
        return observations, rewards, terminated, truncated, infos

    def _retire(self, terminated: ByAgent, truncated: ByAgent) -> None:
        """Take out the agents that have finished, and set their flags unless they must wait."""
        ended, cut = self._views[3:5]
        for number, agent in self._live:
            if ended[number] or cut[number]:
                self.idle[agent] = number, ended[number], cut[number]
        self._keep([(number, agent) for number, agent in self._live if agent not in self.idle])
        if not (self._waits and self._live):
            for agent, (_, has_ended, was_cut) in self.idle.items():
                terminated[agent] = has_ended
                truncated[agent] = was_cut
            self.idle = {}

    def _refuse(self, actions: Any) -> NoReturn:
        """Name what is wrong with actions that the quick path in `step` could not take."""
        if not self._live:
            raise ResetNeeded("no agent is active: call reset() before step()") from None
        if not isinstance(actions, Mapping):
            raise BadActionError(
                f"actions must map agents' names to actions, not {actions!r}"
            ) from None
        for _, agent in self._live:
            if agent not in actions:
                raise BadActionError(f"{agent} is active and needs an action") from None
            self.checked(actions[agent], agent)
        unknown = [agent for agent in actions if agent not in self.action_spaces]
        first, last = self.possible_agents[0], self.possible_agents[-1]
        raise BadActionError(
            f"actions names {unknown}, but the agents are {first} to {last}"
        ) from None

    def checked(self, action: Any, agent: str) -> Any:
        """An action that `step` will take from this agent."""
        return action if agent in self.idle else self._check.in_range(action, agent)

    def state(self) -> NDArray[Any]:
        return self._state()[0]  # type: ignore[no-any-return]

    def render(self) -> Any:
        return self._render(0)


class FishworldAECEnv(parallel_to_aec_wrapper):  # type: ignore[misc]
    """Agents choose in turn, and all act once the last has chosen."""

    def __init__(self, parallel: ParallelEnv) -> None:
        super().__init__(parallel)
        self.agents: list[str] = []

    @property
    def layout(self) -> Any:
        """As the parallel environment's."""
        return self.env.layout

    @property
    def state_layout(self) -> Any:
        """As the parallel environment's."""
        return self.env.state_layout

    @property
    def max_cycles(self) -> int:
        return int(self.unwrapped.max_cycles)

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self.unwrapped.max_cycles = limit

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no agent is active: call reset() before step()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            # Checked now: at the end of the cycle it would be too late to choose again.
            action = self.env.checked(action, agent)
        elif action is not None:
            raise BadActionError(
                f"{agent} has finished, so its action must be None, not {action!r}"
            )
        super().step(action)


def parallel_env(env: str = DEFAULT_ID, **settings: Any) -> Any:
    """A PettingZoo parallel environment. By default, every fish is an agent."""
    if own := registry.game(env).parallel:
        return registry.load(own)(env, **settings)
    return FishworldParallelEnv(env=env, **settings)


def env(env: str = DEFAULT_ID, **settings: Any) -> AECEnv:
    """A PettingZoo AEC environment, with the keywords of `parallel_env`."""
    if own := registry.game(env).aec:
        return registry.load(own)(env, **settings)
    return FishworldAECEnv(parallel_env(env, **settings))
