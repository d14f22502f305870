"""No answer depends on a problem's units or origin, or on how an action is masked."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax
from scipy.stats import entropy

import fishworld
from fishworld import information as info
from fishworld.envs.signalling.rules import deal_next
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.envs.signalling.state import allocate
from tests.ids import GAMES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PENALTIES = [-1e9, -1e15, float(np.finfo(np.float32).min), -1e300, -np.inf]
CAR = {
    "situations": [0, 1, 2],
    "priors": [3, 3, 1],
    "beliefs": [5, 0, 5],
    "topics": [[1, 0, 0], [0, 0, 1]],
    "bob_utility": np.array([[0, -2], [0, 0.5], [0, 1]]),
    "alice_utility": np.array([[0, 1], [0, 1], [0, 1]]),
    "loss": "regret",
}


def test_products_of_tiny_probabilities_and_weights_do_not_underflow():
    s = np.linspace(-30, 30, 601)
    log_p, log_q, log_w = -(s**2) / 8, -(s**2) / 2, 6 * s
    a, b = log_softmax(log_p + log_w), log_softmax(log_q + log_w)
    found = info.attention_entropy(*np.exp([log_p, log_q, log_w]))
    assert found == pytest.approx(np.exp(a) @ (a - b))
    assert_allclose(
        info.attention([1e-200, 1e-200, 1, 0], [1e-200, 3e-200, 0, 1]), [0.25, 0.75, 0, 0]
    )
    assert_allclose(info.inverse_attention([1e-200, 1e200], [1e-200, 1e200]), 0.5)
    assert info.relative_entropy([1, 0], [1e-200, 1e200]) == pytest.approx(400 * np.log(10))
    assert info.relative_entropy([1e-200, 1e200], [0, 1]) == np.inf


def test_a_divergence_is_never_negative():
    p, w = np.random.default_rng(0).random((2, 2000, 8))
    for values in (info.relative_entropy(p, 3 * p), info.attention_entropy(p, 3 * p, w)):
        assert 0 <= values.min() <= values.max() < 1e-14


@pytest.mark.parametrize("loss", ["relative", "attention"])
def test_a_games_divergence_is_never_negative(loss):
    beliefs = np.random.default_rng(0).random((50, 32))
    games = allocate(SignallingSettings(loss=loss, priors=beliefs, beliefs=3 * beliefs), 200)
    games.states["seed"] = range(200)
    deal_next(games, np.arange(200), True)
    losses = games.states["loss"]
    assert 0 <= losses.min() <= losses.max() < 1e-14


@pytest.mark.filterwarnings("ignore:.*too few to remove the bias")
def test_an_estimate_of_information_is_never_negative():
    world = {"size": 7, "sensor_range": 1, "n_fish": 1, "episodes": 64, "workers": 1}
    analyses = [fishworld.analyse("random", seed=seed, **world) for seed in range(8)]
    assert min(analysis.information_before.mean for analysis in analyses) == 0


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-9, 0), (1, 1e14)])
def test_a_masked_action_leaves_the_trade_off_of_a_coin(penalty, gain, offset):
    table = np.array([[gain, 0, penalty], [0, gain, 0]]) + offset
    curve = info.trade_off(table, [0.3, 0.7], n_points=4)
    expected = [entropy([0.3, 0.7]) - entropy([e, 1 - e]) for e in (0.3, 0.2, 0.1, 0)]
    assert_allclose([point.bits * np.log(2) for point in curve], expected, atol=1e-6)
    assert curve[-1].utility == pytest.approx(gain + offset, rel=1e-15)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_action_may_be_masked_somewhere(penalty):
    # Merely staying safe rules out one action of three, and earns 1/2.
    table = [np.roll([1, 0, penalty], state) for state in range(3)]
    for level, misses in ((0.25, 0.5), (0.75, 0.25), (1, 0)):
        expected = np.log2(3) - entropy([misses, 1 - misses], base=2)
        strategy = info.relevant_information(table, level=level)
        assert strategy.bits == pytest.approx(expected, abs=1e-5)
        assert strategy.utility >= level - 1e-9


def test_utilities_that_differ_by_their_own_rounding_are_tied():
    for third in (1 / 3, np.float32(1 / 3)):
        table = np.array([[third, np.nextafter(third, 1)], [np.nextafter(third, 1), third]])
        assert info.relevant_information(table).bits == pytest.approx(0, abs=1e-9)


def test_the_best_action_of_a_table_with_masks_or_offsets():
    table = [[5, 1, -np.inf], [-np.inf, 0, 9], [0, -np.inf, 0]]
    assert info.best_action([[1, 0, 0], [1, 1, 0], [3, 2, 1]], table).tolist() == [0, 1, 1]
    assert info.best_action([1, 1], [[1e20, 1e20], [0, 1]]) == 1
    assert info.honest_outcome([1, 1, 1], [1, 0, 0], [1, 0, 0], table, table).utility == 5
    with pytest.raises(ValueError, match="a row is all -inf"):
        info.relevant_information([[0, 1], [-np.inf, -np.inf]])


@pytest.mark.parametrize("worth", [1e-20, 1, 1e20])
@pytest.mark.parametrize(("centre", "width"), [(0, 1), (1e7, 1), (-1e12, 1e9), (3e-9, 1e-9)])
def test_a_smooth_utility_in_any_units(worth, centre, width):
    def gaps(action):
        return (action - centre) / width - np.array([-1, 1])

    utility = info.SmoothUtility(
        lambda action: worth * (1e6 - np.logaddexp(gaps(action), -gaps(action))),
        lambda action: -worth / width * np.tanh(gaps(action))[:, None],
        lambda action: -worth / width**2 * (1 - np.tanh(gaps(action)) ** 2)[:, None, None],
        start=0,
    )
    slopes = np.tanh(gaps(np.array(centre + 0.4 * width)))
    (action,) = info.best_action([-slopes[1], slopes[0]], utility)  # They balance at 0.4.
    assert (action - centre) / width == pytest.approx(0.4, abs=1e-6)


def test_a_utility_without_a_maximum_is_refused():
    ones = np.ones((1, 1))
    rising = info.SmoothUtility(lambda a: a, lambda a: ones, lambda a: 0 * ones[None], start=0)
    with pytest.raises(info.NotConvergedError):
        info.best_action([1], rising)


@pytest.mark.parametrize(
    ("worth", "scale", "offset"), [(1e-15, 1, 0), (1e15, 1e-200, 0), (1, 1, 1e9)]
)
def test_the_topic_optimiser_in_any_units(worth, scale, offset):
    s = np.linspace(-2, 2, 9)
    belief, w = np.exp(-((s - 0.5) ** 2)), np.full(9, worth)
    alice, bob = info.QuadraticUtility(s + 0.3, w), info.QuadraticUtility(s, w)
    outcome = info.optimise_topic(np.ones(9), belief, scale * s + offset, alice, bob)
    assert_allclose(outcome.action, info.best_action(belief, alice), atol=1e-4)


def test_a_steep_gaussian_example_keeps_its_digits():
    assert_allclose(info.GaussianExample(1e6, 1e6).attention_optimal, (1, 1e12))
    assert_allclose(info.GaussianExample(50, 1e-6).attention_optimal, (1, 1e-12), rtol=1e-9)


@pytest.mark.parametrize("game", GAMES)
def test_utility_tables_replace_the_drawn_weights(game):
    env = gymnasium.make(game, **CAR)
    assert (env.reset(seed=0)[0][env.unwrapped.layout["weights"]] == 1).all()
    if game != "SignallingReputation-v0":
        assert fishworld.evaluate("oracle", env=game, episodes=50, workers=1, **CAR).mean == 1


def test_a_penalty_in_alices_table_does_not_blind_her():
    # Bob's first thought is forbidden. Both topics move him, and the second is better for her.
    tables = {
        "bob_utility": [[1, 0, -9], [0, 1, 0], [0, 0, 1]],
        "alice_utility": [[-1e12, 0, 1]] * 3,
        "priors": [3, 2, 1],
        "beliefs": [0, 1, 3],
        "topics": [[1, 0, 0], [0, 1, 2]],
    }
    result = fishworld.evaluate("greedy", env="SignallingDecide-v0", episodes=2, **tables)
    assert result.mean == pytest.approx(1e12 + 1, abs=0.01)
