"""The Gymnasium, PettingZoo and Stable-Baselines3 faces of the games."""

import copy
import json
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.testing import assert_allclose, assert_array_equal
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import fishworld
from fishworld.registry import settings_for
from tests.signalling.games import (
    DECIDE,
    FORMS,
    INFORM,
    REPUTATION,
    every_form,
    every_game,
)

both_roles = pytest.mark.parametrize("role", ["alice", "bob"])


def test_action_spaces():
    assert [gymnasium.make(INFORM, **form).action_space for form in FORMS.values()] == [
        Discrete(17),
        MultiDiscrete([17, 17]),
        MultiDiscrete([17, 9]),
        Box(-1, 1, (6,)),
        Box(-1, 1, (7,)),
    ]
    assert gymnasium.make(INFORM, role="bob").action_space == Box(-1, 1, (32,))
    assert gymnasium.make(DECIDE, role="bob").action_space == Box(-1, 1, (1,))


@pytest.mark.filterwarnings("error")
@every_game
@every_form
@both_roles
def test_single_agent_checkers(game, form, role):
    env = gymnasium.make(game, role=role, **form)
    check_env(env, skip_render_check=True)
    check_sb3_env(env)
    assert json.loads(env.spec.to_json())["kwargs"]["role"] == role


@pytest.mark.filterwarnings("ignore:.*different", "ignore:Action space for each agent probably")
@every_game
@every_form
def test_pettingzoo_checkers(game, form):
    api_test(pettingzoo.make("aec", game, **form), num_cycles=50)
    seed_test(lambda: fishworld.signalling_env(game, **form), num_cycles=50)
    parallel_api_test(pettingzoo.make("parallel", game, **form), num_cycles=50)
    parallel_seed_test(lambda: fishworld.signalling_parallel_env(game, **form), num_cycles=50)


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = list(ours.values()), [theirs[key] for key in ours]
    if isinstance(ours, tuple | list) or getattr(ours, "dtype", None) == np.object_:
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (INFORM, {"lying": True}),
        (INFORM, {"continuous": True, "channel": "scrambled", "max_episode_steps": 2}),
        (REPUTATION, {"conversations": 4}),
        (REPUTATION, {"conversations": 4, "role": "bob", "partner": "random"}),
    ],
)
def test_the_native_vector_equals_sync_vector_env(game, settings, mode):
    native = gymnasium.make_vec(game, 3, autoreset_mode=mode, **settings)
    sync = SyncVectorEnv([lambda: gymnasium.make(game, **settings)] * 3, autoreset_mode=mode)
    assert_same(native.reset(seed=5), sync.reset(seed=5))
    native.action_space.seed(0)
    for count in range(20):
        actions = native.action_space.sample()
        assert_same(step := native.step(actions), sync.step(actions))
        mask = (step[2] | step[3]) & (mode is AutoresetMode.DISABLED)
        mask[1] |= count == 0  # Puts one game out of step with the others.
        if mask.any():
            assert_same(
                *(envs.reset(options={"reset_mask": mask.copy()}) for envs in (native, sync))
            )


def erratic_bob(observations):
    """A Bob whose action is unlike that of any scripted one."""
    return observations[:, :1] - 0.5


def test_every_interface_gives_each_reward_once():
    settings = {"rounds": 2, "conversations": 3}
    topic, opposite = np.array([1, 5]), {"alice": "bob_0", "bob": "alice_0"}
    policies = {"alice_0": lambda seen: np.tile(topic, (len(seen), 1)), "bob_0": erratic_bob}

    aec, by_turns = fishworld.signalling_env(REPUTATION, **settings), dict.fromkeys(policies, 0.0)
    aec.reset(seed=3)
    movers = []
    for agent in aec.agent_iter():
        observation, reward, terminated, *_ = aec.last()
        by_turns[agent] += reward
        movers += [agent] * (not terminated)
        aec.step(None if terminated else policies[agent](observation[None])[0])
    assert movers == ["alice_0", "alice_0", "bob_0"] * 3

    parallel, ticks = fishworld.signalling_parallel_env(REPUTATION, **settings), []
    observations, _ = parallel.reset(seed=3)
    while parallel.agents:
        actions = {agent: policies[agent](seen[None])[0] for agent, seen in observations.items()}
        observations, rewards, *_ = parallel.step(actions)
        ticks.append(rewards)

    for role, other in opposite.items():
        agent = f"{role}_0"
        envs = fishworld.wrappers.make_vec_env(
            REPUTATION, 1, 3, role=role, partner=policies[other], **settings
        )
        seen, done, alone = envs.reset(), False, 0.0
        while not done:
            seen, (reward,), (done,), _ = envs.step(policies[agent](seen))
            alone += reward
        assert abs(alone) > 0.01
        assert_allclose([by_turns[agent], sum(tick[agent] for tick in ticks)], alone, rtol=1e-5)


def test_alices_return_is_what_bob_really_does():
    env = fishworld.signalling_env(INFORM)
    env.reset(seed=3)
    earned = 0.0
    for topic in (6, 9, 1):
        env.step(topic)
        earned += env.rewards["alice_0"]
    env.step(np.zeros(32))  # He keeps his prior, so she has achieved nothing.
    assert earned > 0.1
    assert env.rewards == pytest.approx({"alice_0": -earned, "bob_0": 0}, abs=1e-12)


def sampler(env):
    """A function that draws the next action for any of the four interfaces."""
    if isinstance(env, pettingzoo.AECEnv):
        return lambda: env.action_space(env.agent_selection).sample()
    if isinstance(env, pettingzoo.ParallelEnv):
        return lambda: {agent: env.action_space(agent).sample() for agent in env.agents}
    return env.action_space.sample


def play(env, action):
    result = env.step(action)
    return env.last() if result is None else result


MAKERS = {
    "single": lambda: gymnasium.make(REPUTATION, role="bob", partner="random"),
    "vector": lambda: gymnasium.make_vec(REPUTATION, 2, channel="scrambled"),
    "aec": lambda: fishworld.signalling_env(REPUTATION),
    "parallel": lambda: fishworld.signalling_parallel_env(REPUTATION),
}
every_interface = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@every_interface
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_plays_on_alike(make, clone):
    env = make()
    env.reset(seed=0)
    for _ in range(3):
        play(env, sampler(env)())
    twin = clone(env)
    for _ in range(2):
        for _ in range(10):
            action = sampler(env)()
            assert data_equivalence(play(env, action), play(twin, action), exact=True)
        env.reset()
        twin.reset()


@every_interface
def test_copies_of_a_new_environment_differ(make):
    env = make()
    first, second = (twin.reset() or twin.last() for twin in (copy.deepcopy(env), env))
    assert not data_equivalence(first, second)


@every_interface
def test_stepping_needs_a_reset_and_a_bad_action_changes_nothing(make):
    env, twin = make(), make()
    twin.reset(seed=0)
    action = sampler(twin)()
    with pytest.raises(ResetNeeded):
        env.step(action)
    env.reset(seed=0)
    bad = action | {"bob_0": [np.nan]} if isinstance(action, dict) else action - 20
    with pytest.raises(ValueError, match=r"action of .* must be"):
        env.step(bad)
    assert data_equivalence(play(env, action), play(twin, action), exact=True)


@pytest.mark.parametrize("action", [17, -1, 1.0, True, [1], None, "1"])
def test_a_bad_topic_is_refused(action):
    env = gymnasium.make(INFORM)
    env.reset()
    with pytest.raises(ValueError, match="must be whole numbers from 0 to 16"):
        env.step(action)


def test_a_finished_game_refuses_steps():
    for env in gymnasium.make(DECIDE), gymnasium.make_vec(DECIDE, 2, autoreset_mode="Disabled"):
        env.reset()
        env.step(env.action_space.sample())
        with pytest.raises(ResetNeeded):
            env.step(env.action_space.sample())


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"round": 3}, "unknown setting 'round'"),
        ({"rounds": 0}, "rounds must be"),
        ({"rounds": 200, "bandwidth": 2}, "rounds x bandwidth"),
        ({"loss": "kl"}, "loss must be one of"),
        ({"lying": "no"}, "lying must be one of"),
        ({"n_offsets": 4}, "n_offsets must be odd"),
        ({"max_bias": 1}, "needs loss='regret'"),
        ({"n_situations": 10**9}, "n_situations must be"),
        ({"priors": [1, -1]}, r"priors\[1\] is -1"),
        ({"beliefs": [1, np.nan]}, r"beliefs\[1\] is nan"),
        ({"beliefs": [[1, 1], [0, 0]]}, "beliefs .* all zero"),
        ({"weights": [1, -1]}, "weights must be non-negative"),
        ({"priors": [1, 1], "topics": [[1, 2, 3]]}, "topics has 3, priors has 2"),
        ({"priors": [1, 0], "beliefs": [1, 1]}, "beliefs must be zero wherever priors are"),
        ({"situations": [1, 1]}, "strictly increasing"),
        ({"topics": np.ones((2000, 2))}, "at most 1,024 rows"),
        ({"alice_utility": [[1], [2]]}, "needs bob_utility"),
        ({"partner": "oracle"}, "partner must be one of trusting"),
        ({"partner": "trustful"}, "unknown policy 'trustful'.*trusting, wary, deaf"),
        ({"partner": 3}, "a policy must be"),
        ({"render_mode": "png"}, "render_mode must be"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gymnasium.make(INFORM, **settings)


def test_too_many_games_are_refused_before_allocating():
    with pytest.raises(MemoryError, match="games would need"):
        gymnasium.make_vec(INFORM, 10**7, n_situations=4096)


def test_settings_survive_json(tmp_path):
    settings = settings_for(DECIDE, priors=np.eye(2), rounds=np.int64(2), partner=tmp_path)
    assert settings_for(INFORM, **json.loads(json.dumps(settings.as_keywords()))) == settings
