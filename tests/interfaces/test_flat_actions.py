import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, parallel_api_test

import fishworld
from fishworld.errors import BadActionError
from fishworld.wrappers import Features, FlatActions, UnseenMap, make_vec_env

TALK = "FishworldTalk-v0"
SMALL = {"n_fish": 3, "size": 9, "max_steps": 12}
N_TOPICS = 26
N_ACTIONS = 4 * N_TOPICS


def parts(numbers):
    return np.stack(np.divmod(numbers, N_TOPICS), axis=-1)


def assert_same(first, second):
    assert data_equivalence(first, second, exact=True)


class Echo(gym.Env):
    observation_space = Discrete(1)

    def __init__(self, action_space):
        self.action_space = action_space

    def step(self, action):
        assert self.action_space.contains(action)
        return 0, 0.0, False, False, {"played": action.tolist()}


@pytest.mark.parametrize(
    ("space", "played"),
    [
        (MultiDiscrete([2, 3]), [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]),
        (MultiDiscrete([2, 2], start=[-1, 5]), [[-1, 5], [-1, 6], [0, 5], [0, 6]]),
        (MultiDiscrete([[2, 1], [1, 1]]), [[[0, 0], [0, 0]], [[1, 0], [0, 0]]]),
        (Discrete(3, start=-1), [-1, 0, 1]),
    ],
)
def test_every_action_has_one_number(space, played):
    env = FlatActions(Echo(space))
    numbers = env.action_space.start + np.arange(env.action_space.n)
    assert [env.step(number)[-1]["played"] for number in numbers] == played


@pytest.mark.parametrize("inner", [lambda env: env, Features])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: gym.make(TALK, **SMALL), ()),
        (lambda: gym.make_vec(TALK, 4, **SMALL), (4,)),
        (lambda: fishworld.Simulator(4, env=TALK, autoreset=True, **SMALL), (4, 3)),
    ],
)
def test_arrays_play_as_their_parts_do(make, shape, inner):
    flat, plain = pickle.loads(pickle.dumps(FlatActions(inner(make())))), inner(make())
    assert getattr(flat, "single_action_space", flat.action_space) == Discrete(N_ACTIONS)
    assert_same(flat.reset(seed=1), plain.reset(seed=1))
    for numbers in np.random.default_rng(0).integers(N_ACTIONS, size=(30, *shape)):
        step = tuple(flat.step(numbers))
        assert_same(step, tuple(plain.step(parts(numbers))))
        if not shape and (step[2] or step[3]):
            assert_same(flat.reset(), plain.reset())


@pytest.mark.parametrize("inner", [lambda env: env, Features])
@pytest.mark.parametrize("waits", [False, True])
def test_a_parallel_school_plays_as_its_parts_do(waits, inner):
    flat, plain = (
        inner(fishworld.parallel_env(TALK, wait_for_all=waits, **SMALL)) for _ in range(2)
    )
    flat, generator = FlatActions(flat), np.random.default_rng(0)
    for seed in range(4):
        assert_same(flat.reset(seed=seed), plain.reset(seed=seed))
        while plain.agents:
            numbers = {agent: generator.integers(N_ACTIONS) for agent in plain.agents}
            expected = {agent: parts(number) for agent, number in numbers.items()}
            assert_same(flat.step(numbers | dict.fromkeys(plain.idle, -1)), plain.step(expected))


def test_a_school_that_takes_turns_plays_as_its_parts_do():
    flat, plain = FlatActions(fishworld.env(TALK, **SMALL)), fishworld.env(TALK, **SMALL)
    flat.reset(seed=0), plain.reset(seed=0)
    generator = np.random.default_rng(0)
    for _ in plain.agent_iter():
        assert_same(flat.last(), plain.last())
        number = None if any(plain.last()[2:4]) else generator.integers(N_ACTIONS)
        flat.step(number), plain.step(None if number is None else parts(number))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "settings", [{"env": TALK, **SMALL}, {"env": "Signalling-v0", "lying": True}]
)
def test_pettingzoos_own_checks_pass(settings):
    parallel_api_test(FlatActions(fishworld.parallel_env(**settings)), num_cycles=20)
    api_test(FlatActions(fishworld.env(**settings)), num_cycles=20)


def test_each_player_keeps_a_space_of_its_own():
    plain = fishworld.parallel_env("Signalling-v0", lying=True)
    flat = FlatActions(plain)
    assert flat.action_spaces == {"alice_0": Discrete(17 * 9), "bob_0": plain.action_space("bob_0")}
    school = FlatActions(fishworld.parallel_env(TALK, **SMALL))
    assert school.action_space("fish_0") is not school.action_space("fish_1")


def test_stable_baselines_sees_one_number():
    flat = make_vec_env(TALK, 4, seed=0, wrapper=FlatActions, **SMALL)
    plain = make_vec_env(TALK, 4, seed=0, **SMALL)
    assert flat.action_space == Discrete(N_ACTIONS)
    assert_same(flat.reset(), plain.reset())
    for numbers in np.random.default_rng(0).integers(N_ACTIONS, size=(15, 4)):
        assert_same(flat.step(numbers)[:3], plain.step(parts(numbers))[:3])


@pytest.mark.parametrize("inner", [lambda env: env, Features])
def test_a_policy_is_scored_as_its_parts_are(inner):
    def number(observation):
        return int(observation @ np.arange(len(observation))) % N_ACTIONS

    flat = fishworld.policy(number, wrapper=lambda env: FlatActions(inner(env)))
    plain = fishworld.policy(lambda observation: parts(number(observation)), wrapper=inner)
    first, second = (
        fishworld.evaluate(policy, env=TALK, episodes=16, workers=1, **SMALL)
        for policy in (flat, plain)
    )
    assert (first.mean, first.stderr) == (second.mean, second.stderr)


@pytest.mark.parametrize("wrong", [-1, N_ACTIONS, 1.5, [0, 1], True])
def test_a_wrong_action_is_refused_by_its_number(wrong):
    for env, action in [
        (gym.make(TALK, **SMALL), wrong),
        (gym.make_vec(TALK, 2, **SMALL), [wrong] * 2),
        (fishworld.Simulator(1, env=TALK, **SMALL), [[wrong] * 3]),
        (fishworld.parallel_env(TALK, **SMALL), {f"fish_{n}": wrong for n in range(3)}),
        (fishworld.env(TALK, **SMALL), wrong),
    ]:
        env = FlatActions(env)
        env.reset(seed=0)
        with pytest.raises(BadActionError, match=r"from 0 to 103|must have shape"):
            env.step(action)


def test_a_simulator_ignores_what_finished_fish_choose():
    worlds = FlatActions(fishworld.Simulator(8, env=TALK, **SMALL))
    worlds.reset(seed=0)
    for _ in range(SMALL["max_steps"] + 1):
        worlds.step(np.where(worlds.searching, 0, -1))
    assert not worlds.searching.any()


def test_what_cannot_be_numbered_is_refused():
    with pytest.raises(TypeError, match="needs Discrete or MultiDiscrete"):
        FlatActions(Echo(Box(0, 1)))
    with pytest.raises(ValueError, match="has 1,000,000,000,000,000,000,000,000"):
        FlatActions(Echo(MultiDiscrete([1000] * 8)))
    with pytest.raises(TypeError, match="expected a Gymnasium"):
        FlatActions(TALK)


def test_features_cannot_turn_a_number_but_a_map_need_not():
    with pytest.raises(ValueError, match="outside this one"):
        Features(FlatActions(gym.make(TALK, **SMALL)))
    mapped = UnseenMap(FlatActions(fishworld.Simulator(2, env=TALK, **SMALL)))
    assert mapped.action_space == Discrete(N_ACTIONS)
