"""A fish environment as a JaxMARL `MultiAgentEnv`, which has a dictionary entry for each agent."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from gymnasium import Space
from jaxmarl.environments import spaces
from jaxmarl.environments.multi_agent_env import MultiAgentEnv

from fishworld.errors import BadActionError
from fishworld.jax.env import Env
from fishworld.jax.host import Timestep

ByAgent = dict[str, jax.Array]


class State(NamedTuple):
    """The state of one instance. Every JaxMARL state has a `done` and a `step`."""

    snapshot: jax.Array
    active: jax.Array
    """[agent]: whose actions count at the next step."""
    finished: jax.Array
    """[agent]: who has been terminated or truncated. A shared reward puts that off to the end."""
    done: jax.Array
    step: jax.Array


Transition = tuple[ByAgent, State, ByAgent, ByAgent, dict[str, jax.Array]]
"""The observations, state, rewards, dones and info."""

_jit_method = functools.partial(jax.jit, static_argnums=0)


class JaxMARLEnv(MultiAgentEnv):  # type: ignore[misc]
    """Observations are float32, and beside the agents' they hold a `"world_state"` for MAPPO.

    In a search, a fish that has found the food stays done until `dones["__all__"]`. Its later steps
    have zeros for their observations and rewards, and should be left out of the loss:
    `info["active"]` says whose actions counted. `info["truncated"]` says who met the step limit.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env.n_agents)
        self._env = env
        self.settings = env.settings
        self.layout = env.layout
        self.state_layout = env.state_layout
        self.agents = [f"{env.settings.game.agent_name}_{number}" for number in range(env.n_agents)]
        self._n_actions = int(env.action_space.n)  # type: ignore[attr-defined]
        self.observation_spaces = dict.fromkeys(self.agents, _float_box(env.observation_space))
        self.action_spaces = dict.fromkeys(self.agents, spaces.Discrete(self._n_actions))

    @property
    def name(self) -> str:
        return str(self.settings.env)

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return {self.settings.game.agent_name: self.agents}

    def world_state_size(self) -> int:
        (size,) = self._env.state_space.shape or ()
        return size

    @_jit_method
    def reset(self, key: jax.Array) -> tuple[ByAgent, State]:
        snapshot, timestep = self._env.reset(key)
        nobody = jnp.zeros(self.num_agents, jnp.bool_)
        state = State(snapshot, timestep.active, nobody, timestep.done, step=jnp.int32(0))
        return self._observations(timestep.observations, timestep.state), state

    @_jit_method
    def step_env(self, key: jax.Array, state: State, actions: ByAgent) -> Transition:
        """Step without resetting. The key is unused, since the state holds the random streams."""
        snapshot, timestep = self._env.step(state.snapshot, self._stacked(actions))
        finished = _finished_after(state, timestep)
        new_state = State(snapshot, timestep.active, finished, timestep.done, state.step + 1)
        return self._transition(state, new_state, timestep)

    @_jit_method
    def step(
        self, key: jax.Array, state: State, actions: ByAgent, reset_state: State | None = None
    ) -> Transition:
        """Step, and reset if the episode ends.

        JaxMARL's own `step` resets every instance at every step, and discards most of that work.
        """
        if reset_state is not None:
            return super().step(key, state, actions, reset_state)  # type: ignore[no-any-return]
        _, reset_key = jax.random.split(
            key
        )  # As JaxMARL's does, so that the episodes are the same.
        snapshot, timestep = self._env.step(state.snapshot, self._stacked(actions), reset_key)
        n_steps = jnp.where(timestep.done, 0, state.step + 1)
        finished = _finished_after(state, timestep) & ~timestep.done
        new_state = State(snapshot, timestep.active, finished, jnp.bool_(False), n_steps)
        return self._transition(state, new_state, timestep)

    def get_obs(self, state: State) -> ByAgent:
        return self._observations(
            self._env.observe(state.snapshot), self._env.state(state.snapshot)
        )

    def get_avail_actions(self, state: State) -> ByAgent:
        """Every action is always allowed."""
        return dict.fromkeys(self.agents, jnp.ones(self._n_actions, jnp.bool_))

    def _stacked(self, actions: Mapping[str, jax.Array]) -> jax.Array:
        """[agent]: the actions in the agents' order."""
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise BadActionError(f"every agent needs an action, but {missing[0]} has none")
        # JaxMARL's trainers give each action an axis of length 1.
        return jnp.stack([jnp.squeeze(actions[agent]) for agent in self.agents])

    def _by_agent(self, values: jax.Array) -> ByAgent:
        return dict(zip(self.agents, values, strict=True))

    def _observations(self, observations: jax.Array, true_state: jax.Array) -> ByAgent:
        by_agent = self._by_agent(observations.astype(jnp.float32))
        return by_agent | {"world_state": true_state.astype(jnp.float32)}

    def _transition(self, old_state: State, new_state: State, timestep: Timestep) -> Transition:
        observations = self._observations(timestep.observations, timestep.state)
        rewards = self._by_agent(timestep.rewards)
        dones = self._by_agent(_finished_after(old_state, timestep)) | {"__all__": timestep.done}
        info = {
            "active": old_state.active,
            "truncated": timestep.truncated,
            self._env.info_name: timestep.infos,
        }
        return observations, new_state, rewards, dones, info


def _finished_after(state: State, timestep: Timestep) -> jax.Array:
    finished: jax.Array = state.finished | timestep.terminated | timestep.truncated
    return finished


def _float_box(space: Space[Any]) -> Any:
    """JaxMARL's form of a Gymnasium `Box` whose entries all have the same bounds."""
    low, high = float(space.low.min()), float(space.high.max())  # type: ignore[attr-defined]
    return spaces.Box(low, high, space.shape)
