"""Equilibria of random small games, with and without ties and noise, against exact answers."""

import itertools

import numpy as np
import pytest
from gymnasium import spaces
from numpy.polynomial import Polynomial
from scipy.special import comb

import fishworld
from fishworld import registry
from tests.populations.games import Always


def table_for(reward, n_actions, n_agents=2, noise=0.0, episodes=64, seed=0):
    """`reward` takes [episode, agent] actions, and gives their rewards."""

    class OneShot(fishworld.NumpyEnv):
        def __init__(self, settings, n_envs):
            seen, actions = spaces.Box(0, 1, (1,)), spaces.Discrete(n_actions)
            super().__init__(settings, n_envs, seen, actions, n_agents=n_agents)
            self.luck = np.zeros((n_envs, n_agents))

        def _reset(self, env, options):
            if noise:
                self.luck[env] = self.rngs[env].normal(0, noise, n_agents)

        def _step(self, actions, active):
            return reward(actions) + self.luck, active

        def _observe(self):
            return np.zeros((self.n_envs, n_agents, 1), np.float32)

    env = f"Random{len(registry.ids())}-v0"
    fishworld.register(env, fishworld.Game(fishworld.Settings, OneShot))
    policies = {str(action): Always(action) for action in range(n_actions)}
    return fishworld.payoffs(policies, env=env, episodes=episodes, seed=seed, workers=1)


def matrix_table(matrix, **options):
    """Each agent gets its mean payoff against the others."""
    matrix = np.array(matrix, float)

    def reward(actions):
        against_all = matrix[actions[:, :, None], actions[:, None, :]].sum(axis=2)
        return (against_all - matrix[actions, actions]) / (actions.shape[1] - 1)

    return table_for(reward, len(matrix), **options)


def shares_of(table):
    """[equilibrium, policy]. There must be one, and the table's own data must not refute any."""
    found = table.equilibria()
    assert found
    for each in found:
        gains = table.invasions(each.mixture).values()
        assert all(gain.mean <= 3 * gain.stderr + 1e-5 for gain in gains)
    return np.array([[each.shares.get(name, [0])[0] for name in table.names] for each in found])


def regret(matrix, shares):
    return (matrix @ shares).max() - shares @ matrix @ shares


def isolated_equilibria(matrix):
    """By solving the linear equations of every support."""
    n = len(matrix)
    for size in range(1, n + 1):
        for support in map(list, itertools.combinations(range(n), size)):
            ones = np.ones((size, 1))
            system = np.block([[matrix[np.ix_(support, support)], -ones], [ones.T, 0]])
            if abs(np.linalg.det(system)) > 1e-9:
                shares = np.zeros(n)
                shares[support] = np.linalg.solve(system, np.eye(size + 1)[-1])[:-1]
                if shares[support].min() > 1e-9 and regret(matrix, shares) < 1e-9:
                    yield shares


def is_among(shares, listed, tolerance=1e-4):
    return any(np.abs(shares - each).max() < tolerance for each in listed)


def seeds(n_quick, n_in_all):
    heavy = (pytest.param(seed, marks=pytest.mark.heavy) for seed in range(n_quick, n_in_all))
    return pytest.mark.parametrize("seed", [*range(n_quick), *heavy])


@seeds(6, 60)
def test_without_ties_or_noise_the_list_is_exact(seed):
    matrix = np.random.default_rng(seed).normal(size=(2 + seed % 4,) * 2)
    listed, exact = shares_of(matrix_table(matrix)), list(isolated_equilibria(matrix))
    assert len(listed) == len(exact)
    assert all(is_among(shares, listed) for shares in exact)


@seeds(8, 80)
def test_with_ties_all_that_are_listed_are_exact_and_no_isolated_one_is_missing(seed):
    matrix = np.random.default_rng(seed).integers(-1, 2, size=(3 + seed % 3,) * 2)
    listed = shares_of(matrix_table(matrix))
    assert max(regret(matrix, shares) for shares in listed) < 1e-5
    assert all(is_among(shares, listed) for shares in isolated_equilibria(matrix))


@seeds(4, 40)
@pytest.mark.parametrize("ties", [False, True])
def test_with_noise_all_that_are_listed_are_nearly_exact(seed, ties):
    """Twenty agents have too many profiles to play them all."""
    rng, shape = np.random.default_rng(seed), (3 + seed // 2 % 2,) * 2
    matrix = rng.integers(-1, 2, size=shape) if ties else rng.normal(size=shape)
    table = matrix_table(matrix, n_agents=[2, 20][seed % 2], noise=0.3, episodes=200, seed=seed)
    listed = shares_of(table)
    error_of_a_gain = 0.3 * np.sqrt(2 / 200)
    assert max(regret(matrix, shares) for shares in listed) < 6 * error_of_a_gain
    for policy, corner in enumerate(np.eye(len(matrix))):
        if (np.delete(matrix[:, policy], policy) < matrix[policy, policy] - 0.2).all():
            assert is_among(corner, listed)


@seeds(4, 40)
def test_with_more_agents_the_list_has_every_root_of_the_polynomial(seed):
    n_others = 2 + seed % 4
    rewards = np.random.default_rng(seed).normal(size=(2, n_others + 1))
    table = table_for(lambda x: rewards[x, x.sum(1, keepdims=True) - x], 2, n_others + 1)
    share = Polynomial([0, 1])
    lead = sum(
        difference * comb(n_others, n) * share**n * (1 - share) ** (n_others - n)
        for n, difference in enumerate(rewards[1] - rewards[0])
    )
    exact = [root.real for root in lead.roots() if not root.imag and 0 < root.real < 1]
    exact += [0] * int(lead(0) < 0) + [1] * int(lead(1) > 0)
    assert sorted(shares_of(table)[:, 1]) == pytest.approx(sorted(exact), abs=1e-4)


@seeds(2, 20)
def test_a_very_noisy_hawk_dove_game_lists_no_invaded_end(seed):
    table = matrix_table([[-7, 7], [0, 0]], n_agents=10, noise=30, episodes=400, seed=seed)
    listed = shares_of(table)[:, 0]
    assert any(0.1 < share < 0.9 for share in listed)


def test_a_ring_with_ties_lists_the_ends_of_its_line():
    ring = [np.roll([0, 1, 0, -1], shift) for shift in range(4)]
    listed = shares_of(matrix_table(ring)).round(5).tolist()
    assert sorted(listed) == [[0, 0.5, 0, 0.5], [0.5, 0, 0.5, 0]]


@pytest.mark.parametrize("n_agents", [2, pytest.param(20, marks=pytest.mark.heavy)])
def test_a_ring_too_long_for_the_search_still_has_an_equilibrium(n_agents):
    ring = np.array([np.roll([0, 1, 0, 0, 0, 0, 0, -1], shift) for shift in range(8)])
    listed = shares_of(matrix_table(ring, n_agents=n_agents, episodes=32))
    assert max(regret(ring, shares) for shares in listed) < (1e-5 if n_agents == 2 else 0.15)


@pytest.mark.parametrize(
    ("n_agents", "noise"), [(2, 0), (2, 1), pytest.param(5, 1, marks=pytest.mark.heavy)]
)
def test_twelve_tied_policies_give_only_pure_ends(n_agents, noise):
    table = matrix_table(np.zeros((12, 12)), n_agents=n_agents, noise=noise, episodes=32)
    listed = shares_of(table)
    assert (listed.max(axis=1) == 1).all()
    assert len(listed) >= (10 if noise else 12)
