"""`fishworld.check_game`: whether a registered game keeps the protocol's promises."""

import contextlib
import io
import pickle
import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from fishworld import registry
from fishworld.envs import parallel
from fishworld.envs.simulator import Simulator
from fishworld.errors import BadValueError
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout, play

_N_STEPS = 60
_N_ENVS = 3


def check_game(env: str, **settings: Any) -> None:
    """Raise an error that names the first promise that the id `env` breaks, with these settings."""
    env = registry.lookup(env).id
    for check in (_seeding, _batching, _pickling, _returns, _scripted, _libraries):
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                check(env, settings)
        except (AssertionError, AttributeError, pickle.PicklingError) as error:
            raise BadValueError(f"{env} breaks the protocol. {check.__doc__} {error}") from error


def _expect(holds: Any, found: str = "") -> None:
    if not holds:
        raise AssertionError(found)


def _actions(space: gymnasium.Space[Any]) -> Iterator[Any]:
    space.seed(0)
    while True:
        yield space.sample()


def _steps(env: Any, seed: int | None) -> list[Any]:
    steps = [] if seed is None else [env.reset(seed=seed)]
    for _, actions in zip(range(_N_STEPS), _actions(env.action_space), strict=False):
        steps.append(env.step(actions))
        _expect(steps[-1][0] in env.observation_space, "An observation is outside its space.")
    return steps


def _seeding(env: str, settings: dict[str, Any]) -> None:
    """A seed must repeat its episodes: draw all chance from `self.rngs`, and reset every array."""
    envs = gymnasium.make_vec(env, _N_ENVS, **settings)
    _expect(data_equivalence(_steps(envs, 0), _steps(envs, 0), exact=True))


def _batching(env: str, settings: dict[str, Any]) -> None:
    """An environment must not depend on the rest of its batch: change only `active` agents."""
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
        short: dict[str, Any] = {"max_episode_steps": _N_STEPS // 4} | settings
        native = gymnasium.make_vec(env, _N_ENVS, autoreset_mode=mode, **short)
        apart = gymnasium.make_vec(env, _N_ENVS, "sync", {"autoreset_mode": mode}, **short)
        for ours, theirs in zip(_steps(native, 1), _steps(apart, 1), strict=True):
            _expect(data_equivalence(ours[:-1][:3], theirs[:-1][:3], exact=True))


def _pickling(env: str, settings: dict[str, Any]) -> None:
    """A pickled copy must play on alike: use no lambdas, and keep all state in attributes."""
    envs = gymnasium.make_vec(env, _N_ENVS, **settings)
    _steps(envs, 2)
    twin = pickle.loads(pickle.dumps(envs))
    _expect(data_equivalence(_steps(envs, None), _steps(twin, None), exact=True))


def _returns(env: str, settings: dict[str, Any]) -> None:
    """Every interface must pay the same return, and `state()` must lie in `state_space`."""
    settings = settings | (
        {"n_focal": 1} if hasattr(registry.game(env).settings, "n_focal") else {}
    )
    single, simulator = gymnasium.make(env, **settings), Simulator(1, env=env, **settings)
    single.reset(seed=3)
    simulator.reset(seed=3)
    agents = None if registry.game(env).parallel else parallel.parallel_env(env, **settings)
    if agents:
        agents.reset(seed=3)
    for _, action in zip(range(10 * _N_STEPS), _actions(single.action_space), strict=False):
        _, reward, terminated, truncated, _ = single.step(action)
        paid = [simulator.step([[action]]).rewards.item()]
        paid += agents.step(dict.fromkeys(agents.agents, action))[1].values() if agents else []
        _expect(set(paid) == {reward}, f"One step paid {reward} and {paid}.")
        _expect(simulator.state()[0] in simulator.state_space, "A state is outside its space.")
        if terminated or truncated:
            break


def _scripted(env: str, settings: dict[str, Any]) -> None:
    """A scripted policy must score alike in `play_out` and step by step."""
    game = registry.game(env)
    for name in game.scripted if game.play_out else ():
        plan = Plan.of(name, env, 4, **settings)
        rollout = Rollout(plan, range(4))
        for _ in rollout:
            pass
        _expect(np.allclose(play(plan, range(4)).values, rollout.scores.values), f"{name} differs.")


def _libraries(env: str, settings: dict[str, Any]) -> None:
    """Gymnasium's and PettingZoo's own checks must pass."""
    from pettingzoo.test import api_test, parallel_api_test

    check_env(gymnasium.make(env, **settings).unwrapped, skip_render_check=True)
    api_test(parallel.env(env, **settings), num_cycles=_N_STEPS)
    parallel_api_test(parallel.parallel_env(env, **settings), num_cycles=_N_STEPS)
