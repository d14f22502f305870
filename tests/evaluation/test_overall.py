"""The overall score, folders of seeds, and the leaderboard."""

import csv
import json
import math
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fishworld
from fishworld.cli import main
from fishworld.errors import UsageError

SEARCH = "Fishworld-v0"
SMALL = fishworld.Scenario("small", size=9, episodes=60)
LARGE = fishworld.Scenario("large", size=15, episodes=100)
HELD = fishworld.Scenario("held", size=9, sensor_range=1, episodes=30, held_out=True)


def times(policy):
    return [fishworld.evaluate(policy, scenario=each).samples for each in (SMALL, LARGE)]


def log_ratio_by_hand(faster, slower):
    """And its error. World k has one seed in both scenarios, so it is one unit of the sample."""
    shares = np.zeros(100)
    for own, other in zip(faster, slower, strict=True):
        relative = other / other.mean() - own / own.mean()
        shares[: len(own)] += relative / math.sqrt(len(own) * (len(own) - 1)) / 2
    ratios = [other.mean() / own.mean() for own, other in zip(faster, slower, strict=True)]
    return math.log(stats.gmean(ratios)), math.sqrt(shares @ shares)


def test_the_overall_score_agrees_with_a_calculation_by_hand():
    policies = "planner", "sweep", "infotaxis", "learned-team"
    outcome = fishworld.benchmark(*policies, scenarios=[SMALL, LARGE, HELD], gains=False)
    planner, sweep, infotaxis = map(times, policies[:3])
    log, error = log_ratio_by_hand(planner, infotaxis)
    assert outcome.overall["planner"][SEARCH][:2] == pytest.approx(
        np.exp(log) * np.array([1, error])
    )
    assert outcome.overall["infotaxis"][SEARCH][:2] == (1, 0)

    log, error = log_ratio_by_hand(planner, sweep)
    assert outcome.lead("planner", "sweep", SEARCH).mean == pytest.approx(math.exp(log))
    chance = stats.t.cdf(log / error, 99)
    assert outcome.chance_of_beating("planner", "sweep", SEARCH) == pytest.approx(chance)
    assert outcome.chance_of_beating("sweep", "planner", SEARCH) == pytest.approx(1 - chance)

    held, reference = (fishworld.evaluate(each, scenario=HELD) for each in ("sweep", "infotaxis"))
    assert outcome.overall["sweep"][f"{SEARCH} held out"].mean == pytest.approx(
        reference.mean / held.mean
    )
    assert list(outcome.overall["learned-team"]) == [SEARCH]  # It does not fit that range.
    with pytest.raises(UsageError, match="not both scored"):
        outcome.lead("learned-team", "sweep", f"{SEARCH} held out")


def test_a_scenario_can_name_its_reference_and_a_higher_return_is_better():
    world = {"env": "FishworldForage-v0", "size": 11, "max_steps": 50, "episodes": 20}
    pond = fishworld.Scenario("pond", reference="random", **world)
    outcome = fishworld.benchmark("producer", scenario=pond, gains=False)
    producer, random = (fishworld.evaluate(each, **world).mean for each in ("producer", "random"))
    assert outcome.overall["producer"][world["env"]].mean == pytest.approx(producer / random)
    assert "times better than random" in str(outcome)


@pytest.fixture
def method(tmp_path):
    """A folder of seeds, made of shipped policies."""
    shipped = Path(fishworld.baselines.__file__).parent / "trained"
    for seed, name in ((2, "learned-school"), (10, "learned-crowd"), (11, "learned-selfplay")):
        shutil.copytree(shipped / name, tmp_path / "method" / f"seed-{seed}")
    return tmp_path / "method"


def error_by_hand(table):
    """From the mean squares of a two-way analysis of variance of [seed, episode]."""
    n_seeds, n_episodes = table.shape
    of_seeds = n_episodes * table.mean(axis=1).var(ddof=1)
    of_episodes = n_seeds * table.mean(axis=0).var(ddof=1)
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    of_noise = np.square(residuals).sum() / ((n_seeds - 1) * (n_episodes - 1))
    return math.sqrt((of_seeds + max(of_episodes - of_noise, 0)) / table.size)


def test_an_overall_score_counts_seeds_and_episodes_once_across_scenarios():
    runs = ["planner", "social", "sweep"]
    outcome = fishworld.benchmark(
        fishworld.Seeds(runs, "mine"), scenarios=[SMALL, LARGE], episodes=50, gains=False
    )
    relative = np.zeros((3, 50))
    for scenario in (SMALL, LARGE):
        played = partial(fishworld.evaluate, scenario=scenario, episodes=50)
        table = np.array([played(run).samples for run in runs])
        reference = played("infotaxis").samples
        relative += (table / table.mean() - reference / reference.mean()) / 2
    overall = outcome.overall["mine"][SEARCH]
    assert overall.stderr == pytest.approx(overall.mean * error_by_hand(relative))


def test_a_folder_of_seeds_is_one_policy(method, tmp_path, capsys):
    runs = [method / f"seed-{seed}" for seed in (2, 10, 11)]
    table, alone = (
        np.array([fishworld.evaluate(run, scenario=SMALL, n_fish=n).samples for run in runs])
        for n in (10, 1)
    )
    result = fishworld.evaluate(method, scenario=SMALL)
    assert (result.mean, result.stderr) == pytest.approx((table.mean(), error_by_hand(table)))
    assert list(result.seeds) == ["2", "10", "11"]
    assert fishworld.evaluate(fishworld.Seeds(runs), scenario=SMALL).figure == result.figure

    out = tmp_path / "out"
    outcome = fishworld.benchmark({"mine": method}, "sweep", scenario=SMALL, out=out)
    gain = outcome.scores["mine", "small"].social_gain
    assert gain.stderr == pytest.approx(error_by_hand(alone - table))
    sweep, infotaxis = times("sweep")[0], times("infotaxis")[0]
    difference = outcome.difference("mine", "sweep", "small")
    assert difference.stderr == pytest.approx(error_by_hand(table - sweep))
    overall = outcome.overall["mine"][SEARCH]
    relative = table / table.mean() - infotaxis / infotaxis.mean()
    assert overall.stderr == pytest.approx(overall.mean * error_by_hand(relative))
    saved = json.loads((out / "benchmark.json").read_text("utf-8"))
    assert [(row["policy"], row["seeds"]) for row in saved["scores"]] == [("mine", 3), ("sweep", 1)]
    assert [row["search_time"] for row in saved["seeds"]] == pytest.approx(table.mean(axis=1))

    assert (
        main(
            [
                "evaluate",
                str(method),
                "--size",
                "9",
                "--n-fish",
                "1",
                "--n-focal",
                "1",
                "--episodes",
                "60",
            ]
        )
        == 0
    )
    assert str(result.figure.of(alone[0])) in capsys.readouterr().out


def test_seeds_that_are_unfinished_or_in_different_worlds_are_refused(method):
    with pytest.raises(UsageError, match="different episodes"):
        fishworld.evaluate(method, episodes=2)
    (method / "seed-10" / "curve.csv").write_text("steps,mean\n1000,70\n", "utf-8")
    with pytest.raises(UsageError, match="seed-10 has trained for 1,000 of"):
        fishworld.evaluate(method, scenario=SMALL)


def test_a_team_is_one_policy_across_the_seeds(tmp_path):
    for seed in ("seed-0", "seed-1"):
        shutil.copytree(Path(__file__).parents[1] / "training" / "format-3", tmp_path / seed)
    for first, second in (("team-0", "spare"), ("team-1", "team-0"), ("spare", "team-1")):
        (tmp_path / "seed-1" / first).rename(tmp_path / "seed-1" / second)
    with pytest.raises(UsageError, match=re.escape(f"one of {tmp_path / 'team-0'}")):
        fishworld.evaluate(tmp_path)
    played = partial(fishworld.evaluate, scenario=SMALL, max_steps=30)
    table = np.array([played(tmp_path / seed / "team-0").samples for seed in ("seed-0", "seed-1")])
    ours, theirs = (played(tmp_path / team) for team in ("team-0", "team-1"))
    assert (ours.mean, ours.stderr) == pytest.approx((table.mean(), error_by_hand(table)))
    assert (ours - theirs).stderr == pytest.approx(error_by_hand(table - table[::-1]))


def test_the_command_writes_a_leaderboard_and_replaces_only_its_own(tmp_path):
    page, world = tmp_path / "board.md", {"scenario": "crowd-infotaxis-v0", "episodes": 30}
    command = ["benchmark", "sweep", "planner", "--scenario", world["scenario"], "--episodes", "30"]
    assert main([*command, "--leaderboard", str(page)]) == 0
    outcome = fishworld.benchmark("planner", "sweep", **world)
    score, lead = outcome.overall["planner"][SEARCH], outcome.lead("planner", "sweep", SEARCH)
    leader = f"| {SEARCH} | planner | {score} | infotaxis | {100 * (lead - 1)}% over sweep |"
    assert leader in page.read_text("utf-8")
    assert (tmp_path / "board-pictures" / f"{SEARCH}.png").exists()
    rows = list(csv.DictReader(page.with_suffix(".csv").read_text("utf-8").splitlines()))
    assert float(rows[1]["move_gain"]) == outcome.rows[0]["move_gain"]
    page.write_text("My notes", "utf-8")
    assert main([*command, "--leaderboard", str(page)]) == 1
    assert page.read_text("utf-8") == "My notes"


def test_a_leaderboard_calls_a_lead_within_its_error_a_tie(tmp_path):
    page = tmp_path / "board.md"
    command = ["benchmark", "sweep", "planner", "random", "--scenario", "alone-v0", "--no-gains"]
    assert main([*command, "--episodes", "200", "--leaderboard", str(page)]) == 0
    tie = r"\| (sweep, tied with planner|planner, tied with sweep) \|"
    assert re.search(tie, page.read_text("utf-8"))
