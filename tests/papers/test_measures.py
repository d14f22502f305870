"""Mutual and relevant information, against known answers."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import entropy

from fishworld.evaluation.jackknife import jackknife
from fishworld.information import mutual_information, relevant_information, trade_off
from fishworld.papers.fig2 import UTILITIES


def test_mutual_information_is_the_sum_of_entropies_less_the_joint():
    counts = np.random.default_rng(0).poisson(2, (4, 9))
    expected = entropy(counts.sum(0)) + entropy(counts.sum(1)) - entropy(counts.ravel())
    assert mutual_information(counts) == pytest.approx(expected)
    assert mutual_information(np.eye(8), base=2) == pytest.approx(3)
    assert mutual_information(np.outer([1, 2, 0], [3, 4])) == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize("joint", [[1, 2], [[0, 0]], [[1, -1]], [[1, math.nan]], [["a"]]])
def test_a_bad_joint_table_is_refused(joint):
    with pytest.raises((ValueError, TypeError), match="joint"):
        mutual_information(joint)


@pytest.mark.parametrize(("world", "bits"), [(1, 2), (2, 0), (3, 2), (4, 1)])
def test_the_four_small_worlds(world, bits):
    assert relevant_information(UTILITIES[world]).bits == pytest.approx(bits, abs=1e-7)


def test_one_action_that_is_always_optimal_needs_no_information():
    assert relevant_information([[1, 1, 0], [1, 0, 1]]).bits == pytest.approx(0, abs=1e-6)


def test_a_state_that_never_occurs_costs_nothing():
    strategy = relevant_information(np.eye(3), [1, 1, 0])
    assert strategy.bits == pytest.approx(1)
    np.testing.assert_allclose(strategy.policy, np.eye(3))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e9, -3e9), (1, 1e6)])
def test_the_trade_off_is_the_rate_distortion_function_of_a_biased_coin(scale, shift):
    curve = trade_off(scale * np.eye(2) + shift, [0.3, 0.7], n_points=7)
    for point, errors in zip(curve, np.linspace(0.3, 0, 7), strict=True):
        assert (point.utility - shift) / scale == pytest.approx(1 - errors)
        expected = entropy([0.3, 0.7], base=2) - entropy([errors, 1 - errors], base=2)
        assert point.bits == pytest.approx(expected, abs=1e-6)


def test_a_straight_stretch_of_the_trade_off():
    # With a safe third action, a strategy mixes staying blind with betting.
    curve = trade_off([[0, -20, -1], [-20, 0, -1]], n_points=5)
    assert [point.bits for point in curve[:4]] == pytest.approx([0, 0.25, 0.5, 0.75], abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_general_optimiser_finds_the_same_least_information(seed):
    rng = np.random.default_rng(seed)
    utility, prior = rng.random((5, 3)), rng.dirichlet(np.ones(5))
    level = ((prior @ utility).max() + prior @ utility.max(axis=1)) / 2

    def joint(policy):
        return prior[:, None] * policy.reshape(5, 3)

    found = minimize(
        lambda policy: mutual_information(joint(policy), base=2),
        np.full(15, 1 / 3),
        bounds=[(1e-12, 1)] * 15,
        constraints=[
            {"type": "eq", "fun": lambda policy: policy.reshape(5, 3).sum(axis=1) - 1},
            {"type": "ineq", "fun": lambda policy: (joint(policy) * utility).sum() - level},
        ],
        tol=1e-10,
    )
    strategy = relevant_information(utility, prior, level=level)
    assert strategy.bits == pytest.approx(found.fun, abs=1e-4)
    assert (joint(strategy.policy) * utility).sum() == pytest.approx(level)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"utility": [1, 2]}, "utility"),
        ({"utility": np.eye(2), "prior": [1, 1, 1]}, "prior"),
        ({"utility": np.eye(2), "level": 1.01}, "level"),
    ],
)
def test_a_bad_decision_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        relevant_information(**arguments)


def test_the_jackknife_makes_a_variance_unbiased_and_gives_a_means_error():
    values = np.random.default_rng(0).random(12)
    sums = np.column_stack([np.ones(12), values, values**2])
    variance = jackknife(lambda sum_: sum_[2] / sum_[0] - (sum_[1] / sum_[0]) ** 2, sums)
    assert variance.mean == pytest.approx(values.var(ddof=1))
    mean = jackknife(lambda sum_: sum_[1] / sum_[0], sums)
    assert mean.stderr == pytest.approx(values.std(ddof=1) / math.sqrt(12))
