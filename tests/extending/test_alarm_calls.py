"""The alarm-call example: scripts that call `producer`, and the two ways to count calls."""

import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fishworld

EXAMPLE = Path(__file__).parents[2] / "examples" / "alarm_calls.py"
pytestmark = [
    pytest.mark.heavy,  # It compiles an environment.
    pytest.mark.filterwarnings("ignore::fishworld.errors.UndersampledWarning"),
]


@pytest.fixture(scope="module")
def example(own_registry_for_module):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


def paths_of(example, policy, episodes, **settings):
    return list(
        fishworld.trajectories(policy, env=example.ENV, episodes=episodes, workers=1, **settings)
    )


def test_while_the_shark_rests_the_fish_forage_exactly_as_producers_do(example):
    callers = paths_of(example, "caller", 4, others="silent", rest=1000)
    producers = paths_of(example, "producer", 4, others="producer", rest=1000)
    for ours, theirs in zip(callers, producers, strict=True):
        np.testing.assert_array_equal(ours.positions, theirs.positions)
        assert ours.fields["eaten"][-1].sum() > 100


def test_fish_flee_from_the_shark_and_call_only_with_it_and_a_neighbour_in_view(example):
    steps = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])

    def offsets(places, origins):
        return (places - origins + 8) % 17 - 8

    n_calls = n_caught = 0
    for path in paths_of(example, "caller", 20):
        to_shark = offsets(path.landmarks["shark"][:, None], path.positions)
        hunts = path.fields["resting"][:, None] == 0
        sees_shark = (abs(to_shark) <= 2).all(axis=2) & hunts & path.active
        between = offsets(path.positions[:, None], path.positions[:, :, None])
        in_view = (abs(between) <= 2).all(axis=3) & ~path.fields["caught"][:, None]
        calls = (path.said[..., 0] == example.CALL) & path.active
        np.testing.assert_array_equal(calls, sees_shark & (in_view.sum(axis=2) > 1))
        assert ((steps[path.moves] * to_shark).sum(axis=2)[sees_shark] < 0).all()
        n_calls += calls.sum()
        n_caught += path.fields["caught"][-1].sum()
    assert min(n_calls, n_caught) > 20


def test_trajectories_and_analyse_agree_on_how_often_a_fish_calls(example):
    counts = [example.count_calls(path) for path in paths_of(example, "caller", 64)]
    n_sightings, n_calls = np.sum(counts, axis=0)
    analysis = fishworld.analyse(
        "caller", env=example.ENV, episodes=64, words_about="shark", workers=1
    )
    words = analysis.words_about["shark"]
    assert 0 < n_calls < n_sightings
    assert words.speaks_when_shown.mean == pytest.approx(n_calls / n_sightings, abs=0.02)
    assert words.speaks_otherwise.mean == 0
    assert words.presence_information.mean > 3 * words.presence_information.stderr


def test_the_example_runs():
    run = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, check=True)
    assert "P(call | shark in view) = 0." in run.stdout
