"""The fast PPO against Stable-Baselines3's own, on the same batch."""

import numpy as np
import pytest
import torch
from fishworld.training.fast_network import Trunk, muon_step
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer

from fishworld.registry import settings_for
from fishworld.training.assignment import job_for
from fishworld.training.settings import TrainingSettings

WORLD = {"size": 11, "n_focal": 10, "max_steps": 9}


def collected(env="Fishworld-v0", n_batches=3, **training):
    """A model that holds its last batch. Its rate is too low to change any weight."""
    usual = {"n_envs": 40, "hidden": 8, "minibatch": 640, "precision": "float32"}
    job = job_for(settings_for(env, **WORLD), TrainingSettings(**usual | training))
    learner = job.learners(0)["fish"]
    learner.model.policy.value_net.weight.data *= 30
    for _ in range(n_batches):
        learner.learn_batch(progress=1.0 - 1e-12)
    model = learner.model
    return model, model.frames[: model.n_chosen]


def test_each_fish_has_the_advantages_of_stock_ppo():
    model, frames = collected()
    assert 30 < frames["ended"][: model.n_stepped].sum() < 300
    for row in range(40):
        own = frames[: model.n_stepped][frames["row"][: model.n_stepped] == row]
        waiting = frames[model.n_stepped :][frames["row"][model.n_stepped :] == row]
        both = model.observation_space, model.action_space
        stock = RolloutBuffer(len(own), *both, "cpu", model.gae_lambda, model.gamma)
        stock.rewards[:, 0], stock.values[:, 0] = own["reward"], own["value"]
        stock.episode_starts[1:, 0] = own["ended"][:-1]
        stock.compute_returns_and_advantage(
            torch.tensor([waiting["value"].sum()]), own["ended"][-1]
        )
        np.testing.assert_allclose(own["advantage"], stock.advantages[:, 0], atol=1e-6)
        np.testing.assert_allclose(own["target"], stock.returns[:, 0], atol=1e-6)


@pytest.mark.parametrize("share", [0.4, 1.0])
def test_values_are_shared_as_rewards_are(share):
    settings = settings_for("FishworldForage-v0", shared_reward=share, **WORLD)
    learner = job_for(settings, TrainingSettings(n_envs=40, hidden=8)).learners(0)["fish"]
    learner.model.policy.value_net.weight.data *= 30
    learner.learn_batch(progress=1.0 - 1e-12)
    model = learner.model
    frames = model.frames[: model.n_stepped].reshape(-1, 10)
    own = model.policy.predict_values(model.inputs[: model.n_stepped]).detach().numpy()
    own = own.reshape(-1, 10)
    blend = (1 - share) * own + share * own.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(frames["value"], blend, atol=1e-5)
    np.testing.assert_allclose(frames["target"] - own, frames["advantage"], atol=1e-5)
    assert frames["ended"].any()
    assert (np.ptp(frames["advantage"], axis=1).max() < 1e-5) == (share == 1)


@pytest.mark.parametrize("env", ["Fishworld-v0", "FishworldTalk-v0"])
def test_the_probabilities_gradients_and_losses_are_those_of_stock_ppo(env):
    model, frames = collected(env)
    policy, n = model.policy, model.n_frames
    frames, inputs, actions = frames[:n], model.inputs[:n], model.actions[:n]
    values, log_probs, _ = policy.evaluate_actions(inputs, torch.tensor(actions).squeeze(1))
    np.testing.assert_allclose(frames["value"], values.detach()[:, 0], atol=1e-5)
    np.testing.assert_allclose(frames["log_prob"], log_probs.detach(), atol=1e-5)

    stock = model.rollout_buffer = RolloutBuffer(
        n, model.observation_space, model.action_space, "cpu"
    )
    stock.observations[:, 0], stock.actions[:, 0], stock.full = inputs, actions, True
    stock.log_probs[:, 0], stock.values[:, 0] = frames["log_prob"], frames["value"]
    stock.advantages[:, 0], stock.returns[:, 0] = frames["advantage"], frames["target"]
    policy.action_net.weight.data *= 40  # Far enough from the batch's policy for the clip to bite.
    model.ent_coef, model.max_grad_norm, outcomes = 0.3, 1e9, []
    for train in (type(model).train, PPO.train):
        train(model)
        logged = model.logger.name_to_value
        losses = [logged[f"train/{kind}_loss"] for kind in ("policy_gradient", "value", "entropy")]
        outcomes.append(([each.grad.clone() for each in policy.parameters()], losses))
    assert 0.05 < logged["train/clip_fraction"] < 0.95
    torch.testing.assert_close(outcomes[0][0], outcomes[1][0], atol=1e-6, rtol=1e-3)
    assert outcomes[0][1] == pytest.approx(outcomes[1][1], abs=1e-5)


def test_actions_are_drawn_with_the_policys_probabilities():
    model, _ = collected(n_batches=1, n_envs=640, minibatch=10_240)
    wanted = torch.tensor([0.5, 0.3, 0.15, 0.05])
    model.policy.action_net.weight.data[:], model.policy.action_net.bias.data[:] = 0, wanted.log()
    model.learn(1, reset_num_timesteps=False)
    counts = np.bincount(model.actions[2000 : model.n_stepped, 0])
    np.testing.assert_allclose(counts / counts.sum(), wanted, atol=0.02)


def test_a_timeout_is_paid_its_value_and_a_find_is_not():
    model, _ = collected(n_batches=1, turn_cost=0, luck_correction=0)
    model.policy.value_net.weight.data[:], model.policy.value_net.bias.data[:] = 0, 1
    for _ in range(2):
        model.learn(1, reset_num_timesteps=False)
    frames = model.frames[100 : model.n_stepped]
    assert frames["reward"][frames["ended"] == 0] == pytest.approx(-0.02)
    endings = np.unique(frames["reward"][frames["ended"] == 1].round(3))
    assert endings == pytest.approx([-0.02, 0, -0.02 + 0.97])  # A fish may begin beside the food.


@pytest.mark.parametrize("pay", [3, -3])
def test_informing_pays_for_what_the_fish_in_sight_learn(pay):
    (_, plain), (model, frames) = collected(), collected(informing=pay)
    learned = np.zeros(model.n_stepped)
    for index, frame in enumerate(frames[: model.n_stepped]):
        later = frames[index + 1 :][frames["row"][index + 1 :] == frame["row"]]
        if not frame["ended"]:
            learned[index] = np.clip(later["knowledge"][0] - frame["knowledge"], -4, 4)
    frames, plain = frames[: model.n_stepped], plain[: model.n_stepped]
    apart = abs(frames["place"][:, None] - frames["place"])
    sees = (np.minimum(apart, 11 - apart) <= 2).all(axis=2)
    sees &= (frames["scene"][:, None] == frames["scene"]) & ~np.eye(len(frames), dtype=bool)
    paid = frames["advantage"] - plain["advantage"]
    assert (paid != 0).mean() > 0.3
    np.testing.assert_allclose(paid, pay * 0.02 * sees @ learned, atol=1e-5)
    np.testing.assert_array_equal(frames["target"], plain["target"])
    # A blank map spreads a new fish's belief over the 96 cells that it does not sense.
    assert frames["knowledge"].min() == pytest.approx(-np.log2(96), abs=0.01)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="it came with torch 2.9")
def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    layer = Trunk(spaces.Box(0, 1, (12,)), 8).first
    twin = layer.weight.detach().zero_().clone()
    theirs = torch.optim.Muon([twin], lr=0.1, weight_decay=0, momentum=0.9)
    for gradient in torch.randn(4, 8, 12):
        layer.weight.grad, twin.grad = gradient.clone(), gradient
        muon_step(layer, 0.1)
        theirs.step()
    assert (layer.weight - twin).norm() < 0.03 * twin.norm()


def test_a_fish_that_has_found_the_food_is_paid_its_share_until_all_have():
    settings = settings_for("Fishworld-v0", shared_reward=1.0, **WORLD)
    model = job_for(settings, TrainingSettings(n_envs=40, turn_cost=0)).learners(0)["fish"].model
    frames = model.learn(1).frames[: model.n_stepped]
    for name in ("reward", "ended"):
        by_world = frames[name].reshape(-1, 10)[frames["ended"][::10] == 0]
        assert (by_world == by_world[:, :1]).all()
    assert -0.02 < frames["reward"][frames["ended"] == 0].mean() < -0.002
