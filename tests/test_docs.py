import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

import fishworld
from fishworld.evaluation.scenarios import SCENARIOS
from scripts import docs

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
SHRUNK = {"STEPS": 1, "EPISODES": 8}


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
        for constant, value in SHRUNK.items():
            sample = re.sub(rf"^{constant} = .*", f"{constant} = {value}", sample, flags=re.M)
        exec(compile(sample, name, "exec"), namespace)


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\(<?(?!https?:|#)([^)#>]+)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


@pytest.mark.parametrize("name", docs.PAGES)
def test_generated_pages_are_up_to_date(name):
    is_current = PAGES[name].read_text("utf-8") == docs.PAGES[name]()
    assert is_current, f"docs/{name} is out of date: run `python scripts/docs.py`"


@pytest.mark.parametrize(
    ("name", "terms"), [("evaluation.md", SCENARIOS), ("README.md", fishworld.ids())]
)
def test_every_scenario_and_id_is_documented(name, terms):
    text = PAGES[name].read_text("utf-8")
    assert [term for term in terms if f"`{term}`" not in text] == []


def test_the_citation_is_of_this_version():
    assert f"\nversion: {fishworld.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_train_py_is_the_train_command():
    usage = subprocess.check_output([sys.executable, ROOT / "train.py", "--help"], text=True)
    assert "--resume" in usage
