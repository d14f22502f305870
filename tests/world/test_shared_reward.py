import gymnasium as gym
import numpy as np
import pytest

import fishworld

EAST = 1
SCENE = {"food": (0, 6), "positions": [(0, 3), (0, 1), (0, 5), (10, 10)]}


@pytest.mark.parametrize(
    ("env_id", "action"), [("Fishworld-v0", EAST), ("FishworldTalk-v0", [EAST, 0])]
)
def test_finders_stay_and_are_rewarded_until_the_episode_ends(env_id, action):
    env = fishworld.parallel_env(env_id, n_fish=4, shared_reward=0.25, max_steps=4)
    env.reset(seed=0, options=SCENE)
    for step, own in enumerate([[-1, -1, 0, -1], [0, -1, 0, -1], [0, -1, 0, -1], [0, 0, 0, -1]]):
        assert len(env.agents) == 4
        views, rewards, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, action))
        assert list(rewards.values()) == pytest.approx(0.75 * np.array(own) + 0.25 * np.mean(own))
        assert views["fish_0"].any() == (step == 0)
        assert list(terminated.values()) == [step == 3] * 3 + [False]
        assert list(truncated.values()) == [False] * 3 + [step == 3]
    assert not env.agents


def test_a_lone_learner_is_rewarded_for_the_whole_school():
    env = gym.make("Fishworld-v0", shared_reward=1.0, others="sweep", n_fish=4)
    policy = fishworld.baselines.make("sweep")
    observation, total, done = env.reset(seed=0, options=SCENE)[0], 0.0, False
    while not done:
        observation, reward, done, _, info = env.step(policy(observation))
        total += reward
    assert info == {"search_time": 1}
    assert total == pytest.approx(-(1 + 3 + 0 + sweep_time((10, 10))) / 4)


def sweep_time(start):
    env, policy = gym.make("FishworldSolo-v0"), fishworld.baselines.make("sweep")
    observation, done = env.reset(options={"food": (0, 6), "positions": [start]})[0], False
    while not done:
        observation, _, done, _, info = env.step(policy(observation))
    return info["search_time"]


@pytest.mark.parametrize("copy", [False, True])
def test_sharing_keeps_the_sum_of_rewards_and_the_search_times(copy):
    world = {"size": 9, "n_fish": 5, "max_steps": 20, "autoreset": True, "copy": copy}
    selfish, sharing = (fishworld.Simulator(30, shared_reward=s, **world) for s in (0.0, 0.6))
    np.testing.assert_array_equal(selfish.reset(seed=0), sharing.reset(seed=0))
    for moves in np.random.default_rng(0).integers(4, size=(60, 30, 5)):
        own, shared = selfish.step(moves), sharing.step(moves)
        np.testing.assert_allclose(shared.rewards.sum(axis=1), own.rewards.sum(axis=1))
        np.testing.assert_array_equal(shared.observations, own.observations)
        np.testing.assert_array_equal(shared.infos, own.infos)
        assert set((shared.terminated | shared.truncated).sum(axis=1)) <= {0, 5}
