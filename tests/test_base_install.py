"""The base install needs none of the optional libraries, and says which extra brings each."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

OPTIONAL = ("jax", "jaxlib", "jaxmarl", "pandas", "IPython", "ipywidgets", "torch")

PROGRAM = f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL}))  # Importing any of them now fails.

import gymnasium
import fishworld
from fishworld.errors import MissingExtraError

env = gymnasium.make("Fishworld-v0")
env.reset(seed=0)
env.step(0)
simulator = fishworld.Simulator(2)
simulator.reset(seed=0)
simulator.restore(simulator.snapshot())
print(fishworld.evaluate("infotaxis", episodes=20, workers=1, progress=True))

for name in dir(fishworld):
    try:
        getattr(fishworld, name)
    except MissingExtraError as error:
        print(name, "lacks:", error)
"""


def test_the_declared_requirements_name_no_optional_library():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    names = {re.match(r"[\w-]+", each)[0].lower() for each in project["project"]["dependencies"]}
    assert "numpy" in names
    assert not names & {name.lower() for name in OPTIONAL}


def test_all_but_jax_and_training_load_without_the_optional_libraries():
    output = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", PROGRAM], encoding="utf-8"
    )
    extras = dict(re.findall(r"^(\w+) lacks: .*pip install \"\.\[(\w+)\]\"", output, re.MULTILINE))
    assert "±" in output
    assert extras.pop("jax") == "jax"
    assert set(extras.values()) == {"train"}
