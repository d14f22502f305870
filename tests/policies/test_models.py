"""Stable-Baselines3's models, against a plain Gymnasium loop."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TransformAction
from numpy.testing import assert_array_equal
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import fishworld
from fishworld.cli import main
from fishworld.errors import DoesNotFitError
from fishworld.wrappers import UnseenMap, make_vec_env

WORLD = {"size": 9, "n_fish": 12, "max_steps": 12}


def stacked_and_mirrored(env):
    env = FlattenObservation(FrameStackObservation(UnseenMap(env), 2))
    return TransformAction(env, lambda action: 3 - action, None)


def new_model(algorithm, wrapper=None, env=None):
    env = env or (wrapper or (lambda env: env))(gym.make("Fishworld-v0", **WORLD))
    recurrent = algorithm is RecurrentPPO
    network = {"net_arch": [16]} | ({"lstm_hidden_size": 8} if recurrent else {})
    options = {"buffer_size": 10} if algorithm is DQN else {}
    model = algorithm(
        "MlpLstmPolicy" if recurrent else "MlpPolicy", env, policy_kwargs=network, seed=0, **options
    )
    for weights in model.policy.parameters():  # So that actions depend on what it sees.
        torch.nn.init.normal_(weights)
    return model


@pytest.mark.parametrize(
    ("algorithm", "wrapper"),
    [(PPO, UnseenMap), (RecurrentPPO, None), (DQN, None), (A2C, stacked_and_mirrored)],
)
def test_a_model_moves_as_it_does_in_a_plain_loop(algorithm, wrapper, tmp_path):
    model = new_model(algorithm, wrapper)
    model.save(tmp_path / "model.zip")
    alone = (wrapper or (lambda env: env))(gym.make("Fishworld-v0", **WORLD | {"n_fish": 1}))
    for source in (model, tmp_path / "model.zip"):
        policy = fishworld.policy(source, wrapper=wrapper, deterministic=True)
        # The focal fish is hidden, so the model's fish is as if alone.
        env = fishworld.parallel_env(
            size=9, n_fish=2, n_focal=1, others=policy, neighbours="hidden"
        )
        for start in ((4, 4), (3, 5)):
            env.reset(seed=0, options={"food": (0, 0), "positions": [(4, 4), start]})
            seen, state = alone.reset(options={"food": (0, 0), "positions": [start]})[0], None
            for step in range(8):
                action, state = model.predict(seen, state, deterministic=True)
                seen, _, found, _, _ = alone.step(action)
                env.step({"fish_0": 2 * (step % 2)})
                assert_array_equal(env.state()[8:11], alone.unwrapped._env.state()[0, 4:7])
                if found:
                    break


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


def test_a_model_sees_its_normalised_observations(tmp_path):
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
    model._setup_learn(1)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        fishworld.policy(tmp_path / "model.zip")


def test_a_forgotten_wrapper_is_named_and_the_command_line_takes_one(tmp_path, capsys):
    model = new_model(PPO, UnseenMap)
    with pytest.raises(DoesNotFitError, match="wrapper=UnseenMap"):
        fishworld.evaluate(model, **WORLD)
    model.save(tmp_path / "model.zip")
    flags = "--wrapper UnseenMap --size 9 --n-fish 12 --max-steps 12 --episodes 20"
    assert main(["evaluate", str(tmp_path / "model.zip"), *flags.split()]) == 0
    result = fishworld.evaluate(fishworld.policy(model, UnseenMap), episodes=20, **WORLD)
    assert str(result) in capsys.readouterr().out
