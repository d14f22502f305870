"""Equilibria, invasions, dynamics and teams, against exact answers."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import beta

import fishworld
from fishworld import Mixture
from tests.populations.games import Always

ROCK_PAPER_SCISSORS = np.array([[0, -1, 3], [2, 0, -1], [-1, 2, 0]])
# Each is the settings, and each equilibrium's shares, payoff and stability, in order.
KNOWN = {
    "hawk-dove": ({}, [([0.4, 0.6], 0.6, True)]),
    "rock-paper-scissors": (
        {"rule": "rock_paper_scissors"},
        [([9 / 26, 10 / 26, 7 / 26], 11 / 26, True)],
    ),
    # Two of the other four hunt the stag half of the time where this beta has its median.
    "stag hunt": (
        {"rule": "stag_hunt", "n_players": 5},
        [([1, 0], 4, True), ([0, 1], 2, True), ([beta.median(2, 3), beta.median(3, 2)], 2, False)],
    ),
    "five volunteers": (
        {"rule": "volunteers", "n_players": 5},
        [([1 - 0.25 ** (1 / 4), 0.25 ** (1 / 4)], 3, True)],
    ),
    "95 volunteers": (
        {"rule": "volunteers", "n_players": 95},
        [([1 - 0.25 ** (1 / 94), 0.25 ** (1 / 94)], 3, True)],
    ),
    "sampled mixtures": (
        {"rule": "crowding", "n_players": 40},
        [([23 / 60, 20 / 60, 17 / 60], -23 / 30, True)],
    ),
    "four policies at once": (
        {"rule": "crowding", "n_players": 4},
        [([0.325, 0.275, 0.225, 0.175], -0.65, True)],
    ),
}


def table_of(policies, env="OneShot-v0", episodes=300, workers=1, **options):
    policies = list(policies) if isinstance(policies, str) else policies
    return fishworld.payoffs(policies, env=env, episodes=episodes, workers=workers, **options)


def is_near(estimate, exact):
    return abs(estimate.mean - exact) <= 3 * estimate.stderr + 1e-6


def solved(game, **options):
    settings, exact = KNOWN[game]
    return table_of("abcde"[: len(exact[0][0])], **settings, **options).equilibria(), exact


@pytest.mark.parametrize("game", KNOWN)
@pytest.mark.parametrize(("env", "sign"), [("OneShot-v0", 1), ("OneShotCosts-v0", -1)])
def test_known_equilibria_are_found(game, env, sign):
    for found, (shares, payoff, stable) in zip(*solved(game, env=env), strict=True):
        exact = {name: share for name, share in zip("abcde", shares, strict=False) if share}
        assert list(found.shares) == list(exact)
        assert all(is_near(found.shares[name], share) for name, share in exact.items())
        assert is_near(found.payoff, sign * payoff)
        assert is_near(found.regret, 0)
        assert found.stable is stable


@pytest.mark.parametrize("game", list(KNOWN)[:4])
def test_a_small_game_without_randomness_is_solved_exactly(game):
    found, exact = solved(game, noise=0.0)
    assert [share.mean for share in found[-1].shares.values()] == pytest.approx(exact[-1][0])


@pytest.mark.parametrize(
    "game",
    ["hawk-dove", *(pytest.param(game, marks=pytest.mark.heavy) for game in list(KNOWN)[1:])],
)
def test_errors_are_calibrated_across_seeds(game):
    misses = []
    for seed in range(40):
        found, exact = solved(game, seed=seed, episodes=200)
        pairs = (found[-1].shares["a"], exact[-1][0][0]), (found[-1].payoff, exact[-1][1])
        misses.append([(each.mean - truth) / each.stderr for each, truth in pairs])
    assert np.abs(np.mean(misses, axis=0)).max() < 0.5
    assert np.std(misses, axis=0) == pytest.approx([1, 1], abs=0.3)


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_a_duplicate_shares_its_twins_place(noise):
    found = table_of("abb", noise=noise, seed=1).equilibria()
    assert {("a", "b"), ("a", "b #3")} <= {tuple(each.shares) for each in found}
    assert all(is_near(each.shares["a"], 0.4) and not each.stable for each in found)


def test_where_all_tie_each_policy_is_a_neutral_equilibrium():
    found = table_of("aa", noise=0.0).equilibria()
    assert [(list(each.shares), each.stable) for each in found] == [(["a"], None), (["a #2"], None)]


@pytest.mark.parametrize(("env", "sign"), [("OneShot-v0", 1), ("OneShotCosts-v0", -1)])
def test_payoffs_invasions_and_teams(env, sign):
    table = table_of({"hawk": Always(0), "dove": lambda seen: 1}, env, n_players=5)
    hawk, dove = (table.payoff(name, among={"hawk": 1, "dove": 3}) for name in table.names)
    assert is_near(hawk, sign * (-1.5 + 3 * 2) / 4)
    assert is_near(hawk - dove, sign * (4.5 - 3) / 4)
    [(invader, gain)] = table.invasions("dove").items()
    assert invader == "hawk"
    assert is_near(gain, 2 - 1)
    assert is_near(table.invasions({"hawk": 8, "dove": 2})["dove"], 0.2 - (0.8 * -0.8 + 0.2 * 0.2))
    [found] = table.equilibria()
    assert is_near(table.payoff("dove", among=found.mixture), sign * found.shares["dove"].mean)


def test_the_best_team_of_a_crowd_lies_between_the_points_of_the_grid():
    def mean_payoff(counts):
        return sum(n * (-0.1 * action - 2 * (n - 1) / 29) for action, n in enumerate(counts)) / 30

    best = max(([a, b, 30 - a - b] for a in range(31) for b in range(31 - a)), key=mean_payoff)
    for env, sign in (("OneShot-v0", 1), ("OneShotCosts-v0", -1)):
        team = table_of("abc", env, 32, rule="crowding", n_players=30, noise=0.0).best_team()
        assert list(team.counts.values()) == best
        assert team.payoff.mean == pytest.approx(sign * mean_payoff(best))


def test_the_best_of_equal_teams_is_not_flattered():
    teams = [table_of("aaa", episodes=32, seed=seed).best_team() for seed in range(25)]
    assert abs(np.mean([(team.payoff.mean + 1.5) / team.payoff.stderr for team in teams])) < 0.6


def test_dynamics_follow_the_replicator_equation():
    def rates(_, shares):
        return shares * (ROCK_PAPER_SCISSORS @ shares - shares @ ROCK_PAPER_SCISSORS @ shares)

    path = table_of("abc", rule="rock_paper_scissors").dynamics({"a": 6, "b": 3, "c": 1}, 10)
    exact = solve_ivp(rates, (0, 10), [0.6, 0.3, 0.1], t_eval=path.times, rtol=1e-8).y
    for name, shares in zip("abc", exact, strict=True):
        assert (abs(path.shares[name] - shares) <= 4 * path.stderrs[name] + 1e-9).all()
        assert 0 < path.stderrs[name][-1] < 0.03


def test_an_equilibriums_mixture_plays_it():
    [found] = table_of("ab").equilibria()
    assert isinstance(found.mixture, Mixture)
    assert is_near(fishworld.evaluate(found.mixture, env="OneShot-v0", episodes=400).figure, 0.6)
