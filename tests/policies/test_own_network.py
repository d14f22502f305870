"""A run that was trained with a user's network opens wherever that class is given again."""

import pickle

import gymnasium as gym
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld.baselines import make
from fishworld.baselines.learned import user_networks
from fishworld.errors import UsageError
from tests.training.test_networks import GRU, TINY


def test_a_policy_takes_its_network_along(tmp_path, monkeypatch):
    monkeypatch.setattr(user_networks, "_GIVEN", [])
    [run] = fishworld.train(tmp_path, network=GRU, **TINY)
    expected = fishworld.evaluate(run, episodes=4, network=GRU).scores
    policy = pickle.dumps(fishworld.policy(run, network=GRU))

    user_networks._GIVEN.clear()
    with pytest.raises(UsageError, match="network"):
        fishworld.evaluate(run, episodes=4)
    assert_array_equal(fishworld.evaluate(pickle.loads(policy), episodes=4).scores, expected)

    user_networks._GIVEN.clear()
    env = gym.make("Fishworld-v0", size=9)
    assert make(run, env=env, network=GRU)(env.reset(seed=0)[0]) in env.action_space
