from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env as make_dummy_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from fishworld.wrappers import BeliefMap, SB3VecEnv, make_vec_env


@pytest.mark.parametrize("env_id", ["Fishworld-v0", "FishworldSolo-v0", "FishworldCrowd-v0"])
@pytest.mark.filterwarnings("error")
def test_the_checker_passes(env_id):
    check_env(gym.make(env_id))


@pytest.mark.parametrize("make", [gym.make, partial(make_vec_env, n_envs=2)])
def test_ppo_updates_its_weights_and_logs_episodes(make):
    model = PPO("MlpPolicy", make("Fishworld-v0", size=7), n_steps=64, n_epochs=1, device="cpu")
    before = model.policy.parameters_to_vector()
    assert (model.learn(64).policy.parameters_to_vector() != before).any()
    assert model.ep_info_buffer


@pytest.mark.filterwarnings("error")
def test_evaluate_policy_finds_the_monitor():
    env = make_vec_env(n_envs=2, seed=0, size=25, max_steps=3)
    returns, lengths = evaluate_policy(PPO("MlpPolicy", env), env, return_episode_rewards=True)
    assert (min(returns), max(lengths)) == (-3, 3)


@pytest.mark.parametrize("wrapper", [None, BeliefMap])
def test_the_native_vec_env_equals_that_of_stable_baselines(wrapper):
    settings = {"size": 9, "max_steps": 7}
    single = partial(gym.make, "Fishworld-v0", **settings)
    dummy = make_dummy_vec_env(single, 4, 2, wrapper_class=wrapper)
    native = make_vec_env("Fishworld-v0", 4, 2, wrapper, **settings)
    timeouts = set()
    for stretch in np.random.default_rng(0).integers(0, 4, (2, 31, 4)):
        np.testing.assert_array_equal(native.reset(), dummy.reset())
        for actions in stretch:
            (*ours, our_infos), (*theirs, their_infos) = native.step(actions), dummy.step(actions)
            for info in (*our_infos, *their_infos):
                if "episode" in info:
                    assert info["episode"].pop("t") >= 0
                    timeouts.add(info["TimeLimit.truncated"])
            assert data_equivalence([ours, list(our_infos)], [theirs, their_infos], exact=True)
            assert native.reset_infos == dummy.reset_infos
    assert timeouts == {False, True}
    for name in ("observation_space", "action_space", "render_mode"):
        assert native.get_attr(name, [1, 2]) == dummy.get_attr(name, [1, 2])
    assert native.env_method("get_wrapper_attr", "settings")[3].size == 9
    assert not native.has_attr("action_masks")


def test_nested_infos_reach_only_their_own_worlds():
    wrapper = partial(gym.wrappers.vector.RecordEpisodeStatistics, stats_key="statistics")
    env = make_vec_env(n_envs=32, seed=0, wrapper=wrapper, size=9)
    env.reset()
    _, rewards, ended, infos = env.step(np.zeros(32, int))
    assert 0 < ended.sum() < 32
    for reward, has_ended, info in zip(rewards, ended, infos, strict=True):
        assert info["statistics"]["r"] == reward if has_ended else "statistics" not in info


@pytest.mark.parametrize("mode", ["human", "ansi", "rgb_array"])
def test_every_render_mode_works(mode, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = make_vec_env(n_envs=2, seed=0, size=9, render_mode=mode)
    single = gym.make("Fishworld-v0", size=9, render_mode=mode)
    env.reset()
    single.reset(seed=1)
    assert data_equivalence(env.env_method("render", indices=1), [single.render()])
    assert (env.render() is not None) == (mode == "rgb_array")
    env.close()
    single.close()


def test_another_autoreset_mode_is_refused():
    with pytest.raises(ValueError, match="SameStep"):
        SB3VecEnv(gym.make_vec("Fishworld-v0", 2))


def test_observations_that_the_next_step_would_overwrite_are_refused():
    with pytest.raises(ValueError, match="copy=True"):
        make_vec_env(n_envs=2, copy=False)


def test_two_threads_change_nothing():
    one, two = (make_vec_env(n_envs=4096, seed=0, size=9, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.reset(), two.reset())
    for actions in np.random.default_rng(0).integers(0, 4, (5, 4096)):
        assert data_equivalence(one.step(actions)[:3], two.step(actions)[:3], exact=True)
    two.close()
