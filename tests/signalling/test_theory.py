"""Results of the paper, and three that follow from it, on seeded random problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from fishworld import information as info

S = np.linspace(-2, 2, 9)


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def beliefs(rng, *shape):
    return rng.dirichlet(np.ones(len(S)), shape)


def weights(rng, *shape):
    return np.exp(rng.normal(size=(*shape, len(S))))


def log_cosh_utility(targets, w):
    """Concave, but not quadratic."""
    return info.SmoothUtility(
        values=lambda action: -w * np.log(np.cosh(action - targets)),
        gradients=lambda action: (-w * np.tanh(action - targets))[:, None],
        hessians=lambda action: (-w / np.cosh(action - targets) ** 2)[:, None, None],
        start=0,
    )


def test_relative_and_attention_entropy_are_proper(rng):
    p, w = beliefs(rng, 1000), weights(rng, 1000)
    q = p * np.exp(10 ** rng.uniform(-3, 1, (1000, 1)) * rng.normal(size=p.shape))
    assert (info.relative_entropy(p, q) > 0).all()
    assert (info.attention_entropy(p, q, w) > 0).all()
    assert not info.relative_entropy(p, p).any()
    assert not info.attention_entropy(p, p, w).any()


def test_weighted_entropy_prefers_the_attention_to_the_belief(rng):
    p, q, w = beliefs(rng, 1000), beliefs(rng, 1000), weights(rng, 1000)
    best = info.weighted_relative_entropy(p, info.attention(p, w), w)
    assert (best < info.weighted_relative_entropy(p, p, w)).all()
    assert (best < info.weighted_relative_entropy(p, q, w)).all()


def test_equations_5_and_6(rng):
    p, q, w = beliefs(rng, 100), beliefs(rng, 100), weights(rng, 100)
    assert_allclose(info.inverse_attention(info.attention(p, w), w), p, rtol=1e-12)
    z_p, z_q = np.vecdot(p, w), np.vecdot(q, w)
    corrected = info.weighted_relative_entropy(p, q, w) / z_p - np.log(z_p / z_q)
    assert_allclose(info.attention_entropy(p, q, w), corrected, atol=1e-12)


def test_honesty_gains_what_bob_learns_but_can_worsen_attention_entropy(rng):
    prior, alice, w = beliefs(rng, 1000), beliefs(rng, 1000), weights(rng, 1000)
    topics = rng.normal(size=(1000, 3, len(S)))
    bob = info.max_entropy_update(prior, topics, np.vecdot(topics, alice[:, None])).posterior
    gain = info.relative_entropy(alice, prior) - info.relative_entropy(alice, bob)
    assert_allclose(gain, info.relative_entropy(bob, prior), atol=1e-10)
    assert (
        info.attention_entropy(alice, bob, w) > info.attention_entropy(alice, prior, w) + 0.01
    ).any()


def test_with_aligned_utilities_the_gradient_is_a_perfect_honest_topic(rng):
    alice, utility = beliefs(rng), log_cosh_utility(S, weights(rng))
    wish = info.best_action(alice, utility)
    for prior in beliefs(rng, 3):
        outcome = info.honest_outcome(prior, alice, utility.gradients(wish).T, utility, utility)
        assert_allclose(outcome.action, wish, atol=1e-9)


def test_attention_framing_serves_every_utility_of_that_curvature(rng):
    prior, alice, w, moments = beliefs(rng), beliefs(rng), weights(rng), np.array([S, S**2])
    centres = moments @ info.attention(alice, w)
    framed = info.max_entropy_update(prior, w * (moments - centres[:, None]), [0, 0]).posterior
    plain = info.max_entropy_update(prior, moments, moments @ alice).posterior
    utility = info.QuadraticUtility(rng.normal(size=2) @ moments, w)
    wish = info.best_action(alice, utility)
    assert_allclose(info.best_action(framed, utility), wish, atol=1e-10)
    assert abs(info.best_action(plain, utility) - wish) > 1e-4


def test_enough_topics_transfer_the_belief(rng):
    alice, topics = beliefs(rng), rng.normal(size=(len(S) - 1, len(S)))
    update = info.max_entropy_update(beliefs(rng, 50), *info.honest_message(alice, topics))
    assert np.abs(update.posterior - alice).max() < 1e-11


def test_the_manipulator_gets_her_wish_whatever_the_prior(rng):
    belief, w = beliefs(rng), weights(rng)
    alice, bob = info.QuadraticUtility(S / 2 + 0.7, w), log_cosh_utility(S, w)
    message = info.manipulative_message(belief, alice, bob)
    actions = info.best_action(info.max_entropy_update(beliefs(rng, 3), *message).posterior, bob)
    assert_allclose(actions, (belief * w) @ (S / 2 + 0.7) / (belief @ w), atol=1e-9)


def test_the_gradient_matches_finite_differences(rng):
    prior, belief, w, topics = beliefs(rng), beliefs(rng), weights(rng), rng.normal(size=(2, 9))
    utilities = info.QuadraticUtility(S + 0.5, w), log_cosh_utility(S, w)
    gradient = info.topic_gradient(prior, belief, topics, *utilities)
    for step in 1e-5 * rng.normal(size=(4, *topics.shape)):
        up, down = (
            info.honest_outcome(prior, belief, topics + d, *utilities) for d in (step, -step)
        )
        assert (up.utility - down.utility) / 2 == pytest.approx(
            (gradient * step).sum(), rel=1e-4, abs=1e-13
        )


def test_the_optimiser_finds_the_aligned_optimum(rng):
    prior, belief, utility = beliefs(rng), beliefs(rng), info.QuadraticUtility(S, weights(rng))
    outcome = info.optimise_topic(prior, belief, S, utility, utility)
    assert_allclose(outcome.action, info.best_action(belief, utility), atol=1e-5)
    assert_allclose(outcome.message.data, outcome.message.topics @ belief)


def test_the_best_honest_topic_can_be_the_less_informative():
    # Bob buys (action 1) unless the car seems bad (situation 0). Alice wants him to buy.
    bob, alice = [[0, -2], [0, 0.5], [0, 1]], [[0, 1]] * 3
    is_bad, is_superb = [1, 0, 0], [0, 0, 1]
    index, outcome = info.best_honest_topic([3, 3, 1], [5, 0, 5], [is_bad, is_superb], alice, bob)
    assert (index, outcome.action, outcome.utility) == (1, 1, 1.0)
    assert_allclose(outcome.update.posterior, [0.25, 0.25, 0.5])


@pytest.mark.parametrize(
    ("optimum", "divergence"),
    [
        ("attention_optimal", info.attention_entropy),
        ("weighted_optimal", info.weighted_relative_entropy),
    ],
)
def test_the_gaussian_example_against_numerical_minimisation(optimum, divergence):
    example, s = info.GaussianExample(slope=0.8, deviation=0.4), np.linspace(-10, 10, 801)
    alice, w = example.alice_belief(s), np.exp(0.8 * s)
    assert_allclose(
        example.alice_attention(s) * (s[1] - s[0]), info.attention(alice, w), atol=1e-14
    )
    found = minimize(
        lambda x: divergence(alice, info.Gaussian(*x).density(s), w), [0.1, 1], method="Nelder-Mead"
    )
    assert_allclose(getattr(example, optimum), found.x, atol=2e-4)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (info.attention, ([1, 1], [1, -1]), r"w\[1\] is -1"),
        (info.attention, ([1, 0], [0, 1]), "no attention"),
        (info.inverse_attention, ([1, 0], [1, 0]), "w must be positive"),
        (info.relative_entropy, ([1, 1], [1]), r"p \(2,\), q \(1,\)"),
        (info.relative_entropy, ([1, 1], [0, 0]), "q .* all zero"),
        (info.attention_entropy, ([np.nan, 1], [1, 1], [1, 1]), r"p\[0\] is nan"),
        (info.best_action, ([1, 1], [[1, 2]] * 3), "same situations"),
        (info.GaussianExample, (1, 0), "deviation"),
        (
            info.honest_outcome,
            ([1, 1], [1, 2], [0, 1], info.QuadraticUtility([0, 1]), np.eye(2)),
            "bob_utility 2 actions",
        ),
    ],
)
def test_bad_input_is_refused_by_name(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
