import json
import sys

import pytest

import fishworld
from fishworld.cli import COMMANDS, main


def evaluated(capsys, line):
    assert main(["evaluate", "--json", "--episodes", "30", *line.split()]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("size", ["11 17", "11x17", "11,17"])
def test_json_has_the_results_fields(capsys, size):
    printed = evaluated(capsys, f"social --size {size} --others social=5,random=4")
    mix = {"social": 5, "random": 4}
    result = fishworld.evaluate("social", size=(11, 17), others=mix, episodes=30)
    assert printed["search_times"] == result.search_times.tolist()
    for field in ("mean", "stderr", "truncated"):
        assert printed[field] == getattr(result, field)


def test_signalling_settings_have_flags(capsys):
    printed = evaluated(capsys, "random --env SignallingPersuade-v0 --lying --rounds 2")
    assert (printed["settings"]["lying"], printed["settings"]["rounds"]) == (True, 2)


def test_a_policy_can_come_from_a_module_in_the_current_folder(capsys, tmp_path, monkeypatch):
    (tmp_path / "my_fish.py").write_text("def east(observation):\n    return 1\n", "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert evaluated(capsys, "my_fish:east --max-steps 30")["truncated"] > 0.5


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(capsys, command):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0
    assert f"fishworld {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("swim", "unknown command"),
        ("evaluate infotaxi", "infotaxis"),
        ("evaluate nowhere:act", "No module named 'nowhere'"),
        ("evaluate math:pi", "must be a function"),
        ("evaluate math:sqrt", "failed on an episode"),
        ("evaluate random --size 3", "5 to 1,024"),
        ("evaluate random --n-fish many", "not 'many'"),
        ("evaluate random --observe-prob nan", "observe_prob"),
        ("evaluate random --rounds 2", "unknown setting or argument --rounds"),
        ("evaluate random --episodes 100000000 --n-fish 9999 --n-focal 9999", "GiB"),
        ("evaluate social --likelihood missing.npy", "missing.npy"),
        ("benchmark", "at least one policy"),
        ("benchmark sweep plannr", "plannr"),
        ("benchmark sweep --scenarios pond", "alone-v0"),
        ("train --resume missing", "no run.json"),
        ("train --steps -1", "steps"),
    ],
)
def test_a_mistake_gets_one_message(capsys, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith("fishworld: ")
    assert cause in message
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_gives_the_install_command(capsys, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("fishworld.training")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "filelock", None)
    assert main(["train"]) == 1
    assert 'pip install ".[train]"' in capsys.readouterr().err
