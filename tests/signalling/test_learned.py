"""Trained Alices and Bobs, with weights whose behaviour is known."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fishworld
from fishworld import baselines, evaluate
from fishworld.baselines.learned import run_folder
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.errors import DoesNotFitError
from fishworld.registry import settings_for
from tests.signalling.games import DECIDE, INFORM, PERSUADE, REPUTATION


def n_inputs(game, **settings):
    return gymnasium.make(game, **settings).observation_space.shape[0]


def constant(n_inputs, outputs, **extra):
    tensors = {"head.weight": np.zeros((n_inputs, len(outputs))), "head.bias": outputs} | extra
    return {name: np.array(tensor, np.float32) for name, tensor in tensors.items()}


def recurrent(n_inputs, n_outputs, **extra):
    rng = np.random.default_rng(0)
    return constant(4, [0] * n_outputs, **extra) | {
        "lstm.weight": rng.normal(0, 0.1, (n_inputs + 4, 16)).astype(np.float32),
        "lstm.bias": np.ones(16, np.float32),
        "head.weight": rng.normal(0, 0.3, (4, n_outputs)).astype(np.float32),
    }


def save(path, game, settings=None, **players):
    path.mkdir(exist_ok=True)
    run = RunFolder(path, game, settings_for(game, **settings or {}).as_keywords(), {}, {}, "")
    run.describe()
    for role, weights in players.items():
        run.write_tensors(role, weights)
    return path


def first_observations(game, count, **settings):
    return gymnasium.make_vec(game, count, **settings).reset(seed=0)[0]


def test_each_discrete_entry_is_sampled_from_its_own_logits(tmp_path):
    logits = np.full(17 + 9, -50.0)
    logits[[2, 5, 17 + 4, 17 + 8]] = np.log([0.25, 0.75, 0.9, 0.1])
    weights, seen = constant(n_inputs(REPUTATION), logits), first_observations(REPUTATION, 10_000)
    actions = baselines.make(save(tmp_path, REPUTATION, alice=weights), seed=0)(seen)
    assert_allclose((actions == [2, 8]).mean(axis=0), [0.25, 0.1], atol=0.015)
    assert (actions == [2, 8]).all(axis=1).mean() == pytest.approx(0.025, abs=0.006)
    likeliest = baselines.make(tmp_path, deterministic=True)
    assert_array_equal(likeliest(seen[0]), [5, 4])


def test_a_continuous_action_is_gaussian_and_clipped(tmp_path):
    settings = {"continuous": True, "n_basis": 2}
    weights = constant(n_inputs(DECIDE, **settings), [0.3, 1], log_std=np.log([0.1, 1]))
    alice = baselines.make(save(tmp_path, DECIDE, settings, alice=weights), seed=0)
    free, clipped = alice(first_observations(DECIDE, 10_000, **settings)).T
    assert (free.mean(), free.std()) == pytest.approx((0.3, 0.1), abs=0.004)
    assert (clipped == 1).mean() == pytest.approx(0.5, abs=0.02)


def test_a_shipped_name_plays_its_own_game(tmp_path, monkeypatch):
    weights = constant(n_inputs(PERSUADE), np.eye(17)[0])
    save(tmp_path / "learned-p1", PERSUADE, alice=weights)
    monkeypatch.setattr(run_folder, "SHIPPED", tmp_path)
    result = evaluate("learned-p1", episodes=50, deterministic=True)
    assert (result.env, result.actions) == (PERSUADE, "deterministic")
    assert_array_equal(result.returns, evaluate("truthful", env=PERSUADE, episodes=50).returns)


@pytest.fixture
def pair(tmp_path):
    alice = recurrent(n_inputs(REPUTATION), 17 + 9)
    bob = recurrent(n_inputs(REPUTATION, role="bob"), 1, log_std=[-3])
    return save(tmp_path, REPUTATION, alice=alice, bob=bob)


@pytest.mark.parametrize("role", ["alice", "bob"])
def test_two_who_learned_together_are_evaluated_together(pair, role):
    result = evaluate(pair, role=role, episodes=300, workers=2)
    assert result.settings["partner"] == str(pair)
    assert_array_equal(result.returns[:5], evaluate(pair, role=role, episodes=5).returns)


def test_deterministic_applies_to_both_who_learned_together(pair):
    bob = fishworld.policy(pair, deterministic=True)
    both, named = (evaluate(bob, episodes=20, **given) for given in ({}, {"partner": bob}))
    assert_array_equal(both.returns, named.returns)
    assert (both.returns != evaluate(bob, episodes=20, partner=pair).returns).any()


def test_memory_lasts_one_episode_and_ignores_ticks_out_of_turn(pair):
    bob = baselines.make(pair, role="bob", deterministic=True)
    env, alone = (
        fishworld.signalling_parallel_env(REPUTATION),
        gymnasium.make(REPUTATION, partner=bob),
    )
    alone.reset(seed=0)
    expected = sum(alone.step([0, 4])[1] for _ in range(20))
    for _ in range(2):
        observations, earned = env.reset(seed=0)[0], 0.0
        while env.agents:
            seen = observations["bob_0"]
            observations, rewards, *_ = env.step({"alice_0": [0, 4], "bob_0": bob(seen)})
            earned += rewards["alice_0"]
        assert earned == pytest.approx(expected)
    assert bob(seen) != bob(seen)
    with pytest.raises(ValueError, match="mid-episode"):
        bob([seen, seen])


def test_a_recurrent_partner_remembers_each_game_apart(pair):
    settings = {"role": "bob", "partner": pair, "rounds": 1}
    envs, env = (
        gymnasium.make_vec(REPUTATION, 2, **settings),
        gymnasium.make(REPUTATION, **settings),
    )
    envs.reset(seed=0)
    env.reset(seed=0)
    for _ in range(19):
        assert_array_equal(envs.step(np.zeros((2, 1)))[0][0], env.step([0])[0])
        envs.reset(options={"reset_mask": np.array([False, True])})


def test_a_policy_that_does_not_fit_is_refused_with_the_cause(tmp_path):
    run = save(tmp_path, DECIDE, alice=constant(n_inputs(DECIDE), np.zeros(17)))
    with pytest.raises(DoesNotFitError, match=r"observations differ.*rounds 1 -> 3"):
        evaluate(run, env=INFORM)
    with pytest.raises(DoesNotFitError, match=r"actions differ.*lying False -> True"):
        baselines.make(run, lying=True)
    with pytest.raises(DoesNotFitError, match="a trained alice, but no bob"):
        gymnasium.make(DECIDE, partner=run)
    with pytest.raises(DoesNotFitError, match="no fish"):
        evaluate(run, env="Fishworld-v0")


def test_damaged_weights_are_refused(tmp_path):
    size = n_inputs(DECIDE, role="bob")
    for weights, cause in (constant(size, [0]), "log_std"), (constant(size + 1, [0]), "shape"):
        with pytest.raises(RunFolderError, match=f"damaged.*{cause}"):
            evaluate(save(tmp_path, DECIDE, {"role": "bob"}, bob=weights))
