"""Mean search times against exact values, independent measurements and each other."""

import math

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.run_folder import SHIPPED
from tests import literal
from tests.ids import SCRIPTED

BOUND = 58.08


def everyone(name, n_fish, episodes, **settings):
    return fishworld.evaluate(name, n_fish=n_fish, n_focal=n_fish, episodes=episodes, **settings)


def test_a_random_walk_takes_its_exact_hitting_time():
    found = literal.square((0, 0), (25, 25), 2)
    cells = {cell: n for n, cell in enumerate(c for c in np.ndindex(25, 25) if c not in found)}
    system = np.eye(len(cells))
    for cell, row in cells.items():
        for move in range(4):
            if (target := literal.moved(cell, move, (25, 25))) in cells:
                system[row, cells[target]] -= 0.25
    exact = np.linalg.solve(system, np.ones(len(cells))).sum() / 625
    result = everyone("random", 1, 50_000, max_steps=10**6)
    assert exact == pytest.approx(415.69, abs=0.005)
    assert result.mean == pytest.approx(exact, abs=3 * result.stderr)


def test_infotaxis_agrees_with_an_independent_implementation():
    result = everyone("infotaxis", 1, 100_000)
    assert result.mean == pytest.approx(76.4, abs=3 * math.hypot(0.2, result.stderr))
    assert np.median(result.search_times) == pytest.approx(58, abs=1)


@pytest.mark.parametrize(("n_fish", "episodes", "expected"), [(10, 4000, 64.0), (95, 1500, 47.5)])
def test_social_fish_agree_with_an_independent_implementation(n_fish, episodes, expected):
    assert everyone("social", n_fish, episodes).mean == pytest.approx(expected, rel=0.02)


def test_lookahead_clearly_beats_infotaxis():
    assert everyone("lookahead", 1, 10_000).mean < 66


@pytest.mark.parametrize(
    ("n_fish", "episodes", "target"), [(1, 20_000, 59.5), (10, 3000, 48.5), (95, 500, 24.4)]
)
def test_planners_reach_their_targets(n_fish, episodes, target):
    assert everyone("planner", n_fish, episodes).mean <= target


@pytest.mark.parametrize("name", [*SCRIPTED, "learned-crowd", "learned-generalist"])
def test_with_neighbours_hidden_nothing_beats_the_bound(name):
    result = everyone(name, 30, 200, neighbours="hidden")
    assert result.mean > BOUND - 3 * result.stderr


@pytest.mark.parametrize(
    ("name", "settings", "target"),
    [
        ("learned-generalist", {"episodes": 8000}, 48.8),
        ("learned-generalist", {"episodes": 800, "n_focal": 10}, 46.8),
        ("learned-school", {"episodes": 8000}, 57),
        ("learned-map", {"episodes": 8000}, 51),
        ("learned-team", {"episodes": 800, "n_focal": 10}, 47.5),
        ("learned-swarm", {"episodes": 100, "n_fish": 95, "n_focal": 95}, 23.3),
        ("learned-shoal", {"episodes": 100, "n_fish": 95, "n_focal": 95}, 20.8),
        ("learned-belief", {"episodes": 8000}, 53),
        ("learned-crowd", {"episodes": 2000, "n_fish": 95}, 38),
        ("learned-selfplay", {"episodes": 100, "n_fish": 95, "n_focal": 95}, 30),
    ],
)
def test_shipped_policies_reach_their_targets(name, settings, target):
    assert fishworld.evaluate(name, **settings).mean <= target


def test_the_generalist_beats_the_planner_in_a_world_that_it_never_met():
    ours, theirs = (
        fishworld.evaluate(name, scenario="heldout-oblong-v0", episodes=2000)
        for name in ("learned-generalist", "planner")
    )
    assert (ours - theirs).mean < -2 * (ours - theirs).stderr
    assert not ours.truncated


def test_the_learned_forager_beats_the_best_script():
    world = {"others": {"producer": 3, "scrounger": 6}, "episodes": 300}
    gain = fishworld.evaluate("learned-forager", **world) - fishworld.evaluate("peeker", **world)
    assert gain.mean > 2 * gain.stderr


@pytest.mark.parametrize(("name", "most"), [("learned-talker", 20.5), ("learned-chorus", 18)])
def test_learned_talkers_are_quick_and_need_their_channel(name, most):
    crowd = {"episodes": 30, "n_fish": 95, "n_focal": 95}
    heard, muted = (
        fishworld.evaluate(name, channel=channel, **crowd).mean for channel in ("clear", "muted")
    )
    assert heard < most < 23 < muted


def test_the_shipped_weights_are_small():
    assert sum(file.stat().st_size for file in SHIPPED.glob("*/*")) < 5e6
