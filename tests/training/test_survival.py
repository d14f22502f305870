"""Runs that are killed, interrupted, damaged, or from an earlier release."""

import errno
import gc
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numpy as np
import psutil
import pytest
import torch

import fishworld
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.cli import main
from fishworld.errors import DoesNotFitError
from fishworld.training import folders
from fishworld.training.checkpoint import Checkpoint
from fishworld.training.driver import Run
from fishworld.training.learner import Learner

IS_WINDOWS = os.name == "nt"
SENDS_CTRL_C = pytest.mark.skipif(IS_WINDOWS, reason="Ctrl-C would reach the whole console")
FORMAT_1 = Path(__file__).parent / "format-1"
SETTINGS = {
    "size": 9,
    "max_steps": 20,
    "n_envs": 8,
    "hidden": 8,
    "steps": 8192,
    "checkpoint_steps": 512,
}


def learned_part(folder):
    tensors = RunFolder.open(folder).read_tensors("checkpoint")
    means = tensors.pop("curve")[:, 2].tolist()
    return means, {name: tensor.tobytes() for name, tensor in tensors.items()}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return learned_part(*fishworld.train(tmp_path_factory.mktemp("run"), **SETTINGS))


def started(out, awaited, *more, **settings):
    flags = [f"--{name}={value}".replace("_", "-") for name, value in settings.items()]
    process = psutil.Popen(
        [sys.executable, "-m", "fishworld", "train", "--out", out, *flags, *more],
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=None if IS_WINDOWS else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (out / awaited).exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


@SENDS_CTRL_C
@pytest.mark.heavy
def test_ctrl_c_ends_several_seeds_and_their_workers_within_three_seconds(tmp_path):
    settings = SETTINGS | {"steps": 10**9, "workers": 2}
    process = started(tmp_path, "seed-0/curve.csv", "--seeds", *"0123", **settings)
    workers = process.children()
    os.killpg(process.pid, signal.SIGINT)  # noqa: TID251
    errors = process.communicate(timeout=3)[1]
    assert (process.returncode, "Traceback" in errors, "--resume" in errors) == (130, False, True)
    assert len(workers) >= 2


@pytest.mark.parametrize(
    "stop", ["kill", pytest.param("ctrl-c", marks=[SENDS_CTRL_C, pytest.mark.heavy])]
)
def test_a_stopped_run_is_usable_and_resumes_to_the_same_weights(tmp_path, undisturbed, stop):
    process = started(tmp_path, "curve.csv", **SETTINGS)
    process.suspend()
    with pytest.raises(RunFolderError, match="another process"):
        fishworld.resume(tmp_path)
    if stop == "kill":
        process.kill()
    else:
        process.send_signal(signal.SIGINT)
        process.resume()
    errors = process.communicate(timeout=60)[1]
    assert "Traceback" not in errors
    assert ("--resume" in errors) == (stop == "ctrl-c")

    assert 0 < Checkpoint.read(RunFolder.open(tmp_path)).steps < SETTINGS["steps"]
    assert fishworld.evaluate(tmp_path, episodes=5).episodes == 5
    fishworld.resume(tmp_path)
    assert any("exp_avg" in name for name in undisturbed[1])
    assert learned_part(tmp_path) == undisturbed


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "run")


@pytest.mark.parametrize("version", [1, 2, 4])
def test_a_run_of_each_format_gives_its_recorded_figure_and_goes_on(tmp_path, version):
    run = shutil.copytree(FORMAT_1.with_name(f"format-{version}"), tmp_path / "run")
    recorded = json.loads((run / "report.json").read_text("utf-8"))["results"]["learner: seed 0"]
    result = fishworld.evaluate(run, episodes=recorded["episodes"])
    # Another processor may round a near tie the other way.
    assert result.mean == pytest.approx(recorded["mean"], abs=0.2 * recorded["stderr"])
    before = Checkpoint.read(RunFolder.open(run))
    fishworld.resume(run, steps=before.steps + 1)
    after = Checkpoint.read(RunFolder.open(run))
    assert after.curve[:-1] == before.curve
    assert after.curve[-1].mean < before.curve[-1].mean + 4 * before.curve[-1].stderr
    n_updates = [
        max(n for name, n in each.snapshots["fish"].items() if name.endswith("/step"))
        for each in (before, after)
    ]
    assert n_updates[1] > n_updates[0] > 100
    for name, weights in before.actors["fish"].items():  # The last update has a rate near zero.
        np.testing.assert_allclose(after.actors["fish"][name], weights, atol=1e-3)


def test_teams_among_a_mixture_in_format_3_give_their_recorded_figures_and_go_on(tmp_path):
    run = shutil.copytree(FORMAT_1.with_name("format-3"), tmp_path / "run")
    recorded = json.loads((run / "report.json").read_bytes())["results"]["team-1: seed 0"]
    result = fishworld.evaluate(run / "team-1", episodes=recorded["episodes"])
    assert result.mean == pytest.approx(recorded["mean"], abs=0.2 * recorded["stderr"])
    before = Checkpoint.read(RunFolder.open(run))
    fishworld.resume(run, steps=before.steps + 1)
    after = Checkpoint.read(RunFolder.open(run))
    assert after.team_curves["team-1"][:-1] == before.team_curves["team-1"]


def test_a_kill_in_mid_write_leaves_the_previous_checkpoint_whole(run, monkeypatch):
    def die(descriptor):
        os.ftruncate(descriptor, 100)
        raise SystemExit

    before, folder = learned_part(run), RunFolder.open(run)
    monkeypatch.setattr(os, "fsync", die)
    with pytest.raises(SystemExit):
        Checkpoint({}, {}, []).write(folder)
    assert learned_part(run) == before


TINY = SETTINGS | {"steps": 512}


@pytest.mark.parametrize("n_writes", [0, 2, 5, 6, 8])
def test_a_full_disk_leaves_a_folder_to_train_in_or_to_resume(tmp_path, monkeypatch, n_writes):
    def fill_up(descriptor):
        if not next(room, 0):
            raise OSError(errno.ENOSPC, "No space left on device")

    room, settings = iter([1] * n_writes), TINY | {"seeds": [0, 1], "workers": 1}
    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(OSError, match="No space"):
        fishworld.train(tmp_path, **settings)
    monkeypatch.undo()
    runs = fishworld.train(tmp_path, **settings) if n_writes < 6 else fishworld.resume(tmp_path)
    assert [Checkpoint.read(RunFolder.open(each)).steps for each in runs] == [512, 512]


@pytest.mark.parametrize("name", ["curve.csv", "fish.safetensors", "checkpoint.safetensors"])
def test_a_file_that_another_program_holds_does_not_end_the_run(tmp_path, monkeypatch, name):
    def replace(source, target):
        if Path(target).name == name and len(points) == 1:
            raise PermissionError(errno.EACCES, "Access is denied")
        really_replace(source, target)

    points, really_replace = [], os.replace
    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with pytest.warns(UserWarning, match="out of date"):
        fishworld.train(tmp_path, callback=lambda *at: points.append(at), **TINY | {"steps": 1536})
    folder = RunFolder.open(tmp_path)
    last = Checkpoint.read(folder)
    assert len((tmp_path / "curve.csv").read_bytes().splitlines()) == 1 + len(last.curve) > 10
    assert (folder.read_tensors("fish")["head.bias"] == last.actors["fish"]["head.bias"]).all()


def test_a_resumed_run_records_its_budget_and_commands_that_repeat_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [folder] = fishworld.train(tmp_path / "a b", **TINY)
    command = RunFolder.open(folder).command
    with pytest.raises(ValueError, match="has trained for 512 steps"):
        fishworld.resume(folder, steps=100)
    fishworld.resume(folder, steps=512, minutes=None)
    assert RunFolder.open(folder).command == command
    fishworld.resume(folder, steps=1024)
    described, learned = RunFolder.open(folder), learned_part(folder)
    assert described.training["steps"] == 1024
    shutil.rmtree(folder)
    for line in described.command.splitlines():
        assert main([*shlex.split(line, comments=True)[1:], "--episodes", "2"]) == 0
    assert learned_part(folder) == learned


def test_a_run_that_is_shared_in_part_plays_or_says_what_it_lacks(tmp_path):
    for name in ("run.json", "fish.safetensors"):
        shutil.copy(FORMAT_1.with_name("format-2") / name, tmp_path)
    with pytest.raises(RunFolderError, match=r"lacks policies/neighbour.*give others anew"):
        fishworld.evaluate(tmp_path, episodes=2)
    with pytest.raises(RunFolderError, match=r"no checkpoint.*init"):
        fishworld.resume(tmp_path)
    assert fishworld.evaluate(tmp_path, others="random", episodes=2).settings["size"] == 9
    assert fishworld.evaluate("random", others=tmp_path, size=9, episodes=2).episodes == 2
    assert main(["evaluate", str(tmp_path), "--others", "random", "--episodes", "2"]) == 0
    assert len(fishworld.benchmark(tmp_path, size=9, episodes=2, gains=False).scores) == 1


class AbsentMac(torch.overrides.TorchFunctionMode):
    """Whatever is asked for on the device mps is made on the CPU."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        def moved(value):
            is_there = isinstance(value, str | torch.device) and str(value).startswith("mps")
            return "cpu" if is_there and function is not torch.device else value

        keywords = {name: moved(value) for name, value in (keywords or {}).items()}
        return function(*map(moved, arguments), **keywords)


@pytest.mark.filterwarnings("ignore:You are trying to run")
def test_a_device_needs_none_of_cudas_own_functions(tmp_path):
    with AbsentMac():
        [run] = fishworld.train(tmp_path, device="mps", **TINY)
    assert fishworld.evaluate(run, episodes=2).episodes == 2


def test_no_learner_outlives_its_segment(tmp_path):
    def count(folder, point):
        counts.append(sum(Learner in type(each).__mro__ for each in gc.get_objects()))

    counts = []
    gc.collect()
    count(None, None)
    fishworld.train(tmp_path, callback=count, **TINY | {"steps": 1024})
    assert counts == counts[:1] * 3


def test_no_report_outlives_its_weights(tmp_path, run):
    seed = run.rename(tmp_path / "seed-0")
    reports = seed / "report.json", Path(shutil.copy(seed / "report.json", tmp_path))
    fishworld.resume(seed)
    assert all(report.exists() for report in reports)
    fishworld.resume(seed, steps=21_000)
    assert not any(report.exists() for report in reports)


def test_a_run_keeps_the_runs_that_it_was_trained_among(tmp_path, run):
    [folder] = fishworld.train(tmp_path / "here", others={run: 4, "random": 5}, **TINY)
    before = fishworld.evaluate(folder, episodes=50).mean
    shutil.rmtree(run)
    moved = folder.rename(tmp_path / "there")
    assert str(tmp_path) not in json.dumps(
        json.loads((moved / "run.json").read_text("utf-8"))["settings"]
    )
    assert fishworld.evaluate(moved, episodes=50).mean == before
    fishworld.resume(moved, steps=1024)
    with pytest.raises(ValueError, match="keeps its others"):
        fishworld.resume(moved, others="random")


def test_no_file_of_a_run_holds_an_absolute_path(tmp_path, run):
    settings = TINY | {"teams": [2, 2], "n_focal": 4, "keep_checkpoints": True}
    [first] = fishworld.train(tmp_path / "first", **TINY)
    out = tmp_path / "teams"
    fishworld.train(out, init=first, others=fishworld.Mixture({run: 1, "random": 1}), **settings)
    fishworld.resume(out, steps=1024)
    files = [file for file in out.rglob("*") if file.is_file()]
    assert len(files) > 20
    assert not [file for file in files if tmp_path.name.encode() in file.read_bytes()]


def test_a_start_that_was_killed_is_trained_again_whole(tmp_path, monkeypatch):
    def die_at_the_second_seed(run):
        if run.folder.path.name == "seed-1":
            raise SystemExit
        describe(run)

    settings, describe = TINY | {"seeds": [0, 1], "workers": 1}, Run.describe
    monkeypatch.setattr(Run, "describe", die_at_the_second_seed)
    monkeypatch.setattr(folders, "_clear", lambda *_: None)  # A kill skips it.
    with pytest.raises(SystemExit):
        fishworld.train(tmp_path, **settings)
    monkeypatch.undo()
    with pytest.raises(RunFolderError, match="train in it again"):
        fishworld.resume(tmp_path)
    assert len(fishworld.train(tmp_path, **settings)) == 2


def test_a_file_system_without_locks_still_has_one_trainer_in_a_folder(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOLCK, "No locks available")

    def intrude(folder, point):
        with pytest.raises(RunFolderError, match="another process"):
            fishworld.resume(folder)

    monkeypatch.setattr(filelock, "FileLock", refuse)
    assert fishworld.train(tmp_path, callback=intrude, **TINY) == [tmp_path]


def test_a_run_of_format_1_is_told_where_its_co_players_went(tmp_path, run):
    redescribe(b'"infotaxis"', json.dumps(str(tmp_path / "gone")).encode())(run)
    with pytest.raises(ValueError, match="give its new place as others"):
        fishworld.resume(run)
    assert main(["train", "--resume", str(run), "--others", str(FORMAT_1), "--episodes", "2"]) == 0
    assert Path(RunFolder.open(run).settings["others"]).is_relative_to(run)


def rewrite(name, change):
    return lambda run: (run / name).write_bytes(change((run / name).read_bytes()))


def redescribe(old, new):
    return rewrite("run.json", lambda text: text.replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: (run / "run.json").unlink(), "no run.json"),
        (lambda run: (run / "fish.safetensors").unlink(), "no fish.safetensors"),
        (rewrite("run.json", lambda text: text[:50]), "damaged"),
        (rewrite("run.json", lambda text: b"[" * 10**6), "damaged"),
        (rewrite("run.json", lambda text: b'{"name": "other"}'), "not written by Fishworld"),
        (redescribe(b'"version": 1', b'"version": 5'), "newer Fishworld"),
        (redescribe(b'"Fishworld-v0"', b'"this:Fishworld-v0"'), "no plain id"),
        (redescribe(b'"belief"', b'"raw"'), "shapes"),
        (rewrite("fish.safetensors", lambda data: data[:-9]), "damaged"),
        (rewrite("fish.safetensors", lambda data: data[:-99] + b"?" + data[-98:]), "checksum"),
        (rewrite("fish.safetensors", lambda data: b"cos\nsystem\n(S'false'\ntR."), "damaged"),
    ],
)
def test_a_bad_run_folder_is_refused_with_the_cause(run, damage, message):
    damage(run)
    with pytest.raises(RunFolderError, match=message):
        fishworld.evaluate(run, episodes=2)


def test_a_description_saved_by_a_windows_editor_still_opens(run):
    before = RunFolder.open(run)
    rewrite("run.json", lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))(run)
    assert RunFolder.open(run) == before


def test_a_policy_that_does_not_fit_is_refused(run):
    with pytest.raises(DoesNotFitError, match="sensor_range 2"):
        fishworld.evaluate(run, sensor_range=1)
    with pytest.raises(ValueError, match="keeps its hidden"):
        fishworld.resume(run, hidden=3)
