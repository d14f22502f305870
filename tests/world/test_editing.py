"""What the page on extending promises of an edit to the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fishworld

SWIM_EAST = """
import gymnasium as gym, fishworld
world, scene = {"n_fish": 1}, {"options": {"food": (0, 6), "positions": [(0, 0)]}}
single, vector = gym.make("Fishworld-v0", **world), gym.make_vec("Fishworld-v0", 1, **world)
parallel, batch = fishworld.parallel_env(**world), fishworld.Simulator(1, copy=False, **world)
for env, action, read in [
    (single, 1, float),
    (vector, [1], lambda rewards: rewards[0]),
    (parallel, {"fish_0": 1}, lambda rewards: rewards["fish_0"]),
    (batch, [[1]], lambda rewards: rewards[0, 0]),
]:
    env.reset(**scene)
    print(*(read(env.step(action)[1]) for _ in range(4)))
"""


def test_an_edited_reward_is_what_every_interface_gives(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "trained")
    shutil.copytree(Path(fishworld.__file__).parent, tmp_path / "fishworld", ignore=ignored)
    rules = tmp_path / "fishworld/envs/search/rules.py"
    old, new = "-1.0 if fish.steps else 0.0", "10.0 if fish.finished else -1.0 * fish.column"
    rules.write_text(rules.read_text("utf-8").replace(old, new), "utf-8")
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", SWIM_EAST]
    output = subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    assert output.splitlines() == ["-1.0 -2.0 -3.0 10.0"] * 4
