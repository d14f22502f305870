"""The benchmarks run, and count what they say. No time is asserted."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import fishworld
from benchmarks import (
    command,
    comparisons,
    peers,
    replays,
    report,
    rows,
    survey,
    targets,
    timing,
    users,
)
from benchmarks.other_python import other_python


@pytest.fixture
def brief(monkeypatch):
    for name, value in zip(("ROUNDS", "SECONDS", "SCALE"), timing.REHEARSAL, strict=True):
        monkeypatch.setattr(timing, name, value)
    monkeypatch.setattr(survey, "SIZES", [survey.Size(4, {"n_fish": 3})])


@pytest.mark.parametrize(
    "make",
    [
        replays.single,
        lambda: replays.vector(30),
        lambda: replays.vec_env(30),
        lambda: replays.simulator(3),
        replays.parallel,
    ],
)
def test_a_replay_counts_the_moves_that_cost_a_fish_or_finish_it(make, monkeypatch):
    earned, replay = [], replays._replay

    def spy(env, *rest):
        step = env.step
        env.step = lambda actions: earned.append((outcome := step(actions))[1:3]) or outcome
        return replay(env, *rest)

    monkeypatch.setattr(replays, "_replay", spy)
    monkeypatch.setattr(replays, "_LEAST_MOVES", 0)
    burst = make()
    for _ in range(2):
        earned.clear()
        burst.rewind()
        n_moves = burst.run()
        by_step = [[[*p.values()] if isinstance(p, dict) else p for p in step] for step in earned]
        assert n_moves == sum(np.logical_or(*step).sum() for step in by_step) >= 400


def test_the_free_policy_searches_about_as_well_as_infotaxis():
    mowers = fishworld.evaluate(users.Mowers(), episodes=300, workers=1)
    assert mowers.search_times.mean() < 80


@pytest.mark.heavy
@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize("part", ["targets", "training", "own", "worlds", "threads", "survey"])
def test_every_row_runs(part, capsys, monkeypatch):
    monkeypatch.setattr(report, "_PACKAGES", ["numba"])
    command.main(parts=(part,), rehearse=True)
    _header, *found = re.findall(r"^\| .*", capsys.readouterr().out, re.MULTILINE)
    assert found
    column = 2 if part == "survey" else 1
    assert all(float(row.split(" | ")[column].split()[0].replace(",", "")) > 0 for row in found)


@pytest.mark.usefixtures("brief")
def test_a_part_replaces_its_own_table_only(tmp_path, monkeypatch):
    page = "<!-- benchmark: threads -->old<!-- end -->\n<!-- benchmark: snake -->kept<!-- end -->"
    for name in ("RESULTS", "PAGE"):
        monkeypatch.setattr(report, name, tmp_path / name)
        (tmp_path / name).write_text(page, "utf-8")
    monkeypatch.setattr(report, "_PACKAGES", ["numba"])
    monkeypatch.setattr(comparisons, "second_core", lambda: [("`threads=2`", *"abcd")] * 3)
    command.main(parts=("snake", "threads"))
    for path, header in ((report.RESULTS, rows.HEADER), (report.PAGE, rows.HEADER[:2])):
        text = path.read_text("utf-8")
        assert f"{report.line(header)}\n" in text
        assert text.count("`threads=2`") == 3
        assert ">old" not in text
        assert text.endswith(page.splitlines()[-1])


def test_a_ratio_is_the_median_round():
    ours, theirs = iter([9.0, 1.0, 8.0]).__next__, iter([3.0, 1.0, 4.0]).__next__
    assert rows.ratio_row("what", ours, theirs, rounds=3) == ("what", "2", "1 to 3", "8", "4")


def test_a_target_is_missed_only_on_its_wrong_side():
    verdicts = [
        targets.ratio_at_least(2, "what", lambda: 8.0, lambda: 4.0),
        targets.ratio_at_least(2.5, "what", lambda: 8.0, lambda: 4.0),
        targets.seconds_at_most(2, "what", [9.0, 2.0, 1.0]),
        targets.seconds_at_most(1.5, "what", [9.0, 2.0, 1.0]),
    ]
    assert [row[1:3] for row in verdicts] == [
        ("2", "at least 2"),
        ("2", "at least 2.5 (missed)"),
        ("2", "at most 2"),
        ("2", "at most 1.5 (missed)"),
    ]


@pytest.mark.usefixtures("brief")
def test_another_python_is_timed_and_its_failure_is_told(capfd):
    with other_python(Path(sys.executable)) as there:
        assert there.timer(peers.do_nothing)() > 0
        with pytest.raises(SystemExit, match="stopped"):
            there.timer(int, "no number")
    assert "ValueError" in capfd.readouterr().err
