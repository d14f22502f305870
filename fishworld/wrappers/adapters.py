"""Applying a view through each interface, so that it sees every observation once and in order."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from fishworld.envs.adapter import Adapter
from fishworld.envs.simulator import Simulator
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.observation import observation_length
from fishworld.grid.settings import GridSettings
from fishworld.policies.resolve import unwrapped_envs
from fishworld.protocols import Timestep
from fishworld.wrappers.features import FeaturesView
from fishworld.wrappers.maps import MapView
from fishworld.wrappers.views import ADVICE, Buffered, GridView, View, Viewed


def for_interface(env: Any, *wrappers: Any) -> Any:
    """Among a single, a vector, a parallel, an AEC and a `Simulator` wrapper, the one that fits."""
    interfaces = gymnasium.Env, VectorEnv, ParallelEnv, AECEnv, Simulator | SimulatorWrapper
    for interface, wrapper in zip(interfaces, wrappers, strict=True):
        if isinstance(env, interface):
            return wrapper
    raise BadTypeError(
        f"expected a Gymnasium or PettingZoo environment, or a Simulator, not {env!r}"
    )


def new_view(name: str, env: Any, n_rows: int, **options: Any) -> View:
    """The view of this name, for an environment that gives fish's own observations."""
    base = unwrapped_envs(env)[0]
    settings = getattr(base, "settings", None)
    space = _space_of_one_agent(env, "observation_space")
    if not (
        isinstance(settings, GridSettings)
        and isinstance(space, spaces.Box)
        and len(space.shape) == 1
        and space.shape == _space_of_one_agent(base, "observation_space").shape
        and space.shape[0] >= observation_length(settings.sensor_range)
    ):
        raise BadValueError(
            f"this wrapper needs Fishworld's own observations of fish, not those of {space}; "
            + ADVICE
        )
    if name == "grid":
        return GridView(settings, space)
    if name == "features":
        actions = _space_of_one_agent(env, "action_space")
        if actions != _space_of_one_agent(base, "action_space"):
            raise BadValueError(
                f"Features turns the environment's own actions, not {actions}; {ADVICE}"
            )
        return FeaturesView(settings, space, n_rows, actions, **options)
    return MapView(settings, space, getattr(base, "layout", {}), n_rows, name)


def _space_of_one_agent(env: Any, kind: str) -> Any:
    space = getattr(env, f"single_{kind}" if isinstance(env, VectorEnv) else kind)
    return space(env.possible_agents[0]) if callable(space) else space


class _Unskipped:
    """Steps `env`, and refuses an inner wrapper that hides some steps from a view's memory."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._base = env.unwrapped

    @classmethod
    def of(cls, env: Any, name: str) -> Any:
        """`env` itself, if the view has no memory or there is no inner wrapper."""
        return env if name == "grid" or isinstance(env, Adapter) else cls(env)

    def reset(self, **keywords: Any) -> Any:
        return self._counted(0, partial(self._env.reset, **keywords))

    def step(self, action: Any) -> Any:
        return self._counted(1, self._env.step, action)

    def _counted(self, most_steps: int, call: Callable[..., Any], *arguments: Any) -> Any:
        before = self._step_counts()
        result = call(*arguments)
        if max(map(operator.sub, self._step_counts(), before)) > most_steps:
            raise BadValueError(
                f"a map needs every observation, but {self._env} skips some; {ADVICE}"
            )
        return result

    def _step_counts(self) -> Any:
        """How many steps each of the innermost environments has taken."""
        if "n_world_steps" in vars(self._base):
            return [self._base.n_world_steps]
        return self._base.get_attr("n_world_steps")


class _HasView:
    """What every adapter says of its observations and its environment's state."""

    env: Any
    _view: View

    @property
    def layout(self) -> Mapping[str, slice]:
        """The slice of this wrapper's observation that each of its named parts takes."""
        return self._view.layout

    @property
    def state_layout(self) -> Any:
        """That of the environment, whose state no wrapper of ours changes."""
        return unwrapped_envs(self.env)[0].state_layout


class SingleAdapter(
    _HasView, gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """The view of this `name`, round a Gymnasium environment."""

    def __init__(self, env: gymnasium.Env[Any, Any], name: str, **options: Any) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, name=name, **options)
        super().__init__(env)
        self._name = name
        self._options = options
        self._inner = _Unskipped.of(env, name)
        self._view = self.new_view(1)
        self._buffered = Buffered(self._view, [0])
        self.observation_space = self._view.space

    def new_view(self, n_rows: int) -> View:
        """What this wrapper does, for a batch of agents with fresh memories."""
        return new_view(self._name, self.env, n_rows, **self._options)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self._inner.reset(seed=seed, options=options)
        return self._buffered.one(observation), info

    def action(self, action: Any) -> Any:
        """The inner environment's action, as in `gymnasium.ActionWrapper`."""
        return self._view.action(action, 0)

    def step(self, action: Any) -> Any:
        if self._view.action_space is not None:
            action = self.action(action)
        observation, reward, terminated, truncated, info = self._inner.step(action)
        return self._buffered.one(observation), reward, terminated, truncated, info


class VectorAdapter(_HasView, VectorWrapper):
    """The view of this `name`, round a Gymnasium vector environment."""

    def __init__(self, env: VectorEnv[Any, Any, Any], name: str, **options: Any) -> None:
        super().__init__(env)
        self._view = new_view(name, env, env.num_envs, **options)
        self._rows = np.arange(env.num_envs)
        self._inner = _Unskipped.of(env, name)
        self.single_observation_space = self._view.space
        self.observation_space = batch_space(self._view.space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        mask = (options or {}).get("reset_mask")
        rows = self._rows if mask is None else self._rows[mask]
        observations, info = self._inner.reset(seed=seed, options=options)
        self._view(observations[rows], rows)
        return self._view.again(observations, self._rows), info

    def step(self, actions: Any) -> Any:
        actions = self._view.actions(actions, self._rows)
        observations, rewards, terminated, truncated, info = self._inner.step(actions)
        if "final_obs" in info:  # The view must see an episode's end before the next beginning.
            rows = np.flatnonzero(info["_final_obs"])
            endings = self._view(np.stack(info["final_obs"][rows]), rows)
            for row, ending in zip(rows, endings, strict=True):
                info["final_obs"][row] = ending
        return self._view(observations, self._rows), rewards, terminated, truncated, info


class SimulatorWrapper:
    """The base of wrappers round a `Simulator`, which have all of its attributes."""

    env: Simulator

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.env, name)


class SimulatorAdapter(_HasView, SimulatorWrapper):
    """The view of this `name`, round a `Simulator`. Its observations are always new arrays."""

    def __init__(self, env: Simulator, name: str, **options: Any) -> None:
        self.env = env
        self._rows = np.arange(math.prod(env.shape)).reshape(env.shape)
        self._view = new_view(name, env, self._rows.size, **options)
        self.observation_space = self._view.space

    def reset(self, *, seed: Any = None, mask: Any = None, options: Any = None) -> Viewed:
        observations = self.env.reset(seed=seed, mask=mask, options=options)
        begun = slice(None) if mask is None else np.asarray(mask)
        self._through(self._view, observations[begun], self._rows[begun])
        return self._through(self._view.again, observations, self._rows)

    def step(self, actions: Any) -> Timestep:
        observations, *rest = self.env.step(self._view.actions(actions, self._rows))
        return Timestep(self._through(self._view, observations, self._rows), *rest)

    def restore(self, rows: Any) -> NoReturn:
        raise BadValueError(
            "a snapshot does not hold what an observation wrapper remembers, so it cannot be "
            "restored through one; use a Simulator without the wrapper"
        )

    def _through(self, view: Callable[..., Viewed], observations: Any, rows: Any) -> Viewed:
        """Apply a view, which takes flat rows, to arrays that begin `[instance, agent]`."""
        viewed = view(observations.reshape(-1, observations.shape[-1]), rows.ravel())
        return viewed.reshape(rows.shape + viewed.shape[1:])


class PassesOnCycles:
    """What PettingZoo's wrappers pass on slowly, or not at all."""

    env: Any

    @property
    def agents(self) -> Any:
        return self.env.agents  # Through `__getattr__`, this costs a third of a step.

    @property
    def max_cycles(self) -> Any:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self.env.unwrapped.max_cycles = limit


class _PettingZooAdapter(_HasView, PassesOnCycles):
    """A view with one row for each possible agent."""

    def __init__(self, env: Any, name: str, **options: Any) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._view = new_view(name, env, len(env.possible_agents), **options)
        self._buffered = Buffered(self._view, env.possible_agents)
        self._inner = _Unskipped.of(env, name)
        self.observation_spaces = dict.fromkeys(env.possible_agents, self._view.space)

    def observation_space(self, agent: str) -> gymnasium.spaces.Box:
        return self.observation_spaces[agent]


class ParallelAdapter(_PettingZooAdapter, BaseParallelWrapper):  # type: ignore[misc]
    """A view round a PettingZoo parallel environment."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self._inner.reset(seed=seed, options=options)
        return self._buffered.each(observations), infos

    def step(self, actions: dict[str, Any]) -> Any:
        if self._view.action_space is not None and isinstance(actions, Mapping):
            actions = self._view.each_action(actions, self.agents, self._buffered.rows)
        observations, rewards, terminated, truncated, infos = self._inner.step(actions)
        return self._buffered.each(observations), rewards, terminated, truncated, infos


class AECAdapter(_PettingZooAdapter, BaseWrapper):  # type: ignore[misc]
    """A view round a PettingZoo AEC environment."""

    def observe(self, agent: str) -> Viewed:
        return self._observations[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._inner.reset(seed=seed, options=options)
        self._look()

    def step(self, action: Any) -> None:
        chooser = self.agent_selection if self.agents else None
        if chooser is not None and action is not None:
            action = self._view.action(action, self._buffered.rows[chooser])
        self._inner.step(action)
        # Each agent has one turn for each observation. One more means that all have moved, or
        # that an inner wrapper has begun another episode.
        self._yet_to_choose.discard(chooser)
        if self.agents and self.agent_selection not in self._yet_to_choose:
            self._look()

    def _look(self) -> None:
        """Show the view every agent's observation, once for each cycle."""
        observations = {agent: self.env.observe(agent) for agent in self.agents}
        self._observations = self._buffered.each(observations)
        self._yet_to_choose = set(self.agents)
