import os
from pathlib import Path

import pytest

import fishworld  # noqa: F401  Registers the environments.


@pytest.fixture(autouse=True)
def _subprocesses_find_the_package(monkeypatch):
    root = str(Path(__file__).parent.parent)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([root, os.environ.get("PYTHONPATH", root)]))
