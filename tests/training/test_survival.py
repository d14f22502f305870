"""Runs that are killed, interrupted, damaged, or from an earlier release."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fishworld
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.training.checkpoint import Checkpoint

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


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_is_usable_and_resumes_to_the_same_weights(tmp_path, undisturbed, stop):
    flags = [f"--{name}={value}".replace("_", "-") for name, value in SETTINGS.items()]
    process = subprocess.Popen(
        [sys.executable, "-m", "fishworld", "train", "--out", tmp_path, *flags],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "curve.csv").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(RunFolderError, match="another process"):
        fishworld.resume(tmp_path)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    errors = process.communicate()[1]
    assert "Traceback" not in errors
    assert ("--resume" in errors) == (stop == signal.SIGINT)

    assert 0 < Checkpoint.read(RunFolder.open(tmp_path)).steps < SETTINGS["steps"]
    assert fishworld.evaluate(tmp_path, episodes=5).episodes == 5
    fishworld.resume(tmp_path)
    assert any("exp_avg" in name for name in undisturbed[1])
    assert learned_part(tmp_path) == undisturbed


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "run")


def test_a_run_of_format_1_gives_its_recorded_figure_and_goes_on(run):
    recorded = json.loads((run / "report.json").read_text())["results"]["learner: seed 0"]
    result = fishworld.evaluate(run, episodes=recorded["episodes"])
    # Another processor may round a near tie the other way.
    assert result.mean == pytest.approx(recorded["mean"], abs=0.2 * recorded["stderr"])
    before = Checkpoint.read(RunFolder.open(run))
    fishworld.resume(run, steps=before.steps + 1)
    after = Checkpoint.read(RunFolder.open(run))
    assert after.curve[:-1] == before.curve
    assert after.curve[-1].mean < before.curve[-1].mean + 4 * before.curve[-1].stderr
    steps = [each.snapshots["fish"]["optimiser/0/step"] for each in (before, after)]
    assert steps[1] > steps[0] > 100


def test_a_kill_in_mid_write_leaves_the_previous_checkpoint_whole(run, monkeypatch):
    def die(descriptor):
        os.ftruncate(descriptor, 100)
        raise SystemExit

    before, folder = learned_part(run), RunFolder.open(run)
    monkeypatch.setattr(os, "fsync", die)
    with pytest.raises(SystemExit):
        Checkpoint({}, {}, []).write(folder)
    assert learned_part(run) == before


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
        (redescribe(b'"version": 1', b'"version": 2'), "newer Fishworld"),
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
    with pytest.raises(RunFolderError, match="sensor_range 2"):
        fishworld.evaluate(run, sensor_range=1)
    with pytest.raises(ValueError, match="keeps its hidden"):
        fishworld.resume(run, hidden=3)
