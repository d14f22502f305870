import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

import fishworld
from fishworld.evaluation.scenarios import SCENARIOS
from fishworld.training.settings import TrainingSettings

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def samples(name):
    return re.findall(
        r"^```python\n(.*?)^```", PAGES[name].read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("name", sorted(filter(samples, PAGES)))
def test_code_samples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("__main__")  # A real module, so that its classes can be pickled.
    monkeypatch.setitem(sys.modules, "__main__", script)
    monkeypatch.setattr("fishworld.registry._REGISTRY", fishworld.registry._REGISTRY.copy())
    namespace = vars(script)
    for sample in samples(name):
        exec(compile(sample, name, "exec"), namespace)


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\(<?(?!https?:|#)([^)#>]+)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("fishworld.md", fishworld.registry.settings_for("Fishworld-v0").as_keywords()),
        ("training.md", TrainingSettings().as_keywords()),
        ("evaluation.md", SCENARIOS),
    ],
)
def test_every_setting_and_scenario_is_documented(name, terms):
    text = PAGES[name].read_text("utf-8")
    assert [term for term in terms if f"`{term}`" not in text] == []


def test_train_py_is_the_train_command():
    usage = subprocess.check_output([sys.executable, ROOT / "train.py", "--help"], text=True)
    assert "--resume" in usage
