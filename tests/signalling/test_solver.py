"""The maximum-entropy update on hard and on bad input."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

from fishworld.information import InfeasibleMessageError, Status, max_entropy_update
from fishworld.kernels.vectors import exponentiate

DIE, FACES = [1] * 6, [1, 2, 3, 4, 5, 6]
COUNT = 500

sizes = pytest.mark.parametrize(("n_states", "n_topics"), [(6, 2), (32, 8), (8, 7)])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def solved_problems(rng, n_states, n_topics):
    """Priors, topics, and posteriors that have the form of Eq. 19 by construction."""
    priors = rng.dirichlet(np.full(n_states, 2), COUNT)
    topics = rng.normal(size=(COUNT, n_topics, n_states))
    tilted = priors * np.exp((rng.normal(0, 0.5, (COUNT, n_topics, 1)) * topics).sum(axis=1))
    return priors, topics, tilted / tilted.sum(axis=1, keepdims=True)


def honest_update(priors, topics, beliefs):
    return max_entropy_update(priors, topics, np.vecdot(topics, beliefs[:, None]))


def test_our_exponential_is_the_usual_one():
    exponents = np.linspace(-700, 700, 100_001)
    exponentiate(exponents, out := np.empty_like(exponents))
    assert_allclose(out, np.exp(exponents), rtol=1e-15)


@sizes
def test_the_scale_of_a_topic_is_of_no_account(rng, n_states, n_topics):
    priors, topics, posteriors = solved_problems(rng, n_states, n_topics)
    scaled = topics * 10 ** rng.uniform(-150, 150, (COUNT, n_topics, 1))
    assert_allclose(honest_update(priors, scaled, posteriors).posterior, posteriors, atol=1e-10)


@sizes
def test_an_offset_costs_only_the_digits_that_it_rounds_away(rng, n_states, n_topics):
    priors, topics, posteriors = solved_problems(rng, n_states, n_topics)
    update = honest_update(priors, topics + 1e6, posteriors)
    assert_allclose(update.posterior, posteriors, atol=1e-6)


@pytest.mark.parametrize("angle", [1e-3, 1e-6, 1e-9])
def test_nearly_collinear_topics_both_count(rng, angle):
    priors, topics, posteriors = solved_problems(rng, 16, 3)
    topics[:, 1] = topics[:, 0] + angle * topics[:, 1]
    update = honest_update(priors, topics, posteriors)
    assert_allclose(update.posterior, posteriors, atol=1e-14 / angle)


@sizes
@pytest.mark.parametrize(
    ("angle", "dtype", "error"),
    [(1, float, 1e-8), (1e-5, float, 1e-8), (1e-8, float, 1e-5), (1, np.float32, 1e-3)],
)
def test_data_on_a_face_give_the_limit(rng, n_states, n_topics, angle, dtype, error):
    priors, topics, posteriors = solved_problems(rng, n_states, n_topics)
    off_face = rng.random((COUNT, n_states)) < 0.4
    off_face[:, :2] = True, False
    posteriors *= ~off_face
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    topics = np.hstack([topics, (off_face * rng.uniform(0.1, 1, off_face.shape))[:, None]])
    rotations = np.linalg.qr(rng.normal(size=(COUNT, n_topics + 1, n_topics + 1))).Q
    topics = rotations @ topics
    topics[:, 1] = topics[:, 0] + angle * topics[:, 1]
    data = np.vecdot(topics, posteriors[:, None])
    update = max_entropy_update(priors, topics.astype(dtype), data.astype(dtype))
    assert (update.status == Status.BOUNDARY).mean() > 0.98
    assert_allclose(update.posterior, posteriors, atol=error)


@pytest.mark.parametrize("degree", [14, 20])
def test_high_moments_of_a_belief_in_a_few_points(rng, degree):
    """The powers are nearly collinear, and the data lie on a face."""
    beliefs = rng.random((COUNT, 40)) * (rng.random((COUNT, 40)) < 0.08) + 0.1 * np.eye(40)[7]
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    powers = np.linspace(0, 1, 40) ** np.arange(1, degree + 1)[:, None]
    update = honest_update(np.ones(40), powers, beliefs)
    assert np.abs((update.posterior - beliefs) @ powers.T).max() < 1e-8


def test_float32_is_judged_to_its_own_precision(rng):
    beliefs = rng.dirichlet(np.ones(6), COUNT).astype(np.float32)  # They do not quite sum to 1.
    assert_allclose(max_entropy_update(DIE, np.eye(6), beliefs).posterior, beliefs, atol=1e-6)
    assert max_entropy_update([1, 1], [0, 0.1], np.float32(0.1)).posterior.tolist() == [0, 1]
    topic = rng.normal(size=6).astype(np.float32)
    twice = np.array([topic, 3 * topic])
    alone = max_entropy_update(DIE, topic, (beliefs @ topic)[:, None]).posterior
    assert_allclose(max_entropy_update(DIE, twice, beliefs @ twice.T).posterior, alone, atol=1e-5)
    with pytest.raises(InfeasibleMessageError):
        max_entropy_update([1, 1], [0, 0.1], np.float32(0.1001))


@pytest.mark.parametrize("n_topics", [3, 6, 12])
def test_narrow_beliefs_told_through_saturating_steps(rng, n_topics):
    """These data are within rounding of several faces at once, and multipliers reach 1e8."""
    s = np.linspace(-3, 3, 32)
    beliefs = np.exp(-(((s - rng.normal(0, 1, (3, 4000, 1))) / 0.2) ** 2) / 2).sum(axis=0)
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    topics = np.tanh((s - rng.choice(np.linspace(-2.6, 2.6, 14), (4000, n_topics, 1))) / 0.2)
    update = honest_update(np.exp(-(s**2) / 4), topics, beliefs)
    assert np.abs(np.vecdot(topics, (update.posterior - beliefs)[:, None])).max() < 1e-8


def test_tiny_probabilities_keep_their_digits():
    update = max_entropy_update([1e-200, 1e-100, 1, 1], [0, 0, 0, 1], 0.75)
    assert_allclose(update.posterior, [0.25e-200, 0.25e-100, 0.25, 0.75], rtol=1e-11)
    assert_allclose(max_entropy_update([1e-200, 1], [1, 0], 0.5).posterior, 0.5)
    assert_allclose(max_entropy_update([1e-200, 1e200], [1, 0], 0.5).posterior, 0.5)


def test_feasibility_agrees_with_linear_programming(rng):
    priors = rng.random((150, 8)) * (rng.random((150, 8)) < 0.8)
    topics, data = rng.normal(size=(150, 3, 8)), rng.normal(0, 0.4, (150, 3))
    update = max_entropy_update(priors, topics, data, strict=False)
    feasible = np.array(
        [
            linprog(p[p > 0], A_eq=np.vstack([f, np.ones(8)])[:, p > 0], b_eq=[*d, 1]).success
            for p, f, d in zip(priors, topics, data, strict=True)
        ]
    )
    assert 30 < feasible.sum() < 120
    assert_array_equal(update.status == Status.OK, feasible)
    assert_array_equal(np.isnan(update.posterior).all(axis=1), ~feasible)
    assert Status.NOT_CONVERGED not in update.status


def test_zeros_of_the_prior_shrink_what_is_feasible():
    with pytest.raises(InfeasibleMessageError, match=r"\[5.5\] at batch index \[1\]"):
        max_entropy_update([1, 1, 1, 1, 1, 0], FACES, [[4.5], [5.5]])


def test_leading_axes_broadcast(rng):
    priors, data = rng.random((2, 1, 6)), rng.uniform(2, 5, (3, 1))
    update = max_entropy_update(priors, FACES, data)
    for row, column in np.ndindex(2, 3):
        alone = max_entropy_update(priors[row, 0], FACES, data[column])
        assert_array_equal(update.posterior[row, column], alone.posterior)
    assert max_entropy_update(DIE, FACES, np.empty((0, 1))).posterior.shape == (0, 6)


@pytest.mark.parametrize(
    ("prior", "topics", "data", "cause"),
    [
        ([1, -1], [0, 1], 0.5, r"prior\[1\] is -1"),
        ([1, np.nan], [0, 1], 0.5, r"prior\[1\] is nan"),
        ([0, 0], [0, 1], 0.5, "prior .* all zero"),
        ([1, 1], [0, np.inf], 0.5, r"topics\[1\] is inf"),
        ([1, 1], [-1e308, 1e308], -9e307, "topics must be finite and within"),
        ([1, 1], [0, 1], [], "data must not be empty"),
        ([1, 1], [0, 1], np.nan, "data must be finite"),
        ([1, 1], [[0, 1], [1]], 0.5, "topics must be rectangular"),
        ([1], [0, 1], 0.5, r"prior \(1,\), topics \(1, 2\)"),
        ([1, 1], [0, 1], [0.5, 0.5], "one value for each topic"),
        ([[1, 1]] * 2, [0, 1], [[0.5]] * 3, "batch"),
        ([1, 1], [3, 3], 2, "constant or follows from the others"),
    ],
)
def test_bad_input_is_refused_by_name(prior, topics, data, cause):
    with pytest.raises(ValueError, match=cause):
        max_entropy_update(prior, topics, data)


def test_a_batch_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="updates would need"):
        max_entropy_update(np.ones((10**5, 1, 6)), FACES, np.full((10**6, 1), 3))
