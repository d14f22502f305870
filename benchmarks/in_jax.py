"""JaxMARL environments under `jit`, `vmap` and `scan`. These run in a Python that has JaxMARL.

JAX is imported late, because the process must be held to one core before JAX starts its threads.
"""

from typing import Any

import numpy as np
import psutil

import fishworld
from benchmarks.timing import Burst, scaled

_STEPS = 500
"""A whole episode of foraging, so that each run includes its share of resets."""


def foraging(n_instances: int) -> Burst:
    _keep_to_one_core()
    return _random_steps(fishworld.jax.jaxmarl_env("FishworldForage-v0"), n_instances)


def simple_spread(n_instances: int) -> Burst:
    _keep_to_one_core()
    import jaxmarl

    return _random_steps(jaxmarl.make("MPE_simple_spread_v3"), n_instances)


def _keep_to_one_core() -> None:
    process = psutil.Process()
    process.cpu_affinity(process.cpu_affinity()[:1])


def _random_steps(env: Any, n_instances: int) -> Burst:
    """Counts agent steps. The loop carries all that a step returns, so XLA can skip none of it."""
    import jax

    n_steps = scaled(_STEPS)
    rng = np.random.default_rng(0)
    actions = {
        agent: jax.numpy.asarray(
            rng.integers(env.action_space(agent).n, size=(n_steps, n_instances))
        )
        for agent in env.agents
    }
    keys = jax.random.split(jax.random.key(0), (n_steps, n_instances))
    step_all = jax.vmap(env.step)

    def step(transition: Any, inputs: Any) -> Any:
        _, states, *_ = transition
        step_keys, step_actions = inputs
        return step_all(step_keys, states, step_actions), None

    _, states = jax.vmap(env.reset)(keys[-1])
    first_actions = {agent: moves[0] for agent, moves in actions.items()}
    first = step_all(keys[0], states, first_actions)
    play = jax.jit(lambda transition, inputs: jax.lax.scan(step, transition, inputs))

    def run() -> int:
        jax.block_until_ready(play(first, (keys, actions)))
        return n_steps * n_instances * len(env.agents)

    return Burst(run)
