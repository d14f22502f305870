"""Fish environments for JAX: pure functions for `jit`, `vmap` and `scan`, and a JaxMARL form.

The rules are not rewritten in JAX. Each call goes to the compiled kernels that `Simulator` uses,
on the CPU, so both give the same trajectories. This needs the `jax` extra.
"""

from typing import TYPE_CHECKING, Any

from fishworld.checks import one_of
from fishworld.envs.making import from_keywords
from fishworld.errors import MissingExtraError
from fishworld.jax.env import Env
from fishworld.jax.host import Timestep
from fishworld.registry import DEFAULT_ID

if TYPE_CHECKING:
    from fishworld.jax.jaxmarl import JaxMARLEnv

__all__ = ["Env", "Timestep", "jaxmarl_env", "make"]


def make(
    env: str = DEFAULT_ID, *, flat_actions: bool = False, with_state: bool = False, **settings: Any
) -> Env:
    """Any fish environment as pure functions. All fish are focal unless you set `n_focal`.

    The `others` must be scripted fish, because only their memories are part of a state.
    `flat_actions` makes a move and a word one number, as `FlatActions` does. `with_state` puts the
    true state in every timestep, which is quicker than calling `state` at every step.
    """
    one_of("flat_actions", flat_actions, (False, True))
    one_of("with_state", with_state, (False, True))
    return Env(from_keywords(env, 1, settings, many=True), flat_actions, with_state)


def jaxmarl_env(env: str = DEFAULT_ID, **settings: Any) -> "JaxMARLEnv":
    """The same as a JaxMARL `MultiAgentEnv`, with one `Discrete` action and a `world_state`.

    This needs the package `jaxmarl`, which the `jax` extra does not bring.
    """
    try:
        from fishworld.jax.jaxmarl import JaxMARLEnv
    except ModuleNotFoundError as error:
        raise MissingExtraError("jaxmarl_env needs JaxMARL; run: pip install jaxmarl") from error
    return JaxMARLEnv(make(env, flat_actions=True, with_state=True, **settings))
