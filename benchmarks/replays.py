"""Our interfaces, stepped with recorded actions, so that fish search well at no cost to the time.

Each burst counts the moves of live fish that are moved from outside. A finished fish counts for
nothing, nor does the step that only begins an episode, but the time of both is included.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import fishworld
from benchmarks.timing import Burst, scaled
from fishworld import baselines, wrappers

SEARCH, SOLO, TALK = "Fishworld-v0", "FishworldSolo-v0", "FishworldTalk-v0"
KINDS, TRUST = "FishworldKinds-v0", "FishworldTrust-v0"
_LEAST_STEPS = 400
"""Several episodes long, so that the worlds fall out of step with one another."""
_LEAST_MOVES = 10_000
_TALK_ACTIONS = 4, 26
_INTERFACE_OPTIONS = ("copy", "threads", "dtype", "wait_for_all")

Wrapper = Callable[[Any], Any] | None


class Tape(NamedTuple):
    parts: list[list[Any]]
    """The actions of each step. A reset comes after each part but the last."""
    n_moves: int


def _numbered(actions: Any) -> Any:
    """Moves and topics, as `FlatActions` takes them."""
    if isinstance(actions, dict):
        return {agent: _numbered(action) for agent, action in actions.items()}
    return np.ravel_multi_index(tuple(np.moveaxis(actions, -1, 0)), _TALK_ACTIONS)


def _relative(part: list[Any]) -> list[Any]:
    """One episode's moves as `Features` takes them: from the last one, or at first from north."""

    def turn(move: Any, last: Any) -> Any:
        if isinstance(move, dict):
            return {agent: turn(move[agent], last and last[agent]) for agent in move}
        return (move - last) % 4

    return list(map(turn, part, [0, *part]))


def _replay_one_world(env: Any, tape: Tape, wrapper: Wrapper) -> Burst:
    if wrapper is wrappers.Features:
        tape = tape._replace(parts=[_relative(part) for part in tape.parts])
    return _replay(wrapper(env) if wrapper else env, tape)


def _replay(env: Any, tape: Tape, rewind: Callable[[], object] | None = None) -> Burst:
    def run() -> int:
        step = env.step
        for number, part in enumerate(tape.parts):
            if number:
                env.reset()
            for actions in part:
                step(actions)
        return tape.n_moves

    return Burst(run, rewind or (lambda: env.reset(seed=0)))


@functools.lru_cache(maxsize=2)
def _record(
    play: Any, env_id: str, n_worlds: int, policy: str, steps: Any, **settings: Any
) -> Tape:
    """`play` yields each step's actions with the live fish among them, and None for a reset."""
    world = {name: value for name, value in settings.items() if name != "others"}
    game = play(env_id, n_worlds, baselines.make(policy, 0, env=env_id, **world), settings)
    parts: list[list[Any]] = [[]]
    n_moves = n_steps = 0
    while n_steps < scaled(steps or _LEAST_STEPS) or (not steps and n_moves < scaled(_LEAST_MOVES)):
        if (move := next(game)) is None:
            parts.append([])
        else:
            parts[-1].append(move[0])
            n_moves, n_steps = n_moves + int(move[1]), n_steps + 1
    return Tape(parts, n_moves)


def _tape(play: Any, env_id: str, n_worlds: int, given: dict[str, Any]) -> Tape:
    """Takes `policy`, `steps` and `numbered` out of `given`, leaving the environment's keywords."""
    is_numbered = given.pop("numbered", False)
    policy, steps = given.pop("policy", "infotaxis"), given.pop("steps", None)
    settings = {name: value for name, value in given.items() if name not in _INTERFACE_OPTIONS}
    tape = _record(play, env_id, n_worlds, policy, steps, **settings)
    if is_numbered:
        return tape._replace(parts=[[_numbered(step) for step in part] for part in tape.parts])
    return tape


def _play_single(env_id: str, _: int, act: Any, settings: dict[str, Any]) -> Any:
    env = gym.make(env_id, **settings)
    observation = env.reset(seed=0)[0]
    while True:
        yield (action := act(observation)), 1
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            yield None
            observation = env.reset()[0]


def single(env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape, env = _tape(_play_single, env_id, 1, given), gym.make(env_id, **given)
    return _replay_one_world(env, tape, wrapper)


def _play_vector(env_id: str, n_worlds: int, act: Any, settings: dict[str, Any]) -> Any:
    env = gym.make_vec(env_id, n_worlds, **settings)
    observations, n_ended = env.reset(seed=0)[0], 0
    while True:
        yield (actions := act(observations)), n_worlds - n_ended
        observations, _, terminated, truncated, _ = env.step(actions)
        n_ended = np.count_nonzero(terminated | truncated)


def vector(n_worlds: int, env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape, env = (
        _tape(_play_vector, env_id, n_worlds, given),
        gym.make_vec(env_id, n_worlds, **given),
    )
    return _replay(wrapper(env) if wrapper else env, tape)


def _rewind_vec_env(env: Any) -> Any:
    env.seed(0)
    return env.reset()


def _play_vec_env(env_id: str, n_worlds: int, act: Any, settings: dict[str, Any]) -> Any:
    env = wrappers.make_vec_env(env_id, n_worlds, **settings)
    observations = _rewind_vec_env(env)
    while True:
        yield (actions := act(observations)), n_worlds
        observations = env.step(actions)[0]


def vec_env(n_worlds: int, env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_vec_env, env_id, n_worlds, given)
    env = wrappers.make_vec_env(env_id, n_worlds, wrapper=wrapper, **given)
    return _replay(env, tape, lambda: _rewind_vec_env(env))


def _play_simulator(env_id: str, n_worlds: int, act: Any, settings: dict[str, Any]) -> Any:
    env = fishworld.Simulator(n_worlds, autoreset=True, copy=False, env=env_id, **settings)
    observations = env.reset(seed=0)
    while True:
        yield (actions := act(observations)), np.count_nonzero(env.searching)
        observations = env.step(actions).observations


def simulator(n_worlds: int, env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_simulator, env_id, n_worlds, given)
    env = fishworld.Simulator(n_worlds, autoreset=True, env=env_id, **given)
    return _replay(wrapper(env) if wrapper else env, tape)


def _play_parallel(env_id: str, _: int, act: Any, settings: dict[str, Any]) -> Any:
    env = fishworld.parallel_env(env=env_id, **settings)
    observations, everyone = env.reset(seed=0)[0], env.possible_agents
    blank = np.zeros_like(observations[everyone[0]])
    while True:
        rows = [observations[agent] if agent in env.agents else blank for agent in everyone]
        chosen = dict(zip(everyone, act(np.array(rows)).tolist(), strict=True))
        actions = {agent: chosen[agent] for agent in env.agents}
        yield actions, len(actions)
        observations = env.step(actions)[0]
        if not env.agents:
            yield None
            observations = env.reset()[0]


def parallel(env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_parallel, env_id, 1, given)
    env = fishworld.parallel_env(env=env_id, **given)
    return _replay_one_world(env, tape, wrapper)


def aec(env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_parallel, env_id, 1, given)
    env = fishworld.env(env=env_id, **given)
    env = wrapper(env) if wrapper else env

    def run() -> int:
        for number, part in enumerate(tape.parts):
            if number:
                env.reset()
            for actions in part:
                for _ in actions:
                    while any(env.last()[2:4]):
                        env.step(None)
                    env.step(actions[env.agent_selection])
        return tape.n_moves

    return Burst(run, lambda: env.reset(seed=0))
