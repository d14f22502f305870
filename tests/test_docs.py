import importlib
import re
import subprocess
import sys
import types
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import fishworld
from fishworld.evaluation.scenarios import SCENARIOS
from scripts import docs

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
SHRUNK = {"STEPS": 1, "TOTAL_STEPS": 1000, "EPISODES": 8}
PUBLIC_MODULES = ["drawing", "information", "jax", "scripting", "training", "worlds", "wrappers"]


def samples(name):
    return re.findall(
        r"^```python\n(.*?)^```", PAGES[name].read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def shrunk(sample, constants):
    for constant, value in constants.items():
        sample = re.sub(rf"^{constant} = .*", f"{constant} = {value}", sample, flags=re.M)
    return sample


# The tutorial's samples run as a notebook, below.
@pytest.mark.parametrize("name", sorted(filter(samples, PAGES.keys() - {"tutorial.md"})))
def test_code_samples_run(name, tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("__main__")  # A real module, so that its classes can be pickled.
    monkeypatch.setitem(sys.modules, "__main__", script)
    for sample in samples(name):
        exec(compile(shrunk(sample, SHRUNK), name, "exec"), vars(script))


def test_the_notebook_has_the_tutorials_code():
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    cells = [cell.source + "\n" for cell in notebook.cells if cell.cell_type == "code"]
    assert cells == samples("tutorial.md")


def test_the_notebook_runs_and_plays_an_edited_rule(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # So that the kernel draws inline.
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        cell.source = shrunk(cell.source, SHRUNK | {"EPISODES": 40})

    # The tutorial promises that this edit brings back the scores of the original environment.
    [with_rule] = [cell.source for cell in cells if "def notice" in cell.source]
    edited = with_rule.replace("<= 1", "<= 4")
    compare = '(murky["planner"].scores == results["planner"].scores).all().item()'
    before, again, after = map(nbformat.v4.new_code_cell, [compare, edited, compare])
    notebook.cells += [before, again, after]
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()

    assert before.outputs[0].data["text/plain"] == "False"
    assert after.outputs[0].data["text/plain"] == "True"
    assert [output.output_type for output in again.outputs] == ["execute_result"]  # No warning.
    shown = str([output.get("data") for cell in cells for output in cell.outputs])
    for wanted in ("data:image/gif", "image/png", "<table", "±"):
        assert wanted in shown


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\(<?(?!https?:|#)([^)#>]+)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


@pytest.mark.parametrize("name", docs.PAGES)
def test_generated_pages_are_up_to_date(name):
    is_current = (docs.DOCS / name).read_text("utf-8") == docs.PAGES[name]()
    assert is_current, f"docs/{name} is out of date: run `python scripts/docs.py`"


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_the_reference_explains_every_public_name(module):
    text = PAGES["reference.md"].read_text("utf-8")
    sections = [
        section
        for section in text.split("\n## ")
        if f"`fishworld.{module}`" in section.partition("\n")[0]
    ]
    explained = set()
    for section in sections:
        introduction, *entries = section.split("\n### ")
        explained.update(re.findall(r"`(\w+)`(?=[^|\n]*\| \w)", introduction))
        for entry in entries:
            heading, _, body = re.sub(r"```.*?```", "", entry, flags=re.DOTALL).partition("\n")
            if re.match(r"\s*[^-\s]", body):  # A sentence, and not just a list of members.
                explained.add(heading.strip("`"))
    assert set(importlib.import_module(f"fishworld.{module}").__all__) - explained == set()


@pytest.mark.parametrize(
    ("name", "terms"), [("scenarios.md", SCENARIOS), ("README.md", fishworld.ids())]
)
def test_every_scenario_and_id_is_documented(name, terms):
    text = PAGES[name].read_text("utf-8")
    assert [term for term in terms if f"`{term}`" not in text] == []


def test_the_citation_is_of_this_version():
    assert f"\nversion: {fishworld.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_train_py_is_the_train_command():
    usage = subprocess.check_output([sys.executable, ROOT / "train.py", "--help"], text=True)
    assert "--resume" in usage
