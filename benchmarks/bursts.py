"""Driving each interface, ours or a peer's, with random actions drawn beforehand."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import fishworld
from benchmarks.timing import Burst

_N_DRAWN = 20_011
_STEPS = 200
_FIRST_STEPS = 20
_WORK = 100_000


def _actions(n_actions: int, shape: tuple[int, ...]) -> Iterator[Any]:
    """Batches as windows on one array, which keeps them random without filling the caches."""
    rng, size = np.random.default_rng(0), math.prod(shape)
    pool = rng.integers(0, n_actions, size + _N_DRAWN)
    if not shape:
        return itertools.cycle(pool.tolist())
    starts = rng.permutation(_N_DRAWN)[:3001]
    return itertools.cycle([pool[start : start + size].reshape(shape) for start in starts])


def _n_steps(work_in_step: int) -> int:
    return min(max(_WORK // work_in_step, 2), _STEPS)


def single(env: Any, steps: int = _STEPS, *, render: bool = False) -> Burst:
    actions = _actions(env.action_space.n, ())
    env.reset(seed=0)

    def burst() -> int:
        for action in itertools.islice(actions, steps):
            _, _, terminated, truncated, _ = env.step(action)
            if render:
                env.render()
            if terminated or truncated:
                env.reset()
        return steps

    return burst


def vector(env: Any) -> Burst:
    """A Gymnasium vector environment or a `VecEnv`. Counts world steps."""
    space = getattr(env, "single_action_space", env.action_space)
    actions, steps = _actions(space.n, (env.num_envs,)), _n_steps(env.num_envs)
    env.reset(**{"seed": 0} if hasattr(env, "single_action_space") else {})

    def burst() -> int:
        for batch in itertools.islice(actions, steps):
            env.step(batch)
        return steps * env.num_envs

    return burst


def from_reset(env: Any, shape: tuple[int, ...]) -> Burst:
    """A reset and the first steps, while nearly every fish still searches. Counts batches."""
    actions = np.random.default_rng(0).integers(0, 4, (_FIRST_STEPS, *shape), np.int8)

    def burst() -> int:
        env.reset()
        for batch in actions:
            env.step(batch)
        return len(actions)

    return burst


def simulator(n_worlds: int, **settings: Any) -> Burst:
    """Counts the moves of searching fish only."""
    worlds = fishworld.Simulator(n_worlds, autoreset=True, **settings)
    actions, steps = _actions(4, worlds.shape), _n_steps(math.prod(worlds.shape))
    worlds.reset(seed=0)

    def burst() -> int:
        batches = itertools.islice(actions, steps)
        return -int(sum(worlds.step(batch).rewards.sum() for batch in batches))

    return burst


def parallel(env: Any) -> Burst:
    """Counts the steps of live agents only."""
    agents = env.possible_agents
    moves, steps = _actions(env.action_space(agents[0]).n, ()), _n_steps(10 * len(agents))
    env.reset(seed=0)

    def burst() -> int:
        work = 0
        for _ in range(steps):
            actions = dict(zip(env.agents, moves))  # noqa: B905
            work += len(actions)
            env.step(actions)
            if not env.agents:
                env.reset()
        return work

    return burst


def aec(env: Any) -> Burst:
    moves = _actions(env.action_space(env.possible_agents[0]).n, ())
    env.reset(seed=0)

    def burst() -> int:
        work = 0
        for _ in env.agent_iter(_STEPS):
            _, _, terminated, truncated, _ = env.last()
            work += not (terminated or truncated)
            env.step(None if terminated or truncated else next(moves))
        if not env.agents:
            env.reset()
        return work

    return burst


def evaluation(policy: Any, episodes: int, **settings: Any) -> Burst:
    """Counts the focal fish's moves, on one core."""
    seeds = itertools.count()

    def burst() -> int:
        result = fishworld.evaluate(
            policy, episodes=episodes, seed=next(seeds), workers=1, **settings
        )
        return int(result.search_times.sum())

    return burst
