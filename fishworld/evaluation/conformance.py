"""`fishworld.check_game`: tests that a registered environment behaves as every interface expects.

Each check is one function, whose docstring is the advice that a user gets when it fails.
"""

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
    env = registration.id  # Without any `module:` before it.
    forms = _forms(registration, settings)
    # Every interface takes `max_steps`, even where it is no setting.
    declared = {name: value for name, value in forms[0].items() if name != "max_steps"}
    check_fish_rules(registration.settings(declared))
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


def _forms(registration: registry.Registration, settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The settings to check with: one focal agent among co-players, and then all agents focal."""
    kind = registration.game.settings
    chosen = {*registration.defaults, *settings}
    if not hasattr(kind, "n_focal") or "n_focal" in chosen:
        return [settings]
    one_focal = settings | {"n_focal": 1}
    needs_co_players = chosen & {"others", *getattr(kind, "role_counts", ())}
    return [one_focal] if needs_co_players else [one_focal, settings]


def _expect(holds: Any, found: str = "") -> None:
    if not holds:
        raise AssertionError(found)


def _actions(batch: Simulator, n_steps: int = _N_STEPS) -> NDArray[Any]:
    """Random actions, with the axes [step, instance, agent, ...]."""
    batch.action_space.seed(0)
    drawn = [batch.action_space.sample() for _ in range(n_steps * math.prod(batch.shape))]
    return np.reshape(drawn, (n_steps, *batch.shape, *np.shape(drawn[0])))


def _played(batch: Simulator, actions: NDArray[Any]) -> list[NDArray[Any]]:
    """Take the actions, and return the parts of the timesteps, as [step, instance, agent, ...]."""
    steps = []
    for chosen in actions:
        was_active = batch.searching
        timestep = batch.step(chosen)
        steps.append(timestep)
        for seen in timestep.observations[was_active | batch.searching]:
            _expect(seen in batch.observation_space, "An observation is outside its space.")
    return [np.stack(part) for part in zip(*steps, strict=True)]


def _begun(env: str, settings: dict[str, Any], n_instances: int, seed: int) -> Simulator:
    """A batch that has been reset, and that resets itself when an episode ends."""
    batch = Simulator(n_instances, env=env, autoreset=True, **settings)
    batch.reset(seed=seed)
    return batch


def _attributes(env: str, settings: dict[str, Any]) -> None:
    """An attribute must not hide a method of its class: rename it."""
    batch = Simulator(1, env=env, **settings)
    own = batch._env.unwrapped
    for action in (batch.reset, lambda: batch.step(_actions(batch, 1)[0]), batch.close):
        for name, value in vars(own).items():
            is_method = inspect.isfunction(getattr(type(own), name, None))
            _expect(callable(value) or not is_method, f"self.{name} hides {name}().")
        action()


def _seeding(env: str, settings: dict[str, Any]) -> None:
    """A seed must repeat its episodes: draw only from `self.rngs`; reset all arrays and notes."""
    batch = _begun(env, settings, _N_ENVS, 0)
    actions = _actions(batch)
    first = _played(batch, actions)
    batch.reset(seed=0)
    _expect(data_equivalence(first, _played(batch, actions), exact=True))


def _batching(env: str, settings: dict[str, Any]) -> None:
    """An environment must not depend on the rest of its batch: change only `active` agents."""
    short = {"max_steps": _N_STEPS // 4} | settings
    together = _begun(env, short, _N_ENVS, 1)
    apart = [_begun(env, short, 1, 1 + index) for index in range(_N_ENVS)]
    for chosen, actions in enumerate(np.array_split(_actions(together), _N_ENVS)):
        whole = _played(together, actions)
        for index, alone in enumerate(apart):
            its_own = [part[:, [index]] for part in whole]
            _expect(data_equivalence(its_own, _played(alone, actions[:, [index]]), exact=True))
        together.reset(mask=np.arange(_N_ENVS) == chosen)
        apart[chosen].reset()


def _pickling(env: str, settings: dict[str, Any]) -> None:
    """A pickled copy must play on alike: use no lambdas, and keep all state in attributes."""
    batch = _begun(env, settings, _N_ENVS, 2)
    actions = _actions(batch, _N_STEPS // 2)
    _played(batch, actions)
    twin = pickle.loads(pickle.dumps(batch))
    _expect(data_equivalence(_played(batch, actions), _played(twin, actions), exact=True))


def _returns(env: str, settings: dict[str, Any]) -> None:
    """Every interface must give the same rewards, and `state()` must be in `state_space`."""
    batch = _begun(env, settings, 1, 3)
    single = gymnasium.make(env, **settings) if batch.shape == (1, 1) else None
    agents = None if registry.game(env).parallel else parallel.parallel_env(env, **settings)
    for interface in filter(None, (single, agents)):
        interface.reset(seed=3)
    for [actions] in _actions(batch, 10 * _N_STEPS // batch.shape[1] + 1):
        [active] = batch.searching
        [rewards] = batch.step([actions]).rewards
        wanted = rewards[active].tolist()
        given = []
        if single:
            _, reward, *_ = single.step(actions[0])
            given.append([reward])
        if agents:
            chosen = dict(zip(agents.agents, actions[active], strict=True))
            _, by_agent, *_ = agents.step(chosen)
            given.append(list(by_agent.values()))
        _expect(all(each == wanted for each in given), f"One step gave {wanted} and {given}.")
        _expect(batch.state()[0] in batch.state_space, "A state is outside its space.")
        if not batch.searching.any():
            break


def _scripted(env: str, settings: dict[str, Any]) -> None:
    """A scripted fish must score alike in any batch: clear its notes when an episode begins."""
    game = registry.game(env)
    for name in game.scripted if game.play_out else ():
        plan = Plan.of(name, env, 4, **settings)
        compiled_in = play(plan, range(4))
        called_from_python = Rollout(plan, range(4)).finish()
        _expect(np.allclose(compiled_in.values, called_from_python.values), f"{name} differs.")


def _libraries(env: str, settings: dict[str, Any]) -> None:
    """Gymnasium's and PettingZoo's own checks must pass."""
    from pettingzoo.test import api_test, parallel_api_test

    if Simulator(1, env=env, **settings).shape == (1, 1):
        check_env(gymnasium.make(env, **settings).unwrapped, skip_render_check=True)
    api_test(parallel.env(env, **settings), num_cycles=_N_STEPS)
    parallel_api_test(parallel.parallel_env(env, **settings), num_cycles=_N_STEPS)
