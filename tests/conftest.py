import os
from pathlib import Path

import pytest

# Tests run side by side, and the idle threads of torch and BLAS would spin on each other's cores.
os.environ["OMP_NUM_THREADS"] = "1"

import fishworld  # noqa: F401  Registers the environments.


@pytest.fixture(autouse=True)
def _subprocesses_find_the_package(monkeypatch):
    root = str(Path(__file__).parent.parent)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([root, os.environ.get("PYTHONPATH", root)]))
