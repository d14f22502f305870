import csv
import hashlib
import json

import numpy as np
import pytest
from scipy import stats

import fishworld
from fishworld.cli import main
from fishworld.evaluation.scenarios import SCENARIOS

CROWD = "crowd-infotaxis-v0"


def test_released_scenarios_are_frozen():
    data = json.dumps([[name, each.settings] for name, each in SCENARIOS.items()][:17])
    assert hashlib.sha256(data.encode()).hexdigest()[:16] == "6f7bb2898ab5c20e"


def test_gain_and_differences_are_paired_over_the_same_worlds():
    outcome = fishworld.benchmark("sweep", "planner", scenarios=[CROWD], episodes=300, seed=2)
    world = {"n_fish": 95, "episodes": 300, "seed": 2}
    seen = fishworld.evaluate("planner", **world).samples
    hidden = fishworld.evaluate("planner", neighbours="hidden", **world).samples
    sweep = fishworld.evaluate("sweep", **world).samples
    for figure, first, second in [
        (outcome.scores["planner", CROWD].social_gain, hidden, seen),
        (outcome.difference("planner", "sweep", CROWD), seen, sweep),
    ]:
        mean, margin = figure.estimate.mean, figure.estimate.margin
        interval = stats.ttest_rel(first, second).confidence_interval()
        assert (mean - margin, mean + margin) == pytest.approx(interval)
    assert outcome.scores["sweep", CROWD].social_gain.estimate[:2] == (0, 0)


def test_the_planner_is_no_worse_than_social_fish_or_infotaxis_anywhere():
    outcome = fishworld.benchmark("planner", "social", "infotaxis", episodes=120)
    for scenario in SCENARIOS:
        for other in ("social", "infotaxis"):
            difference = outcome.difference("planner", other, scenario).estimate
            assert difference.mean < difference.stderr * 2, (scenario, other)


def test_failures_are_reported_and_finished_results_kept(tmp_path):
    def east_at_range_two(rows):
        return np.ones(len(rows), int) + 0 * rows[:, 154]

    name = "=HYPERLINK(1) $x^$"
    outcome = fishworld.benchmark(
        {name: east_at_range_two},
        "learned-crowd",
        scenarios=["heldout-myopic-v0", "alone-v0"],
        episodes=20,
        out=tmp_path,
    )
    assert "IndexError" in outcome.failures[name, "heldout-myopic-v0"]
    assert list(outcome.misfits) == [("learned-crowd", "heldout-myopic-v0")]
    assert str(outcome.scores[name, "alone-v0"].search_time).startswith("≥")
    with (tmp_path / "scores.csv").open() as file:
        row = next(csv.DictReader(file))
    assert (row["policy"], row["search_time_is"]) == (f"'{name}", "lower bound")
    saved = json.loads((tmp_path / "benchmark.json").read_text())
    assert [len(saved[part]) for part in ("scores", "differences", "failures")] == [2, 1, 1]
    assert (tmp_path / "benchmark.png").stat().st_size > 1000
    with pytest.raises(FileExistsError):
        fishworld.benchmark("sweep", out=tmp_path)


def test_the_command_writes_a_leaderboard_and_replaces_only_its_own(tmp_path, capsys):
    page = tmp_path / "board.md"
    command = ["benchmark", "sweep", "social", "--scenarios", CROWD, "--episodes", "50"]
    assert main([*command, "--leaderboard", str(page)]) == 0
    figure = fishworld.benchmark("social", scenarios=[CROWD], episodes=50).scores["social", CROWD]
    assert str(figure.social_gain) in page.read_text()
    assert str(figure.search_time) in capsys.readouterr().out
    page.write_text("My notes")
    assert main([*command, "--leaderboard", str(page)]) == 1
    assert page.read_text() == "My notes"
