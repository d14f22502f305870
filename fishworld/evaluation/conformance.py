"""`fishworld.check_game`: whether a registered game keeps the protocol's promises."""

import contextlib
import inspect
import io
import itertools
import math
import pickle
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env, data_equivalence
from numpy.typing import NDArray

from fishworld import registry
from fishworld.envs import parallel
from fishworld.envs.simulator import Simulator
from fishworld.errors import BadValueError
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout, play
from fishworld.evaluation.rule_checks import check_fish_rules

_N_STEPS = 60
_N_ENVS = 3


def check_game(env: str, **settings: Any) -> None:
    """Raise an error that names the first promise that the id `env` breaks, with these settings."""
    registration = registry.lookup(env)
    env, chosen, forms = registration.id, {*registration.defaults, *settings}, [settings]
    if hasattr(registration.game.settings, "n_focal") and "n_focal" not in chosen:
        # One focal fish brings in the others' policy, which a world of focal fish never runs.
        forms = [settings | {"n_focal": 1}, *([] if chosen & {"others", "n_decoys"} else forms)]
    # Every interface takes `max_steps`, even where it is no setting.
    check_fish_rules(registration.settings({k: v for k, v in forms[0].items() if k != "max_steps"}))
    checks = _attributes, _seeding, _batching, _pickling, _returns, _scripted, _libraries
    for check, form in itertools.product(checks, forms):
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                check(env, form)
        except (AssertionError, AttributeError, pickle.PicklingError) as error:
            raise BadValueError(f"{env} breaks the protocol. {check.__doc__} {error}") from error


def _expect(holds: Any, found: str = "") -> None:
    if not holds:
        raise AssertionError(found)


def _actions(worlds: Simulator, n_steps: int = _N_STEPS) -> NDArray[Any]:
    """[step, world, agent, ...]"""
    worlds.action_space.seed(0)
    drawn = [worlds.action_space.sample() for _ in range(n_steps * math.prod(worlds.shape))]
    return np.reshape(drawn, (n_steps, *worlds.shape, *np.shape(drawn[0])))


def _played(worlds: Simulator, actions: NDArray[Any]) -> list[NDArray[Any]]:
    """The parts of the timesteps, each beginning [step, world, agent]."""
    steps = []
    for chosen in actions:
        shown = worlds.searching
        steps.append(worlds.step(chosen))
        for seen in steps[-1].observations[shown | worlds.searching]:
            _expect(seen in worlds.observation_space, "An observation is outside its space.")
    return [np.stack(part) for part in zip(*steps, strict=True)]


def _begun(env: str, settings: dict[str, Any], n_worlds: int, seed: int) -> Simulator:
    worlds = Simulator(n_worlds, env=env, autoreset=True, **settings)
    worlds.reset(seed=seed)
    return worlds


def _attributes(env: str, settings: dict[str, Any]) -> None:
    """An attribute must not hide a method of its class: rename it."""
    worlds = Simulator(1, env=env, **settings)
    own = worlds._env.unwrapped
    for action in (worlds.reset, lambda: worlds.step(_actions(worlds, 1)[0]), worlds.close):
        for name, value in vars(own).items():
            is_method = inspect.isfunction(getattr(type(own), name, None))
            _expect(callable(value) or not is_method, f"self.{name} hides {name}().")
        action()


def _seeding(env: str, settings: dict[str, Any]) -> None:
    """A seed must repeat its episodes: draw chance from `self.rngs`; reset all arrays and notes."""
    worlds = _begun(env, settings, _N_ENVS, 0)
    first = _played(worlds, actions := _actions(worlds))
    worlds.reset(seed=0)
    _expect(data_equivalence(first, _played(worlds, actions), exact=True))


def _batching(env: str, settings: dict[str, Any]) -> None:
    """An environment must not depend on the rest of its batch: change only `active` agents."""
    short = {"max_steps": _N_STEPS // 4} | settings
    together = _begun(env, short, _N_ENVS, 1)
    apart = [_begun(env, short, 1, 1 + world) for world in range(_N_ENVS)]
    for chosen, actions in enumerate(np.array_split(_actions(together), _N_ENVS)):
        whole = _played(together, actions)
        for world, alone in enumerate(apart):
            its_own = [part[:, [world]] for part in whole]
            _expect(data_equivalence(its_own, _played(alone, actions[:, [world]]), exact=True))
        together.reset(mask=np.arange(_N_ENVS) == chosen)
        apart[chosen].reset()


def _pickling(env: str, settings: dict[str, Any]) -> None:
    """A pickled copy must play on alike: use no lambdas, and keep all state in attributes."""
    worlds = _begun(env, settings, _N_ENVS, 2)
    _played(worlds, actions := _actions(worlds, _N_STEPS // 2))
    twin = pickle.loads(pickle.dumps(worlds))
    _expect(data_equivalence(_played(worlds, actions), _played(twin, actions), exact=True))


def _returns(env: str, settings: dict[str, Any]) -> None:
    """Every interface must pay the same return, and `state()` must lie in `state_space`."""
    world = _begun(env, settings, 1, 3)
    single = gymnasium.make(env, **settings) if world.shape == (1, 1) else None
    agents = None if registry.game(env).parallel else parallel.parallel_env(env, **settings)
    for interface in filter(None, (single, agents)):
        interface.reset(seed=3)
    for [actions] in _actions(world, 10 * _N_STEPS // world.shape[1] + 1):
        [active], [rewards] = world.searching, world.step([actions]).rewards
        paid = [[single.step(actions[0])[1]]] if single else []
        if agents:
            chosen = dict(zip(agents.agents, actions[active], strict=True))
            paid.append(list(agents.step(chosen)[1].values()))
        wanted = rewards[active].tolist()
        _expect(all(each == wanted for each in paid), f"One step paid {wanted} and {paid}.")
        _expect(world.state()[0] in world.state_space, "A state is outside its space.")
        if not world.searching.any():
            break


def _scripted(env: str, settings: dict[str, Any]) -> None:
    """A scripted fish must score alike in any batch: clear its notes when a search begins."""
    game = registry.game(env)
    for name in game.scripted if game.play_out else ():
        plan = Plan.of(name, env, 4, **settings)
        inside, outside = play(plan, range(4)), Rollout(plan, range(4)).finish()
        _expect(np.allclose(inside.values, outside.values), f"{name} differs.")


def _libraries(env: str, settings: dict[str, Any]) -> None:
    """Gymnasium's and PettingZoo's own checks must pass."""
    from pettingzoo.test import api_test, parallel_api_test

    if Simulator(1, env=env, **settings).shape == (1, 1):
        check_env(gymnasium.make(env, **settings).unwrapped, skip_render_check=True)
    api_test(parallel.env(env, **settings), num_cycles=_N_STEPS)
    parallel_api_test(parallel.parallel_env(env, **settings), num_cycles=_N_STEPS)
