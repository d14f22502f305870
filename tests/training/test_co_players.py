"""Runs that start from other runs, or learn among mixtures, kept checkpoints and rival teams."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.cli import main
from fishworld.training.checkpoint import Checkpoint

FORMAT_2 = Path(__file__).parent / "format-2"
WORLD = {"size": 9, "max_steps": 20}
TINY = WORLD | {"n_envs": 10, "steps": 640, "checkpoint_steps": 320}
STILL = {"learning_rate": 1e-9, "map_rate": 0.0}


def weights(folder, name="fish"):
    return RunFolder.open(folder).read_tensors(name)


def same(first, second):
    return first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


def stop(folder, point):
    raise KeyboardInterrupt


@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "recurrent-ppo"])
def test_init_gives_a_new_run_the_same_policy_in_another_world(tmp_path, algorithm):
    [first] = fishworld.train(tmp_path / "a", algorithm=algorithm, hidden=8, **TINY | {"steps": 1})
    elsewhere = TINY | STILL | {"size": 11, "n_focal": 10, "seed": 1, "steps": 1}
    [second] = fishworld.train(tmp_path / "b", init=first, **elsewhere)
    before, after = weights(first), weights(second)
    assert before.keys() == after.keys()
    for name in before:
        np.testing.assert_allclose(after[name], before[name], atol=1e-5)


def test_a_run_from_a_shipped_fish_resumes_and_its_command_repeats_it(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fishworld.train(tmp_path / "a", init="learned-forager", callback=stop, **TINY)
    [folder] = fishworld.resume(tmp_path / "a")
    _, *command = shlex.split(RunFolder.open(folder).command)
    assert "FishworldForage-v0" in command
    assert RunFolder.open(folder).training["learning_rate"] < 1e-3
    assert main([*command, "--out", str(tmp_path / "b"), "--episodes", "2"]) == 0
    assert same(weights(folder), weights(tmp_path / "b"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init": "infotaxis"}, "which infotaxis is not"),
        ({"init": "nemo"}, "nemo"),
        ({"init": len}, "init must be"),
        ({"init": "learned-map", "sensor_range": 1}, "learned-map does not fit.*sensor_range 2"),
        ({"init": "learned-map", "env": "FishworldForage-v0"}, "learned-map does not fit"),
        ({"init": "learned-map", "env": "Signalling-v0"}, "learned-map does not fit"),
        ({"init": "learned-map", "hidden": 7}, "does not fit.*hidden=7"),
        ({"init": "learned-map", "inputs": "raw"}, "does not fit.*inputs"),
        ({"init": "learned-map", "algorithm": "dqn"}, "does not fit.*not dqn"),
        ({"init": "learned-alice", "role": "bob"}, "does not fit.*no bob"),
        ({"teams": [5, 4]}, "add up to 9.*10 agents"),
        ({"teams": [5, 5], "n_focal": 3}, "add up to 10.*3 agents"),
        ({"teams": [10, 0]}, "each size"),
        ({"teams": [10]}, "number of teams"),
        ({"teams": 2}, "list of sizes"),
        ({"teams": [1, 1], "env": "Signalling-v0"}, "alike"),
        ({"others": fishworld.Mixture({"random": 1, len: 1})}, "cannot keep a function"),
        ({"others": fishworld.Mixture({"random": 1, "producer": 1})}, "producer"),
    ],
)
def test_what_cannot_work_is_refused_before_any_file_is_made(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fishworld.train(tmp_path / "run", n_envs=10, **settings)
    assert not (tmp_path / "run").exists()


def test_a_run_keeps_its_mixture_and_the_members(tmp_path):
    member = shutil.copytree(FORMAT_2, tmp_path / "a=b, c")
    mixture = fishworld.Mixture({member: 1, "random": 2, "learned-map": 4})
    [whole] = fishworld.train(tmp_path / "whole", others=mixture, hidden=8, **TINY)
    expected = fishworld.evaluate(whole, others=mixture, episodes=50).scores
    with pytest.raises(KeyboardInterrupt):
        fishworld.train(tmp_path / "here", others=mixture, hidden=8, callback=stop, **TINY)
    shutil.rmtree(member)
    [moved] = fishworld.resume((tmp_path / "here").rename(tmp_path / "there"))
    assert same(weights(moved), weights(whole))
    assert (fishworld.evaluate(moved, episodes=50).scores == expected).all()

    [stored] = moved.glob("policies/*/mixture.json")
    stored.write_bytes(stored.read_bytes().replace(b'"random": 0.2', b'"random": 0.3'))
    with pytest.raises(RunFolderError, match="do not add up"):
        fishworld.evaluate(moved, episodes=2)


def test_a_mixture_can_be_typed_and_is_recorded_so(tmp_path):
    flags = "--size 9 --max-steps 20 --n-envs 10 --steps 1 --others random=25%,social=75%"
    assert main(["train", "--out", str(tmp_path), "--episodes", "2", *flags.split()]) == 0
    assert "random=25%,social=75%" in RunFolder.open(tmp_path).command


def test_kept_checkpoints_are_the_policies_of_their_time_and_can_be_opponents(tmp_path):
    seen = []
    settings = TINY | {"hidden": 8, "keep_checkpoints": True, "others": FORMAT_2}
    [run] = fishworld.train(
        tmp_path / "run", callback=lambda folder, _: seen.append(weights(folder)), **settings
    )
    kept = sorted(run.glob("checkpoints/*"))
    assert [same(weights(each), was) for each, was in zip(kept, seen, strict=True)] == [True] * 2
    assert not same(*seen)
    alone = kept[0].rename(tmp_path / "early")
    shutil.rmtree(run / "policies")
    assert fishworld.evaluate(alone, episodes=5).settings["size"] == 9
    past = fishworld.Mixture({alone: 1, kept[1]: 1})
    fishworld.train(tmp_path / "next", init=run, others=past, **TINY | {"steps": 1})


@pytest.mark.usefixtures("pictures")
def test_a_teams_folder_plays_among_its_rivals_wherever_it_is(tmp_path):
    flags = "--size 9 --max-steps 20 --n-envs 10 --steps 300 --hidden 8 --episodes 40"
    teams = "--teams 2 3 1 --n-focal 6 --others random"
    assert main(["train", "--out", str(tmp_path / "run"), *flags.split(), *teams.split()]) == 0
    folders = [tmp_path / "run" / f"team-{number}" for number in range(3)]
    assert not same(weights(folders[0]), weights(folders[1]))
    others = {folders[0]: 2, folders[2]: 1, "random": 4}
    expected = fishworld.evaluate(folders[1], n_focal=3, others=others, episodes=40)
    recorded = json.loads((tmp_path / "run/report.json").read_bytes())["results"]
    assert recorded["team-1: seed 0"]["mean"] == expected.mean
    with pytest.raises(RunFolderError, match=r"holds teams.*team-2"):
        fishworld.evaluate(tmp_path / "run")
    with pytest.raises(RunFolderError, match="holds teams"):
        fishworld.train(tmp_path / "next", init=tmp_path / "run")
    again = TINY | STILL | {"teams": [5, 5], "steps": 1}
    heir = fishworld.train(tmp_path / "next", init=tmp_path / "run", **again)[1]
    np.testing.assert_allclose(*(weights(f)["head.weight"] for f in (heir, folders[1])), atol=1e-6)
    moved = folders[1].rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "run")
    assert (fishworld.evaluate(moved, episodes=40).scores == expected.scores).all()


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.heavy)])
def test_teams_end_the_same_when_they_are_stopped_or_shared_out(tmp_path, workers):
    settings = TINY | {"teams": [5, 5], "hidden": 8, "keep_checkpoints": True}
    expected = fishworld.train(tmp_path / "whole", seed=1, **settings)
    with pytest.raises(KeyboardInterrupt):
        fishworld.train(tmp_path / "cut", seeds=[1, 2], workers=1, callback=stop, **settings)
    shutil.rmtree(tmp_path / "cut/seed-1/team-1")  # As if the kill had come before its copies.
    folders = fishworld.resume(tmp_path / "cut", workers=workers)
    assert len(folders) == 4
    for one, other in zip(expected, folders, strict=False):
        assert same(weights(one), weights(other))
        assert same(weights(one), weights(max(other.parent.glob("checkpoints/*")) / other.name))
    curves = [Checkpoint.read(RunFolder.open(f[0].parent)).team_curves for f in (expected, folders)]
    assert len({tuple(point.mean for point in each["team-1"]) for each in curves}) == 1
