"""Each of our interfaces, stepped with recorded actions.

Fish that move at random outlast their neighbours, and would leave us timing an empty grid. So a
scripted policy plays first, untimed, and its actions go on a `Tape`. Replayed from the same seed,
they give the same good search without the policy's cost. Each interface has a pair of functions:
`_play_...` is a generator that plays for the recording, and the public one makes the burst.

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

SEARCH = "Fishworld-v0"
SOLO = "FishworldSolo-v0"
TALK = "FishworldTalk-v0"
KINDS = "FishworldKinds-v0"
TRUST = "FishworldTrust-v0"
_LEAST_STEPS = 400
"""Several episodes long, so that the instances fall out of step with one another."""
_LEAST_MOVES = 10_000
_TALK_ACTIONS = 4, 26
_INTERFACE_OPTIONS = ("copy", "threads", "dtype", "wait_for_all")

Wrapper = Callable[[Any], Any] | None


class Tape(NamedTuple):
    """Recorded actions, and how many moves of live fish they make."""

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


def _replay_one_instance(env: Any, tape: Tape, wrapper: Wrapper) -> Burst:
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
    play: Any, env_id: str, n_instances: int, policy: str, steps: Any, **settings: Any
) -> Tape:
    """Record `play`, which yields each step's actions and count of live fish, or None to reset."""
    policy_settings = {name: value for name, value in settings.items() if name != "others"}
    act = baselines.make(policy, 0, env=env_id, **policy_settings)
    playing = play(env_id, n_instances, act, settings)
    least_steps = scaled(steps or _LEAST_STEPS)
    least_moves = 0 if steps else scaled(_LEAST_MOVES)
    parts: list[list[Any]] = [[]]
    n_moves = n_steps = 0
    while n_steps < least_steps or n_moves < least_moves:
        step = next(playing)
        if step is None:
            parts.append([])
            continue
        actions, n_live = step
        parts[-1].append(actions)
        n_moves += int(n_live)
        n_steps += 1
    return Tape(parts, n_moves)


def _tape(play: Any, env_id: str, n_instances: int, given: dict[str, Any]) -> Tape:
    """The tape for a burst's keywords. Three of them are taken out of `given`:

    `policy` is the script to record, `steps` fixes the length, and `numbered` asks for actions as
    `FlatActions` takes them. The rest are the environment's.
    """
    is_numbered = given.pop("numbered", False)
    policy = given.pop("policy", "infotaxis")
    steps = given.pop("steps", None)
    settings = {name: value for name, value in given.items() if name not in _INTERFACE_OPTIONS}
    tape = _record(play, env_id, n_instances, policy, steps, **settings)
    if is_numbered:
        return tape._replace(parts=[[_numbered(step) for step in part] for part in tape.parts])
    return tape


def _play_single(env_id: str, _: int, act: Any, settings: dict[str, Any]) -> Any:
    env = gym.make(env_id, **settings)
    observation = env.reset(seed=0)[0]
    while True:
        action = act(observation)
        yield action, 1
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            yield None
            observation = env.reset()[0]


def single(env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_single, env_id, 1, given)
    env = gym.make(env_id, **given)
    return _replay_one_instance(env, tape, wrapper)


def _play_vector(env_id: str, n_instances: int, act: Any, settings: dict[str, Any]) -> Any:
    env = gym.make_vec(env_id, n_instances, **settings)
    observations, _ = env.reset(seed=0)
    n_ended = 0
    while True:
        actions = act(observations)
        yield actions, n_instances - n_ended
        observations, _, terminated, truncated, _ = env.step(actions)
        n_ended = np.count_nonzero(terminated | truncated)


def vector(n_instances: int, env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_vector, env_id, n_instances, given)
    env = gym.make_vec(env_id, n_instances, **given)
    return _replay(wrapper(env) if wrapper else env, tape)


def _rewind_vec_env(env: Any) -> Any:
    env.seed(0)
    return env.reset()


def _play_vec_env(env_id: str, n_instances: int, act: Any, settings: dict[str, Any]) -> Any:
    env = wrappers.make_vec_env(env_id, n_instances, **settings)
    observations = _rewind_vec_env(env)
    while True:
        actions = act(observations)
        yield actions, n_instances
        observations = env.step(actions)[0]


def vec_env(n_instances: int, env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any) -> Burst:
    tape = _tape(_play_vec_env, env_id, n_instances, given)
    env = wrappers.make_vec_env(env_id, n_instances, wrapper=wrapper, **given)
    return _replay(env, tape, lambda: _rewind_vec_env(env))


def _play_simulator(env_id: str, n_instances: int, act: Any, settings: dict[str, Any]) -> Any:
    env = fishworld.Simulator(n_instances, autoreset=True, copy=False, env=env_id, **settings)
    observations = env.reset(seed=0)
    while True:
        actions = act(observations)
        yield actions, np.count_nonzero(env.searching)
        observations = env.step(actions).observations


def simulator(
    n_instances: int, env_id: str = SEARCH, wrapper: Wrapper = None, **given: Any
) -> Burst:
    tape = _tape(_play_simulator, env_id, n_instances, given)
    env = fishworld.Simulator(n_instances, autoreset=True, env=env_id, **given)
    return _replay(wrapper(env) if wrapper else env, tape)


def _play_parallel(env_id: str, _: int, act: Any, settings: dict[str, Any]) -> Any:
    env = fishworld.parallel_env(env=env_id, **settings)
    observations, _ = env.reset(seed=0)
    everyone = env.possible_agents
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
    return _replay_one_instance(env, tape, wrapper)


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
                    while any(env.last()[2:4]):  # Terminated or truncated.
                        env.step(None)
                    env.step(actions[env.agent_selection])
        return tape.n_moves

    return Burst(run, lambda: env.reset(seed=0))
