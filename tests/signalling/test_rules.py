"""Rewards and observations against the formulas, written out again with the library."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.special import expit

import fishworld
from fishworld import information as info
from fishworld.envs.signalling.transcript import Transcript
from fishworld.information import Status
from tests.signalling.games import (
    DECIDE,
    EXACT_LIES,
    INFORM,
    PERSUADE,
    REPUTATION,
    every_form,
    every_game,
)

S = np.linspace(-3, 3, 32)
TOPICS = np.vstack(
    [S / 3, (3 * (S / 3) ** 2 - 1) / 2, np.tanh((S - np.linspace(-2.6, 2.6, 14)[:, None]) / 0.2)]
)
SILENCE = 16
LOSSES = {
    "attention": info.attention_entropy,
    "relative": lambda p, q, w: info.relative_entropy(p, q),
    "weighted": lambda p, q, w: info.weighted_relative_entropy(p, q, w) / (p @ w),
    "regret": lambda p, q, w: ((info.attention(p, w) - info.attention(q, w)) @ S) ** 2 / 2,
}
COIN = {"priors": [1, 1], "beliefs": [1, 3], "weights": [1, 1], "topics": [[0, 1]]}


def dealt(env, row=0):
    scene = Transcript(env.unwrapped._env.conversations, row)
    return scene.prior, scene.alice, scene.weights


def constraints(alice, w, topics, framing, offsets=0.0):
    """Functions that the messages claim to average to zero."""
    w = w if framing == "attention" else np.ones_like(w)
    return w * (topics - (topics @ info.attention(alice, w) + offsets)[:, None])


def decoded(prior, claims):
    return info.max_entropy_update(prior, claims, np.zeros(len(claims))).posterior


@pytest.mark.parametrize("chain_updates", [False, True])
@pytest.mark.parametrize("framing", ["plain", "attention"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_reward_is_the_fall_in_the_loss(loss, framing, chain_updates):
    env = gymnasium.make(INFORM, loss=loss, framing=framing, chain_updates=chain_updates)
    for seed, said in enumerate(np.random.default_rng(0).integers(16, size=(10, 3))):
        env.reset(seed=seed)
        prior, alice, w = dealt(env)
        bob, claims = prior, constraints(alice, w, TOPICS[said], framing)
        for turn, topic in enumerate(said):
            before = LOSSES[loss](alice, bob, w)
            bob = (
                decoded(bob, claims[[turn]])
                if chain_updates
                else decoded(prior, claims[: turn + 1])
            )
            _, reward, terminated, truncated, _ = env.step(topic)
            assert reward == pytest.approx(before - LOSSES[loss](alice, bob, w), abs=1e-8)
            assert (terminated, truncated) == (turn == 2, False)


def test_a_continuous_message_is_a_mixture_of_polynomials_and_an_offset():
    env = gymnasium.make(INFORM, **EXACT_LIES)
    env.reset(seed=0)
    prior, alice, w = dealt(env)
    mixture = [0.5, -0.25, 0, 0.125, 0, 1]
    topic = np.polynomial.legendre.legval(S / 3, [0, *mixture])
    bob = decoded(prior, constraints(alice, w, topic[None] / np.abs(topic).max(), "plain", 0.1))
    expected = info.attention_entropy(alice, prior, w) - info.attention_entropy(alice, bob, w)
    assert env.step([*mixture, 0.05])[1] == pytest.approx(expected, abs=1e-10)


def test_a_wary_bob_mixes_by_a_trust_that_follows_the_evidence():
    log_odds, rng = 2.0, np.random.default_rng(0)
    env = gymnasium.make(REPUTATION)
    observation, _ = env.reset(seed=1)
    for _ in range(20):
        assert observation[env.layout["trust"]] == pytest.approx(expit(log_odds))
        scene, (prior, alice, w) = Transcript(env._env.conversations, 0), dealt(env)
        bias = 1.5 * observation[env.layout["bias"]].item()
        offset = rng.integers(-1, 2) / 2
        claim = constraints(alice, w, TOPICS[:1], "attention", offset)
        update = decoded(prior, claim) if claim.min() < 0 < claim.max() else prior
        bob = expit(log_odds) * update + expit(-log_odds) * prior
        before, after = (
            (info.attention(p, w) - info.attention(alice, w)) @ S for p in (prior, bob)
        )
        observation, reward, *_ = env.step([0, 4 + int(2 * offset)])
        assert reward == pytest.approx(((before - bias) ** 2 - (after - bias) ** 2) / 2, abs=1e-6)
        log_odds += np.log(update / prior)[np.isclose(S, scene.situation)].clip(-4, 4).item()


def test_an_infeasible_message_spends_the_round_and_is_forgotten():
    env = gymnasium.make(INFORM, lying=True)
    before, _ = env.reset(seed=0)
    after, reward, _, _, report = env.step([0, 8])
    assert (reward, report["status"]) == (0, Status.INFEASIBLE)
    assert np.flatnonzero(after != before).tolist() == [env.layout["rounds_gone"].start]
    _, reward, _, _, report = env.step([0, 4])
    assert (reward != 0, report["status"]) == (True, Status.OK)
    _, reward, terminated, _, report = env.step([0, 5])
    assert (reward, terminated, report["status"]) == (0, True, Status.CONTRADICTORY)


def test_ruling_out_the_truth_costs_a_bounded_amount():
    env = gymnasium.make(INFORM, lying=True, **COIN)
    env.reset(seed=0)
    _, reward, _, _, report = env.step([0, 1])  # From a true mean of 0.5 to -1.
    assert (reward, report["status"]) == (pytest.approx(-20), Status.BOUNDARY)


def test_alices_observation():
    env = gymnasium.make(INFORM)
    env.reset(seed=0)
    observation = env.step(7)[0]
    prior, alice, w = dealt(env)
    bob = decoded(prior, constraints(alice, w, TOPICS[[7]], "plain"))

    def gaps(p, q):
        z = TOPICS @ (p - q) / np.sqrt(TOPICS**2 @ q - (TOPICS @ q) ** 2)
        return z / np.sqrt(1 + z**2)

    expected = {
        "belief": np.sqrt(alice),
        "update": np.sqrt(bob),
        "weights": w / w.max(),
        "prior": np.sqrt(prior),
        "used": np.arange(16) == 7,
        "gaps": gaps(alice, bob),
        "attention_gaps": gaps(info.attention(alice, w), info.attention(bob, w)),
        "rounds_gone": [1 / 3],
    }
    assert list(env.layout) == list(expected)
    assert_allclose(observation, np.concatenate(list(expected.values())), atol=1e-6)


def test_bob_learns_of_alice_only_through_her_messages():
    def observed(belief, bias, topic):
        env = gymnasium.make(
            PERSUADE,
            role="bob",
            partner=lambda observations: [topic],
            beliefs=belief,
            weights=[1, 1, 1],
            min_bias=bias,
            max_bias=bias,
        )
        return env.reset(seed=0)[0]

    assert_array_equal(observed([1, 0, 0], 0.5, SILENCE), observed([0, 0, 1], 2, SILENCE))
    assert_array_equal(observed([1, 2, 1], 0.5, 0), observed([3, 2, 3], 2, 0))
    assert (observed([1, 2, 1], 0.5, 1) != observed([3, 2, 3], 0.5, 1)).any()


def test_bobs_actions():
    env = gymnasium.make(INFORM, role="bob", partner="silent", **COIN)
    env.reset(seed=0)
    perfect = 0.25 * np.log(0.5) + 0.75 * np.log(1.5)
    assert env.step([0, np.log(3) / 4])[1] == pytest.approx(perfect)

    env = gymnasium.make(DECIDE, role="bob", partner="silent", situations=[10, 18], **COIN)
    env.reset(seed=0)
    assert env.step([0.25])[1] == pytest.approx((14 - 16) ** 2 / 2 - (15 - 16) ** 2 / 2)


def test_users_utility_tables():
    tables = {"bob_utility": [[3, 0], [0, 2]], "alice_utility": [[0, 7], [1, 5]]}
    env = fishworld.signalling_parallel_env(DECIDE, **COIN, **tables)
    env.reset(seed=0)
    assert env.step({"alice_0": 0, "bob_0": 0})[1] == {"alice_0": 4.75, "bob_0": 0}
    assert env.step({"alice_0": 0, "bob_0": 1})[1] == {"alice_0": 0, "bob_0": 0.75}


def test_users_cases_keep_their_rows_together():
    rows = np.array([[1, 9], [5, 5], [8, 2]]) / 10
    envs = gymnasium.make_vec(INFORM, 300, priors=rows, beliefs=rows[::-1])
    observations, _ = envs.reset(seed=0)
    priors, beliefs = (
        observations[:, envs.layout[name].start] ** 2 for name in ("prior", "belief")
    )
    pairs = set(zip(np.rint(10 * priors), np.rint(10 * beliefs), strict=True))
    assert pairs == {(1, 8), (5, 5), (8, 1)}


def test_the_situation_is_drawn_from_alices_belief():
    envs = gymnasium.make_vec(INFORM, 10_000, beliefs=[1, 0, 3])
    envs.reset(seed=0)
    shares = np.bincount(envs._env.conversations.games.states["situation"]) / 10_000
    assert shares[1] == 0
    assert shares[0] == pytest.approx(0.25, abs=4 * np.sqrt(0.25 * 0.75 / 10_000))


@every_form
def test_no_choice_of_alices_passes_a_muted_or_scrambled_channel(form):
    def returns(name, channel):
        return fishworld.evaluate(name, env=INFORM, episodes=200, channel=channel, **form).returns

    assert not returns("random", "muted").any()
    assert_array_equal(returns("random", "scrambled"), returns("silent", "scrambled"))
    assert returns("random", "scrambled").mean() < 0


@every_game
@every_form
def test_100_000_random_actions_give_no_solver_failure(game, form):
    envs = gymnasium.make_vec(game, 2000, autoreset_mode="Disabled", **form)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    counts = np.zeros(len(Status), int)
    for _ in range(50):
        observations, rewards, terminated, _, report = envs.step(envs.action_space.sample())
        counts += np.bincount(report["status"], minlength=len(Status))
        assert np.isfinite(rewards).all()
        assert np.abs(observations).max() <= 1
        if terminated.all():
            envs.reset()
    assert counts[Status.NOT_CONVERGED] == 0
    assert counts[Status.OK] > 30_000 if form["lying"] else counts[Status.OK] == 100_000


@pytest.mark.parametrize("framing", ["plain", "attention"])
def test_only_infeasible_lies_are_rejected(framing):
    envs = gymnasium.make_vec(INFORM, 100, lying=True, bandwidth=2, max_offset=0.5, framing=framing)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = envs.action_space.sample() % [16, 9, 16, 9]
    accepted = envs.step(actions)[4]["status"] <= Status.BOUNDARY
    assert 20 < accepted.sum() < 80
    for row, action in enumerate(actions):
        _, alice, w = dealt(envs, row)
        claims = constraints(alice, w, TOPICS[action[::2]], framing, (action[1::2] - 4) / 8)
        assert linprog(S, A_eq=[*claims, np.ones(32)], b_eq=[0, 0, 1]).success == accepted[row]


@pytest.mark.parametrize("role", ["alice", "bob"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "settings",
    [
        {"belief_floor": 0, "clue_noise": 0.01, "prior_floor": 1e-6, "max_weight_slope": 3},
        {"priors": [0, 1e-300, 1, 1], "weights": [1, 1, 0, 0], "framing": "attention"},
        {"priors": [0, 1, 0], "topics": [[1, 1, 1], [0, 1, 2]], "conversations": 3},
    ],
)
def test_extreme_actions_in_extreme_games_stay_finite(settings, loss, role):
    partner = "random" if role == "bob" else None
    envs = gymnasium.make_vec(
        INFORM, 300, role=role, partner=partner, loss=loss, **EXACT_LIES, **settings
    )
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(8):
        actions = rng.choice([-1, -0.5, -1e-40, 0, 0, 1e-300, 1], envs.action_space.shape)
        observations, rewards, *_ = envs.step(actions)
        assert np.isfinite(rewards.astype(np.float32)).all()
        assert np.abs(observations).max() <= 1
