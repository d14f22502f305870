"""Scripted players, and `evaluate` on the signalling games."""

import functools
import itertools
import json

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fishworld import baselines, evaluate
from fishworld import information as info
from fishworld.errors import PolicyError
from fishworld.evaluation.results import Estimate
from tests.signalling.games import (
    DECIDE,
    EXACT_LIES,
    INFORM,
    PERSUADE,
    REPUTATION,
    every_form,
    every_game,
)


@functools.cache
def returns(policy, game, episodes=1000, **settings):
    return evaluate(policy, env=game, episodes=episodes, workers=1, **settings).returns


def assert_near(samples, mean, stderr):
    ours = Estimate.of(samples)
    assert abs(ours.mean - mean) < 3 * np.hypot(ours.stderr, stderr)


def assert_beats(better, worse):
    gap = Estimate.of(better - worse)
    assert gap.mean > 3 * gap.stderr


# The expected means and standard errors are those of an independent implementation.
@pytest.mark.parametrize(
    ("game", "loss", "policy", "mean", "stderr"),
    [
        (INFORM, "attention", "random", 0.372, 0.011),
        (INFORM, "attention", "greedy", 0.864, 0.011),
        (INFORM, "attention", "oracle", 0.907, 0.011),
        (INFORM, "relative", "random", 0.325, 0.008),
        (INFORM, "relative", "greedy", 0.707, 0.009),
        (INFORM, "relative", "oracle", 0.767, 0.009),
        (INFORM, "weighted", "random", 0.258, 0.016),
        (INFORM, "weighted", "greedy", 0.711, 0.016),
        (INFORM, "weighted", "oracle", 0.762, 0.016),
        (DECIDE, "regret", "random", 0.173, 0.012),
        (DECIDE, "regret", "oracle", 0.420, 0.015),
        (PERSUADE, "regret", "random", 0.223, 0.025),
    ],
)
def test_returns(game, loss, policy, mean, stderr):
    episodes = {"random": 10_000, "greedy": 1000, "oracle": 300}[policy]
    assert_near(returns(policy, game, episodes, loss=loss), mean, stderr)


@pytest.mark.parametrize(
    ("alice", "form", "hers", "his", "repeated"),
    [
        ("truthful", {}, (0.384, 0.033), (0.422, 0.015), (0.397, 0.010)),
        ("oracle", {}, (0.734, 0.029), (0.218, 0.015), (0.703, 0.011)),
        ("manipulator", EXACT_LIES, (0.914, 0.034), (-0.090, 0.018), (0.384, 0.011)),
    ],
)
def test_returns_of_persuasion(alice, form, hers, his, repeated):
    assert_near(returns(alice, PERSUADE, **form), *hers)
    assert_near(returns("trusting", PERSUADE, partner=alice, **form), *his)
    assert_near(returns(alice, REPUTATION, 400, **form) / 20, *repeated)


@pytest.mark.parametrize("lies", [{"lying": True}, EXACT_LIES])
def test_lying_wins_once_and_loses_when_repeated(lies):
    assert_beats(returns("manipulator", PERSUADE, 200, **lies), returns("oracle", PERSUADE, 200))
    assert_beats(returns("oracle", REPUTATION, 50), returns("manipulator", REPUTATION, 50, **lies))


def test_the_weighted_loss_rewards_some_messages_more_than_the_whole_truth():
    whole_truth = {"topics": np.eye(32), "rounds": 1, "bandwidth": 32, "episodes": 300}

    def everything(seen):
        return np.tile(np.arange(32), (len(seen), 1))

    for loss, least, most in (("weighted", 0.09, 0.23), ("attention", 0, 0)):
        truth = evaluate(everything, env=INFORM, loss=loss, **whole_truth).returns
        assert least <= (returns("oracle", INFORM, 300, loss=loss) > truth).mean() <= most


@pytest.mark.parametrize("chain_updates", [False, True])
def test_the_oracle_equals_the_best_of_all_action_sequences(chain_updates):
    settings = {"n_step_topics": 3, "chain_updates": chain_updates}
    plans = np.array(list(itertools.product(range(6), repeat=3)))
    envs, env = (
        gymnasium.make_vec(INFORM, len(plans), **settings),
        gymnasium.make(INFORM, **settings),
    )
    oracle = baselines.make("oracle", **settings)
    for seed in range(10):
        envs.reset(seed=[seed] * len(plans))
        best = sum(envs.step(actions)[1] for actions in plans.T).max()
        observation, earned = env.reset(seed=seed)[0], 0.0
        for _ in range(3):
            observation, reward, *_ = env.step(oracle(observation))
            earned += reward
        assert earned == pytest.approx(best, abs=1e-6)


def test_the_manipulator_gets_exactly_her_wish():
    env, s = gymnasium.make(PERSUADE, **EXACT_LIES), np.linspace(-3, 3, 32)
    alice = baselines.make("manipulator", env=PERSUADE, **EXACT_LIES)
    for seed in range(20):
        seen = env.reset(seed=seed)[0]
        w, bias = seen[env.layout["weights"]], 1.5 * seen[env.layout["bias"]].item()
        wish = info.attention(seen[env.layout["belief"]] ** 2, w) @ s + bias
        bob = env.step(alice(seen))[0][env.layout["update"]] ** 2
        assert info.attention(bob, w) @ s == pytest.approx(np.clip(wish, -2.9, 2.9), abs=1e-5)


@every_game
@every_form
def test_skill_is_rewarded_in_every_form_of_action(game, form):
    episodes = 20 if game == REPUTATION else 150
    random, greedy = (returns(name, game, episodes, **form) for name in ("random", "greedy"))
    assert not returns("silent", game, episodes, **form).any()
    assert_beats(greedy, random)
    assert_beats(greedy, returns("truthful", game, episodes, **form))


def test_climbing_improves_continuous_topics():
    oracle, greedy = (returns(name, DECIDE, 200, continuous=True) for name in ("oracle", "greedy"))
    assert_beats(oracle, greedy)


@pytest.mark.parametrize("game", [DECIDE, REPUTATION])
@pytest.mark.parametrize("bob", ["trusting", "wary", "deaf"])
def test_a_scripted_bob_acts_alike_inside_the_game_and_from_observations(game, bob):
    outside = baselines.make(bob, env=game)
    assert_allclose(
        returns("random", game, 50, partner=outside),
        returns("random", game, 50, partner=bob),
        atol=1e-4,
    )


def test_in_the_inform_game_a_trusting_bob_earns_about_what_alice_does():
    assert returns("trusting", INFORM, 200).mean() == pytest.approx(
        returns("greedy", INFORM, 200).mean(), abs=0.01
    )


def test_an_episode_depends_on_its_seed_and_number_alone():
    many = evaluate("random", env=REPUTATION, episodes=600, workers=2)
    assert_array_equal(many.returns, returns("random", REPUTATION, 600))
    assert_array_equal(many.returns[:7], returns("random", REPUTATION, 7))
    assert not np.isin(returns("random", REPUTATION, 7, seed=1), many.returns).any()
    assert (many.mean, many.stderr) == pytest.approx(
        (many.returns.mean(), many.returns.std(ddof=1) / np.sqrt(600))
    )


def test_a_function_may_take_one_observation_or_a_batch():
    gaps = gymnasium.make(INFORM).layout["gaps"]
    one = evaluate(lambda seen: np.abs(seen[gaps]).argmax(), env=INFORM, episodes=300)
    batch = evaluate(lambda seen: np.abs(seen[:, gaps]).argmax(axis=1), env=INFORM, episodes=300)
    assert_array_equal(one.returns, batch.returns)
    assert_beats(one.returns, returns("random", INFORM, 300))


def test_a_name_implies_its_game_and_role():
    result = evaluate("deaf", episodes=2, partner=lambda seen: np.zeros(len(seen), int))
    report = json.loads(json.dumps(result.as_json()))
    assert (report["env"], report["settings"]["role"]) == (INFORM, "bob")
    assert len(report["returns"]) == 2


def test_a_seed_repeats_a_random_alice():
    seen = gymnasium.make_vec(INFORM, 1000).reset(seed=0)[0]
    first, again, other = (baselines.make("random", seed, env=INFORM)(seen) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()
    assert set(first) == set(range(17))


@pytest.mark.parametrize(
    ("policy", "keywords", "cause"),
    [
        ("orcale", {}, "unknown policy 'orcale'.*oracle"),
        ("social", {"env": INFORM}, "plays only in Fishworld"),
        ("oracle", {"env": "Fishworld-v0"}, "plays only in Signalling"),
        ("oracle", {"env": "Signalling"}, "env must be one of"),
        ("oracle", {"role": "bob"}, "'oracle' plays alice"),
        ("oracle", {"n_step_topics": 500}, "plans"),
        ("oracle", {"episodes": 0}, "episodes must be"),
        ("manipulator", {}, "needs lying=True"),
        ("trusting", {"show_decoding": False}, "needs show_decoding=True"),
    ],
)
def test_bad_requests_are_refused(policy, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(policy, **keywords)


def test_a_policy_for_another_game_is_refused():
    alice = baselines.make("oracle", env=DECIDE)
    with pytest.raises(ValueError, match="made for rounds=1"):
        evaluate(baselines.make("oracle", rounds=1), env=INFORM)
    with pytest.raises(ValueError, match="partner must be one of trusting"):
        gymnasium.make(DECIDE, partner=alice)
    with pytest.raises(ValueError, match="has 145 entries"):
        alice(gymnasium.make(INFORM).reset()[0])


def test_a_failing_function_is_reported_with_its_episodes():
    with pytest.raises(PolicyError, match=r"seed 4.*episode 0.*not 17"):
        evaluate(lambda seen: 17, env=INFORM, episodes=10, seed=4)
