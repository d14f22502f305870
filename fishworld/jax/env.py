"""The JAX side of the interface: pure functions that call the kernels through a callback."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import MultiDiscrete
from jax.typing import ArrayLike, DTypeLike

from fishworld.actions import ActionCheck
from fishworld.errors import BadValueError
from fishworld.jax.host import Host, Shape, Timestep
from fishworld.protocols import BatchedEnv
from fishworld.wrappers.flat_actions import Numbering


class Env:
    """One instance of an environment as pure functions. `jax.vmap` steps many in one call.

    A state is a row of `Simulator.snapshot()`. It holds the episode's random streams, so `step`
    needs no key, and stepping a state again gives the same result. The spaces are Gymnasium's, for
    one agent. `layout` and `state_layout` name the parts of an observation and of `state()`.
    """

    def __init__(self, instance: BatchedEnv, flat_actions: bool, with_state: bool) -> None:
        has_words = isinstance(instance.action_space, MultiDiscrete)
        numbering = Numbering(instance.action_space) if flat_actions and has_words else None
        self._host = Host(instance, numbering, with_state)
        self._with_state = with_state
        self.settings = instance.settings
        self.n_agents = instance.n_agents
        self.observation_space = instance.observation_space
        self.action_space = numbering.space if numbering else instance.action_space
        self.state_space = instance.state_space
        self.layout = instance.layout
        self.state_layout = instance.state_layout
        self.info_name = instance.info_name
        self._info_dtype = instance.info_dtype
        self._check = ActionCheck(self.action_space, None if numbering else instance.action_help)

    def reset(self, key: jax.Array) -> tuple[jax.Array, Timestep]:
        """Begin an episode. `jax.random.key(7)` gives that of `Simulator.reset(seed=7)`."""
        state, timestep = _call(self._host.reset, self._result_types(), _words_of(key))
        return state, timestep

    def step(
        self, state: jax.Array, actions: ArrayLike, reset_key: jax.Array | None = None
    ) -> tuple[jax.Array, Timestep]:
        """Take one action for each agent. Those of agents that have finished are ignored.

        Once an episode is over, further steps give zeros. With a `reset_key`, the step that ends it
        resets instead: the state, and the timestep's `observations`, `active` and `state`, then
        belong to the new episode.

        An action of the wrong type or shape raises while JAX traces. One that is out of range stops
        the running computation, and JAX's error quotes ours.
        """
        self._check_state(state)
        actions = jnp.asarray(actions)
        self._check.many(np.zeros(actions.shape, actions.dtype), (self.n_agents,))
        key_words = None if reset_key is None else _words_of(reset_key)
        state, timestep = _call(self._host.step, self._result_types(), state, actions, key_words)
        return state, timestep

    def observe(self, state: jax.Array) -> jax.Array:
        """[agent, entry]: the observations that came with a state."""
        self._check_state(state)
        _, timestep = self._result_types()
        observations: jax.Array = _call(self._host.observe, timestep.observations, state)
        return observations

    def state(self, state: jax.Array) -> jax.Array:
        """[entry]: the true state as numbers, for a central critic, like `Simulator.state()`."""
        self._check_state(state)
        true_state: jax.Array = _call(self._host.state, self._true_state_type(), state)
        return true_state

    def _check_state(self, state: jax.Array) -> None:
        shape = (self._host.snapshots.n_bytes,)
        if not isinstance(state, jax.Array | np.ndarray):
            found = f"a {type(state).__name__}"
        elif state.shape != shape or state.dtype != np.uint8:
            found = f"{state.dtype} in shape {state.shape}"
        else:
            return
        raise BadValueError(
            f"a state of {self.settings.env} with these settings is uint8 in shape {shape}, "
            f"not {found}; for several instances, use jax.vmap"
        )

    def _true_state_type(self) -> jax.ShapeDtypeStruct:
        return _array_type(self.state_space.shape or (), np.dtype(self.state_space.dtype))

    def _result_types(self) -> tuple[jax.ShapeDtypeStruct, Timestep]:
        """The shapes and types of a state and a timestep, which JAX must know before the call."""
        agents = (self.n_agents,)
        flags = _array_type(agents, np.bool_)
        timestep = Timestep(
            observations=_array_type(agents + (self.observation_space.shape or ()), np.uint8),
            rewards=_array_type(agents, np.float64),
            terminated=flags,
            truncated=flags,
            infos=_array_type(agents, self._info_dtype),
            active=flags,
            done=_array_type((), np.bool_),
            state=self._true_state_type() if self._with_state else None,
        )
        return _array_type((self._host.snapshots.n_bytes,), np.uint8), timestep


def _array_type(shape: Shape, dtype: DTypeLike) -> jax.ShapeDtypeStruct:
    """JAX narrows 64-bit numbers to 32 bits, unless `jax_enable_x64` is set."""
    narrowed = jax.dtypes.canonicalize_dtype(dtype)
    return jax.ShapeDtypeStruct(shape, narrowed)  # type: ignore[no-untyped-call]


def _words_of(key: jax.Array) -> jax.Array:
    """The integers in one key, whether it is from `jax.random.key` or `jax.random.PRNGKey`."""
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise BadValueError(
            f"an instance needs one key, not keys in shape {words.shape[:-1]}; "
            "for several instances, use jax.vmap"
        )
    return words


def _call(function: Callable[..., Any], result_types: Any, *arguments: Any) -> Any:
    """Call a function of the `Host`. Under `vmap` it is called once, with the whole batch."""
    return jax.pure_callback(function, result_types, *arguments, vmap_method="broadcast_all")
