"""Where the step limit cuts a search short, every figure that is made from it is a bound."""

import numpy as np
import pytest
from gymnasium import spaces

import fishworld
from fishworld.protocols import SEARCH_TIME
from tests.populations.games import Always


class Race(fishworld.NumpyEnv):
    """Action 0 arrives at once. Action 1 never does, and is stopped after 5 steps."""

    def __init__(self, settings, n_envs):
        seen, actions = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
        super().__init__(settings, n_envs, seen, actions, n_agents=2, step_limit=5)

    def _reset(self, env, options):
        pass

    def _step(self, actions, active):
        return np.zeros(actions.shape), active & (actions == 0)

    def _observe(self):
        return np.zeros((self.n_envs, 2, 1), np.float32)


def race(*names):
    scripted = {"quick": Always(0), "lost": Always(1)}
    fishworld.register("Race-v0", fishworld.Game(fishworld.Settings, Race, scripted, SEARCH_TIME))
    return fishworld.payoffs(names, env="Race-v0", episodes=32, workers=1)


def test_payoffs_teams_and_invasions_are_bounds_also_once_loaded(tmp_path):
    def figures(table):
        both = fishworld.Mixture({"quick": 1, "lost": 1})
        found = [table.payoff(name, among) for among in ("lost", both) for name in table.names]
        found.append(table.team({"quick": 1, "lost": 1}).payoff)
        found += [*table.invasions("quick").values(), *table.invasions("lost").values()]
        return [(each.relation, pytest.approx(each.mean)) for each in found]

    table = race("quick", "lost")
    expected = [("=", 1), ("≥", 5), ("=", 1), ("≥", 5), ("≥", 3), ("≤", -4), ("≥", 4)]
    assert figures(table) == expected
    table.save(tmp_path / "table.json")
    assert figures(fishworld.load_payoffs(tmp_path / "table.json")) == expected
    assert "≈" in repr(table.dynamics())


def test_an_equilibrium_stands_if_only_the_losers_were_cut_short():
    [found] = race("quick", "lost").equilibria()
    assert repr(found) == "all quick: 1.00 ± 0.00 each, stable"
    assert (found.gains["lost"].relation, found.regret.relation) == ("≤", "=")


def test_an_equilibrium_of_truncated_searches_says_so():
    found = race("lost", "lost").equilibria()[0]
    assert (found.payoff.relation, found.stable, found.truncated) == ("≥", None, True)
    assert found.regret.may_be_too_low
    assert "cut short" in repr(found)


def test_a_table_shows_without_playing_and_converts():
    table = race("quick", "lost")
    assert "<table" in table._repr_html_()
    assert table.n_worlds == 0
    assert r"lost & $\geq 5.00 \pm 0.00$ & $\geq 5.00 \pm 0.00$ \\" in table.to_latex()
