"""Estimates add, subtract and scale world by world, and count seeds as well as worlds."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import stats

import fishworld
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.results import Estimate, Result

WORLDS = {"seed": 0}


def by_hand(samples):
    return pytest.approx((np.mean(samples), stats.sem(samples), len(samples)))


def test_arithmetic_is_that_of_the_samples():
    x, noise = np.random.default_rng(0).normal(size=(2, 50))
    y = x + 0.1 * noise
    a, b = Estimate.of(x, WORLDS), Estimate.of(y, WORLDS)
    assert tuple(a - b) == by_hand(x - y)
    assert tuple(np.float64(0.4) * a + b * 0.6 - a / 2) == by_hand(0.6 * y - 0.1 * x)
    assert tuple(3 - sum([a, b, -a])) == by_hand(3 - y)
    assert tuple(pickle.loads(pickle.dumps(a)) - b) == by_hand(x - y)
    interval = stats.ttest_rel(x, y).confidence_interval()
    assert (a - b).interval_95 == pytest.approx(tuple(interval))


def test_results_mix_with_estimates():
    first, second = (fishworld.evaluate(name, size=9, episodes=40) for name in ("sweep", "random"))
    assert tuple((first + second) / 2 - first) == by_hand((second.samples - first.samples) / 2)


def test_estimates_that_are_not_paired_refuse():
    paired, bare = Estimate.of([1, 2, 4], WORLDS), Estimate(2.0, 0.5, 3)
    for other in (bare, Estimate.of([1, 2, 4]), Estimate.of([1, 2, 4], {"seed": 1})):
        with pytest.raises(BadValueError, match="world"):
            paired - other
    with pytest.raises(BadTypeError):
        paired * paired
    assert -2 * bare + 1 == (-3, 1, 3)
    assert (2 * bare).margin == pytest.approx(stats.t.ppf(0.975, 2))


def test_bounds_follow_the_sign():
    exact = Estimate.of([1, 2, 4], WORLDS)
    low, also_low = exact.bounded(below=True), exact.bounded(below=True)
    figures = exact, low + exact, exact - low, low - also_low, low - low, low + also_low
    assert "".join(each.relation for each in figures) == "=≥≤≈=≥"


@pytest.mark.parametrize("n_seeds", [2, 3, 10])
@pytest.mark.parametrize("spread", [0, 0.1, 1], ids=["agree", "nearly", "differ"])
def test_the_interval_across_seeds_covers_the_true_mean(n_seeds, spread):
    """All seeds meet the same worlds, whose luck alone gives the mean an error of 0.1."""
    rng, template = np.random.default_rng(0), fishworld.evaluate("sweep", size=9, episodes=100)
    n_covered, n_trials = 0, 200
    for _ in range(n_trials):
        table = rng.normal(0, spread, (n_seeds, 1)) + rng.normal(size=100)
        table += rng.normal(0, 0.3, table.shape)
        seeds = {
            str(seed): dataclasses.replace(template, scores=row[:, None])
            for seed, row in enumerate(table)
        }
        low, high = Result.of_seeds(seeds, "runs", "method").interval_95
        n_covered += low < 0 < high
    assert n_covered >= 0.9 * n_trials
