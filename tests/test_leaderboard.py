"""The stored leaderboard entries, the page that is built from them, and the training protocol."""

import dataclasses
import json
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

import fishworld
from fishworld.errors import UsageError
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.scenarios import scenarios_of
from fishworld.evaluation.vary import by_setting
from scripts.board import entries, page, scoring
from scripts.board.protocol import PROTOCOLS

ROOT = Path(__file__).parent.parent
STORED = ROOT / "docs" / "leaderboard-entries"
SEARCH = "Fishworld-v0"


def stored(name, env=SEARCH):
    return entries.read_entry(STORED / env / f"{name}.json")


def test_the_page_is_the_one_that_the_stored_entries_give():
    text = page.page_text(entries.read_entries(STORED))
    is_current = text == (ROOT / "docs" / "leaderboard.md").read_text("utf-8")
    assert is_current, "run `python scripts/leaderboard.py page`"


def test_a_stored_score_is_what_the_package_gives():
    scored = stored("planner").scores["heldout-canal-v0"]
    result = fishworld.evaluate("planner", scenario="heldout-canal-v0", episodes=scored.episodes)
    assert (result.mean, result.stderr) == pytest.approx(scored.score[:2], rel=1e-5)


def test_a_small_sample_is_scored_against_the_whole_sample_of_the_reference():
    suite = f"{SEARCH} held out, other observations"
    whole = stored("sweep")
    small = scoring.with_scores(whole, "sweep", [suite], scale=0.01, workers=1)
    ratios = []
    for name in entries.suites_of(SEARCH)[suite]:
        scored = small.scores[name]
        assert scored.episodes == whole.scores[name].episodes // 100
        assert scored.reference.mean == pytest.approx(whole.scores[name].reference.mean, rel=1e-5)
        ratios.append(scored.reference.mean / scored.score.mean)
    assert small.overall[suite].mean == pytest.approx(statistics.geometric_mean(ratios))
    assert small.overall[suite].stderr > 3 * whole.overall[suite].stderr


def test_the_first_table_gives_the_better_standard_learner_as_a_share_of_the_best():
    def entry(name, mean, stderr, **changes):
        overall = {SEARCH: Estimate(mean, stderr, 100)}
        return dataclasses.replace(stored("planner"), name=name, overall=overall, **changes)

    learner = {"shipped": False, "description": "<script>\n# a | b"}
    board = [entry("ippo", 0.8, 0.01), entry("mappo", 1, 0.04, **learner), entry("top", 2, 0.06)]
    text = page.page_text(board)
    assert "| top | 2.000 ± 0.060 | 0.800 ± 0.010 | 1.000 ± 0.040 | 50.0 ± 2.5% |" in text
    assert r"- **mappo**: \<script\> \# a \| b" in text

    bound = Estimate(3, 0.01, 100).bounded(above=True)
    board.append(dataclasses.replace(board[2], name="stuck", overall={SEARCH: bound}))
    assert "| stuck, tied with top, mappo, ippo | ≤ 3.000" in page.page_text(board)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["version"], 2, "version must be 1"),
        (["track"], "secret", "track must be one of"),
        (["track"], "observations only", "must describe its training"),
        (["name"], "other", "its file must be Fishworld-v0/other.json"),
        (["env"], ["Fishworld-v0"], "env must be one of"),
        (["colour"], "red", "unknown key 'colour'"),
        (["description"], 5, "description must be a text"),
        (["training"], {"steps": 5}, "training lacks 'seeds'"),
        (["overall"], {}, "overall lacks 'Fishworld-v0'"),
        (["overall", SEARCH, "mean"], 2.5, "is 2.5, but its scenarios give 1.88"),
        (["overall", SEARCH, "mean"], float("nan"), "the mean of Fishworld-v0"),
        (["overall", SEARCH, "stderr"], -1, "the stderr of Fishworld-v0"),
        (["scores"], {}, "scores lacks 'alone-v0'"),
        (["scores", "trust-hunt-v0"], {}, "unknown key 'trust-hunt-v0'"),
        (["scores", "alone-v0", "episodes"], "many", "the episodes of alone-v0"),
        (["scores", "alone-v0", "score", "mean"], 0, "a mean above 0"),
        (["scores", "alone-v0", "score", "relation"], "≥", "must be a bound"),
        (["gains"], [], "gains must be an object"),
    ],
)
def test_a_malformed_entry_is_refused_by_name(path, value, cause, tmp_path):
    file = entries.write_entry(stored("planner"), tmp_path)
    assert entries.read_entries(tmp_path) == [stored("planner")]
    content = part = json.loads(file.read_text("utf-8"))
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    file.write_text(json.dumps(content), "utf-8")
    with pytest.raises(UsageError, match=f"planner.json is not a valid .*{cause}"):
        entries.read_entries(tmp_path)


@pytest.mark.parametrize("content", [b"", b"[1]", b"\xff\xfe"])
def test_a_file_that_is_no_entry_is_refused_by_name(content, tmp_path):
    (tmp_path / "notes.txt").write_bytes(content)
    with pytest.raises(UsageError, match=r"notes\.txt is not a valid"):
        entries.read_entries(tmp_path)


@pytest.mark.parametrize("env", PROTOCOLS)
def test_the_protocol_trains_in_the_ordinary_scenarios_and_no_others(env):
    settings = PROTOCOLS[env].training_settings()
    ordinary = [each for each in scenarios_of(env) if not each.held_out]
    for grid, scenario in zip(settings["vary"], ordinary, strict=True):
        trained = settings | by_setting({key: value for key, [value] in grid.items()})
        for name, value in scenario.settings.items():
            assert trained[name] == value or name in ("n_focal", "others")
        if trained["n_fish"] > trained["n_focal"]:
            others = trained["others"]
            assert others in (scenario.settings["others"], *scenario.settings["others"])


def test_the_curve_of_several_seeds_has_their_mean_and_keeps_a_bound(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    files[0].write_text("steps,mean,stderr,truncated\n0,400,9,0.1\n100,60,1,0\n", "utf-8")
    files[1].write_text("steps,mean,stderr,truncated\n0,420,9,0\n100,64,1,0\n", "utf-8")
    training = scoring.training_of(files, "a pond")
    assert (training.steps, training.seeds) == (100, 2)
    assert [str(score) for _, score in training.curve] == ["≥ 410 ± 10", "62.0 ± 2.0"]
    files[1].write_text("steps,mean,stderr\n0,420,9\n50,64,1\n", "utf-8")
    with pytest.raises(UsageError, match=r"b\.csv ends at 50 of 100 steps"):
        scoring.training_of(files, "a pond")


@pytest.mark.heavy
def test_the_commands_train_a_learner_and_store_its_entry(tmp_path):
    def run(*words):
        command = [sys.executable, ROOT / "scripts" / "leaderboard.py", *words]
        subprocess.run(command, cwd=tmp_path, check=True)

    env = "FishworldForage-v0"
    run("train", "ippo", env, "--seeds", "0", "1", "--steps", "20000")
    run("score", "ippo", env, "--scale", "0.03", "--out", "entries")
    [entry] = entries.read_entries(tmp_path / "entries")
    assert (entry.track, entry.training.seeds) == ("observations only", 2)
    assert list(entry.overall) == [env, f"{env} held out"]
    assert "social_gain" in entry.gains["forage-scroungers-v0"].gains
