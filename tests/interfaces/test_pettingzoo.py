import copy
import pickle
import types

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as checks

import fishworld
from fishworld.wrappers import make_vec_env

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("settings", [{}, {"n_focal": 3, "others": "social"}, {"size": 5}])
def test_pettingzoos_checks_pass(settings):
    checks.api_test(fishworld.env(**settings), num_cycles=200)
    checks.parallel_api_test(fishworld.parallel_env(**settings), num_cycles=200)
    checks.seed_test(lambda: fishworld.env(**settings))
    checks.parallel_seed_test(lambda: fishworld.parallel_env(**settings))


def test_state_and_max_cycles_checks_pass():
    checks.state_test(fishworld.env(), fishworld.parallel_env())
    roomy = {"size": 1024, "sensor_range": 0, "n_fish": 3}
    module = types.SimpleNamespace(
        env=lambda **limit: fishworld.env(**roomy, **limit),
        parallel_env=lambda **limit: fishworld.parallel_env(**roomy, **limit),
    )
    checks.max_cycles_test(module)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_the_registry_makes_both_forms():
    assert len(pettingzoo.make("parallel", "FishworldCrowd-v0").possible_agents) == 95
    assert isinstance(pettingzoo.make("aec", "Fishworld-v0"), pettingzoo.AECEnv)


def rest_of_episode(env):
    rng, steps = np.random.default_rng(0), []
    while env.agents:
        steps.append((env.step({agent: rng.integers(4) for agent in env.agents}), env.state()))
        assert env.state_space.contains(env.state())
    return steps


def test_a_seed_or_a_copy_repeats_a_whole_episode():
    first, second = (fishworld.parallel_env(size=11, n_focal=6, others="social") for _ in range(2))
    for env in (first, second):
        env.reset(seed=5)
        env.step(dict.fromkeys(env.agents, 1))
    twins = [second, copy.deepcopy(first), pickle.loads(pickle.dumps(first))]
    expected = rest_of_episode(first)
    assert len(expected) > 10
    for twin in twins:
        assert data_equivalence(rest_of_episode(twin), expected, exact=True)


def parallel_returns(seed, moves, **settings):
    env = fishworld.parallel_env(**settings)
    env.reset(seed=seed)
    returns, moves = dict.fromkeys(env.agents, 0), iter(moves)
    while env.agents:
        _, rewards, _, _, infos = env.step(dict.fromkeys(env.agents, next(moves)))
        for agent, reward in rewards.items():
            returns[agent] += reward
            assert returns[agent] == -infos[agent]["search_time"]
    return returns


@pytest.mark.parametrize("seed", range(6))
def test_returns_are_the_same_through_every_interface(seed):
    moves = np.random.default_rng(seed).integers(0, 4, 1000)
    expected = parallel_returns(seed, moves, size=11)

    aec = fishworld.env(size=11)
    aec.reset(seed=seed)
    returns, turns = dict.fromkeys(aec.agents, 0), {agent: iter(moves) for agent in aec.agents}
    for agent in aec.agent_iter():
        _, reward, terminated, truncated, _ = aec.last()
        returns[agent] += reward
        aec.step(None if terminated or truncated else next(turns[agent]))
    assert returns == expected

    single, vec_env = gym.make("Fishworld-v0", size=11), make_vec_env(seed=seed, size=11)
    single.reset(seed=seed)
    vec_env.reset()
    totals = np.zeros(2)
    for move in moves:
        _, rewards, dones, _ = vec_env.step(np.array([move]))
        totals += single.step(move)[1], rewards[0]
        if dones[0]:
            break
    assert totals.tolist() == [expected["fish_0"]] * 2


@pytest.mark.parametrize("make", [fishworld.env, fishworld.parallel_env])
def test_waiting_fish_and_floats_pass_the_checks(make):
    check = checks.api_test if make is fishworld.env else checks.parallel_api_test
    check(make(size=9, max_steps=12, wait_for_all=True, dtype="float32"), num_cycles=50)


def test_with_wait_for_all_finders_idle_and_a_timeout_stays_a_truncation():
    env = fishworld.parallel_env(n_fish=3, max_steps=6, wait_for_all=True, dtype="float32")
    env.reset(seed=0, options={"food": (5, 8), "positions": [(5, 5), (5, 2), (15, 15)]})
    steps = []
    while env.agents:
        assert env.agents == env.possible_agents
        steps.append([list(part.values()) for part in env.step(dict.fromkeys(env.agents, 1))])
    observations, rewards, terminated, truncated, infos = map(np.array, zip(*steps, strict=True))
    assert observations.dtype == env.state().dtype == np.float32
    assert observations.any(axis=2).sum(axis=0).tolist() == [1, 4, 6]
    assert rewards.sum(axis=0).tolist() == [-1, -4, -6]
    assert [info["search_time"] for info in infos[-1]] == [1, 4, 6]
    assert not (terminated | truncated)[:-1].any()
    assert (terminated[-1].tolist(), truncated[-1].tolist()) == ([1, 1, 0], [0, 0, 1])
