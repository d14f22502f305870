"""Stable-Baselines3's models, against a plain Gymnasium loop."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    TransformAction,
)
from numpy.testing import assert_array_equal
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from scipy.stats import ks_2samp
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize

import fishworld
from fishworld.cli import main
from fishworld.errors import DoesNotFitError
from fishworld.wrappers import UnseenMap, make_vec_env
from tests.policies.plain import assert_as_in_a_plain_loop

WORLD = {"size": 9, "n_fish": 12, "max_steps": 12}
BOB = {"env": "SignallingDecide-v0", "role": "bob"}


def stacked_and_mirrored(env):
    env = FlattenObservation(FrameStackObservation(UnseenMap(env), 2))
    return TransformAction(env, lambda action: 3 - action, None)


class NeverBack(gym.Wrapper):
    back = None

    def step(self, action):
        self.back = (action + 2) % 4
        return self.env.step(action)

    def action_masks(self):
        return np.arange(4) != self.back


def new_model(algorithm, wrapper=None, env=None, **options):
    """It has learned for a moment, from weights that make its actions depend on what it sees."""
    env = env or (wrapper or (lambda env: env))(gym.make("Fishworld-v0", **WORLD))
    recurrent = algorithm is RecurrentPPO
    network = {"net_arch": [16]} | ({"lstm_hidden_size": 8} if recurrent else {})
    if algorithm in (DQN, SAC):
        options |= {"buffer_size": 20, "learning_starts": 8, "batch_size": 8}
    elif algorithm is not A2C:
        options |= {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
    model = algorithm(
        "MlpLstmPolicy" if recurrent else "MlpPolicy", env, policy_kwargs=network, seed=0, **options
    )
    for name, weights in model.policy.named_parameters():
        if name.endswith("weight") or "weight_" in name:
            torch.nn.init.normal_(weights)
    return model.learn(16)


def predictor(model):
    def new_policy(env):
        state = None

        def act(seen):
            nonlocal state
            masks = {"action_masks": env.action_masks()} if isinstance(model, MaskablePPO) else {}
            action, state = model.predict(seen, state, deterministic=True, **masks)
            return action

        return act

    return new_policy


@pytest.mark.parametrize(
    ("algorithm", "wrapper"),
    [
        (PPO, UnseenMap),
        (DQN, None),
        (RecurrentPPO, None),
        (MaskablePPO, NeverBack),
        (A2C, stacked_and_mirrored),
    ],
)
def test_a_saved_model_scores_as_it_does_in_a_plain_loop(algorithm, wrapper, tmp_path):
    new_model(algorithm, wrapper).save(path := tmp_path / "model.zip")
    policy = fishworld.policy(path, wrapper=wrapper, deterministic=True)
    loop = predictor(algorithm.load(path))
    assert_as_in_a_plain_loop(policy, loop, wrapper, episodes=20, **WORLD)


def test_a_model_that_learned_from_pictures_with_the_channels_last_scores_as_in_a_plain_loop():
    def as_picture(env):
        def picture(seen):
            return seen[: 6 * 49].reshape(6, 7, 7).transpose(1, 2, 0) * np.uint8(200)

        space = gym.spaces.Box(0, 255, (7, 7, 6), np.uint8)
        return gym.wrappers.TransformObservation(env, picture, space)

    world = WORLD | {"sensor_range": 3, "size": 15}
    model = new_model(PPO, env=as_picture(gym.make("Fishworld-v0", **world)))
    policy = fishworld.policy(model, wrapper=as_picture, deterministic=True)
    assert_as_in_a_plain_loop(policy, predictor(model), as_picture, episodes=8, **world)


def test_sampled_actions_keep_to_their_masks_and_a_model_without_them_is_refused():
    def east_or_south(env):
        return ActionMasker(env, lambda env: np.array([False, True, True, False]))

    model = new_model(MaskablePPO, east_or_south)
    paths = fishworld.trajectories(fishworld.policy(model, east_or_south), episodes=9, **WORLD)
    assert set(np.concatenate([path.moves[:, 0] for path in paths])) == {1, 2, 4}
    with pytest.raises(DoesNotFitError, match="action_masks"):
        fishworld.evaluate(model, **WORLD)


def test_exploration_is_read_when_the_model_plays():
    model = new_model(DQN)
    early, model.exploration_rate = fishworld.policy(model), 0.0
    greedy = fishworld.evaluate(early, deterministic=True, episodes=30, **WORLD).scores
    assert_array_equal(fishworld.evaluate(early, episodes=30, **WORLD).scores, greedy)
    model.exploration_rate = 1.0
    for policy in (early, pickle.loads(pickle.dumps(early))):
        assert (fishworld.evaluate(policy, episodes=30, **WORLD).scores != greedy).any()


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_gsde_draws_its_noise_for_each_episode_from_the_seed(algorithm, tmp_path):
    model = new_model(algorithm, env=gym.make(BOB["env"], role="bob"), use_sde=True)
    model.save(path := tmp_path / "model.zip")
    law = getattr(model.policy, "actor", model.policy).action_dist
    before = law.exploration_mat
    assert_array_equal(*(fishworld.evaluate(it, episodes=9, **BOB).scores for it in (model, path)))
    assert law.exploration_mat is before

    seen = gym.make(BOB["env"], role="bob").reset(seed=0)[0]
    settings, rows = fishworld.registry.settings_for(BOB["env"], role="bob"), np.ones(400, bool)
    actor = fishworld.policy(model).start(settings, 400, 0)
    first, later = (
        actor(fishworld.Batch(np.tile(seen, (400, 1)), it, rows)) for it in (rows, ~rows)
    )
    assert_array_equal(first, later)
    looped = []
    for _ in range(400):
        getattr(model.policy, "actor", model.policy).reset_noise()
        looped.append(model.predict(seen)[0])
    assert ks_2samp(first, looped).pvalue.min() > 1e-4


def test_sampled_actions_depend_on_the_seed_alone():
    model = new_model(PPO)
    torch.nn.init.zeros_(model.policy.action_net.weight)
    before = torch.get_rng_state()
    first, again = (fishworld.evaluate(model, episodes=50, **WORLD) for _ in range(2))
    assert_array_equal(first.search_times, again.search_times)
    assert first.actions == "sampled"
    assert torch.equal(torch.get_rng_state(), before)


def test_as_others_a_model_follows_later_training():
    model = new_model(PPO)
    env = fishworld.parallel_env(n_fish=2, n_focal=1, others=model)
    env.reset(seed=0, options={"food": (0, 0), "positions": [(12, 12)] * 2})
    for move in (3, 1):
        model.policy.action_net.bias.data = 1e4 * torch.eye(4)[move]
        env.step({"fish_0": 0})
        assert env.state()[10] == move


def test_a_model_sees_its_normalised_observations():
    env = VecNormalize(make_vec_env(**WORLD), training=False)
    env.obs_rms.mean[:], env.obs_rms.var[:] = np.linspace(-1, 1, 155), 0.1
    model, how = new_model(PPO, env=env), {"episodes": 30, **WORLD}
    mean, spread = env.obs_rms.mean, np.sqrt(env.obs_rms.var + env.epsilon)
    by_hand = fishworld.policy(
        lambda rows: model.predict(((rows - mean) / spread).clip(-10, 10), deterministic=True)[0],
        batched=True,
    )
    assert_array_equal(
        fishworld.evaluate(model, deterministic=True, **how).search_times,
        fishworld.evaluate(by_hand, **how).search_times,
    )


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_model_without_its_normalisers_statistics_is_refused(algorithm, dtype, tmp_path):
    def env(**options):
        return VecNormalize(make_vec_env(dtype=dtype, seed=0, **WORLD), **options)

    new_model(algorithm, env=(trained := env())).save(path := tmp_path / "model.zip")
    for source in (path, algorithm.load(path), algorithm.load(path, env())):
        with pytest.raises(ValueError, match="VecNormalize"):
            fishworld.policy(source)
    fishworld.policy(algorithm.load(path, trained))
    new_model(algorithm, env=env(norm_obs=False)).save(path)
    fishworld.evaluate(path, episodes=2, **WORLD)


def test_a_forgotten_wrapper_of_the_same_shape_is_noticed():
    with pytest.raises(DoesNotFitError, match=r"observes Box\(-inf"):
        fishworld.evaluate(new_model(PPO, NormalizeObservation), **WORLD)


def test_a_forgotten_wrapper_is_named_and_the_command_line_takes_one(tmp_path, capsys):
    model = new_model(PPO, UnseenMap)
    with pytest.raises(DoesNotFitError, match="wrapper=UnseenMap"):
        fishworld.evaluate(model, **WORLD)
    model.save(tmp_path / "model.zip")
    flags = "--wrapper UnseenMap --size 9 --n-fish 12 --max-steps 12 --episodes 20"
    assert main(["evaluate", str(tmp_path / "model.zip"), *flags.split()]) == 0
    result = fishworld.evaluate(fishworld.policy(model, UnseenMap), episodes=20, **WORLD)
    assert str(result) in capsys.readouterr().out
