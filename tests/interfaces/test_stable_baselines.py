from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from fishworld.grid.settings import WORLDS
from fishworld.wrappers import BeliefMap, SB3VecEnv, make_vec_env


@pytest.mark.parametrize("env_id", WORLDS)
@pytest.mark.filterwarnings("error")
def test_the_checker_passes(env_id):
    check_env(gym.make(env_id))


@pytest.mark.parametrize(
    "make", [lambda: gym.make("Fishworld-v0"), lambda: VecMonitor(make_vec_env(n_envs=2))]
)
def test_plain_ppo_collects_a_batch_and_updates(make):
    model = PPO("MlpPolicy", make(), n_steps=64, n_epochs=1, device="cpu")
    before = model.policy.parameters_to_vector()
    assert (model.learn(64).policy.parameters_to_vector() != before).any()


@pytest.mark.parametrize("wrapper", [None, BeliefMap])
def test_the_native_vec_env_equals_dummy_vec_env(wrapper):
    settings = {"size": 9, "max_steps": 7}
    single = partial(gym.make, "Fishworld-v0", **settings)
    dummy = DummyVecEnv([lambda: wrapper(single()) if wrapper else single()] * 4)
    dummy.seed(2)
    native = make_vec_env("Fishworld-v0", 4, 2, wrapper, **settings)
    np.testing.assert_array_equal(native.reset(), dummy.reset())
    timeouts = set()
    for actions in np.random.default_rng(0).integers(0, 4, (60, 4)):
        step = native.step(actions)
        assert data_equivalence(step, dummy.step(actions), exact=True)
        timeouts |= {info["TimeLimit.truncated"] for info in step[3] if len(info) == 3}
    assert timeouts == {False, True}


def test_another_autoreset_mode_is_refused():
    with pytest.raises(ValueError, match="SameStep"):
        SB3VecEnv(gym.make_vec("Fishworld-v0", 2))
