import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "examples"
# These train for minutes, so tests/training runs them with small budgets.
LONG = {"intrinsic_reward.py", "signals.py", "spatial_memory.py"}
EXAMPLES = sorted({path.name for path in FOLDER.glob("*.py")} - {"local_ray.py"} - LONG)
# Each of these has an environment of its own.
APART = {"agilerl_vector.py": pytest.mark.agilerl, "benchmarl_mappo.py": pytest.mark.benchmarl}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=APART.get(name, pytest.mark.heavy)) for name in EXAMPLES]
)
def test_the_example_passes_its_own_checks(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # RLlib leaves its logs there.
    assert subprocess.check_output([sys.executable, FOLDER / name], cwd=tmp_path)
