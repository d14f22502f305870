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
        with pytest.raises(BadValueError, match="episode"):
            paired - other
    with pytest.raises(BadTypeError):
        paired * paired
    assert -2 * bare + 1 == Estimate(-3, 1, 3)
    assert (2 * bare).margin == pytest.approx(stats.t.ppf(0.975, 2))


def test_bounds_follow_the_sign():
    exact = Estimate.of([1, 2, 4], WORLDS)
    low, also_low = exact.bounded(below=True), exact.bounded(below=True)
    figures = exact, low + exact, exact - low, low - also_low, low - low, low + also_low
    assert "".join(each.relation for each in figures) == "=≥≤≈=≥"


def test_a_bound_stays_one_in_intervals_probabilities_and_json():
    exact = Estimate.of([5, 6, 8], WORLDS)
    low, high = exact.interval_95
    lower, upper = exact.bounded(below=True), exact.bounded(above=True)
    assert (lower.interval_95, upper.interval_95) == ((low, np.inf), (-np.inf, high))
    assert (lower + upper).interval_95 == (-np.inf, np.inf)
    chance = 1 - stats.ttest_1samp([5, 6, 8], 0, alternative="greater").pvalue
    assert upper.chance_above_zero == pytest.approx(chance)
    assert f"{exact.chance_above_zero:.1%}" == f"{chance:.1%}"
    assert f"{upper.chance_above_zero:.1%}" == f"≤ {chance:.1%}"
    assert str((-upper).chance_above_zero).startswith("≥ 0.00")
    assert (upper.as_json()["relation"], list(exact.as_json())) == ("≤", ["mean", "stderr"])


def test_numpy_averages_estimates_or_refuses():
    samples = np.random.default_rng(0).normal(size=(3, 20))
    estimates = [Estimate.of(row, WORLDS) for row in samples]
    assert tuple(np.mean(estimates)) == by_hand(samples.mean(axis=0))
    assert tuple(np.sum(estimates)) == by_hand(samples.sum(axis=0))
    assert tuple(np.dot([1, 2, 3], estimates)) == by_hand([1, 2, 3] @ samples)
    assert np.mean([estimates[0].bounded(below=True), estimates[1]]).relation == "≥"
    for refused in (np.std, lambda each: np.array(each, float)):
        with pytest.raises((TypeError, ValueError)):
            refused(estimates)


@pytest.fixture(scope="module")
def template():
    return fishworld.evaluate("sweep", size=9, episodes=100)


def test_a_notebook_shows_the_mean_and_its_error(template):
    assert repr([Estimate(-26.97, 4.5289, 500)]) == "[-27.0 ± 4.5]"
    assert repr(template) == f"<sweep in Fishworld-v0: search time {template}, from 100 episodes>"


def across_seeds(template, table, runs="runs"):
    seeds = {
        str(seed): dataclasses.replace(template, scores=row[:, None])
        for seed, row in enumerate(table)
    }
    return Result.of_seeds(seeds, runs, "method")


def two_way_variance(table):
    """From the mean squares of an analysis of variance with two random factors."""
    n_seeds, n_episodes = table.shape
    seeds = n_episodes * table.mean(axis=1).var(ddof=1)
    episodes = n_seeds * table.mean(axis=0).var(ddof=1)
    left = table.size * table.var() - (n_seeds - 1) * seeds - (n_episodes - 1) * episodes
    return (seeds + episodes - left / (n_seeds - 1) / (n_episodes - 1)) / table.size


def test_the_error_across_seeds_is_that_of_a_two_way_analysis_of_variance(template):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 4, 100)) + rng.normal(size=(2, 1, 100))
    one, paired = across_seeds(template, first), across_seeds(template, second)
    assert one.stderr**2 == pytest.approx(two_way_variance(first))
    assert (one - 2 * paired).stderr ** 2 == pytest.approx(two_way_variance(first - 2 * second))


@pytest.mark.parametrize("n_seeds", [2, 3, 10])
@pytest.mark.parametrize(("of_seeds", "of_episodes"), [(0, 0), (0, 1), (0.1, 0), (0.1, 1), (1, 1)])
def test_the_error_across_seeds_is_calibrated(n_seeds, of_seeds, of_episodes):
    """Each score has a noise of 1, on top of its seed's and its episode's standard deviations."""
    rng, estimates = np.random.default_rng(0), []
    for _ in range(600):
        table = rng.normal(size=(n_seeds, 100))
        table += rng.normal(0, of_seeds, (n_seeds, 1)) + rng.normal(0, of_episodes, 100)
        estimates.append(Estimate.of(table.mean(axis=0)).across_seeds(table, "runs"))
    true_variance = of_seeds**2 / n_seeds + of_episodes**2 / 100 + 1 / (100 * n_seeds)
    typical_error = np.sqrt(np.mean([each.stderr**2 for each in estimates]))
    assert typical_error == pytest.approx(np.sqrt(true_variance), rel=0.1)
    assert np.mean([abs(each.mean) < each.margin for each in estimates]) >= 0.93
