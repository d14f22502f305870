import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fishworld

PROGRAM = """
import numpy as np
from fishworld.baselines.learned.layers import SAMPLER, draw_uniforms
out = np.zeros((1, 1))
draw_uniforms(np.zeros(1, SAMPLER), np.zeros(1, np.int64), out)
print(out.item(), len(draw_uniforms.stats.cache_hits))
"""


@pytest.fixture
def copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "trained")
    shutil.copytree(Path(fishworld.__file__).parent, tmp_path / "fishworld", ignore=ignored)
    return tmp_path


def run(folder, program=PROGRAM, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=folder, env=inherited | variables, text=True
    )
    return [float(word) for word in output.split()]


def test_the_cache_is_used_until_a_callee_in_another_file_changes(copy):
    value, hits = run(copy)
    assert (hits, run(copy)) == (0, [value, 1])
    streams = copy / "fishworld/kernels/streams.py"
    streams.write_text(streams.read_text("utf-8").replace("2.0**-53", "2.0**-54"), "utf-8")
    assert run(copy) == [value / 2, 0]


def test_kernels_work_with_no_writable_cache(copy):
    # Files where the cache folders would go, since permissions do not stop root.
    blocker = copy / "fishworld/baselines/learned/__pycache__"
    blocker.touch()
    value, _ = run(copy, HOME=str(blocker), XDG_CACHE_HOME=str(blocker))
    assert 0 < value < 1
    assert not list(copy.rglob("*.kernel"))


def test_importing_loads_no_heavy_package(tmp_path):
    program = """
import sys, fishworld, fishworld.baselines, fishworld.wrappers, fishworld.cli.evaluate
fishworld.evaluate, fishworld.benchmark, fishworld.parallel_env, fishworld.signalling_env
print(len(sys.modules.keys() & {"torch", "ray", "matplotlib", "pygame"}))
"""
    assert run(tmp_path, program) == [0]


@pytest.mark.heavy
def test_fresh_and_cached_kernels_agree_to_the_last_digit(copy):
    program = "import fishworld; print(*fishworld.evaluate('greedy', episodes=600).returns)"
    assert run(copy, program) == run(copy, program)
