import contextlib
import os
from pathlib import Path

import pytest

# Tests run side by side, and the idle threads of torch and BLAS would spin on each other's cores.
os.environ["OMP_NUM_THREADS"] = "1"

import gymnasium
import pettingzoo

from fishworld import registry


@contextlib.contextmanager
def _forgetting_new_ids():
    """On leaving, Fishworld, Gymnasium and PettingZoo know just the ids that they knew before."""
    tables = [registry._REGISTRY, gymnasium.registry]
    if hasattr(pettingzoo, "register"):  # PettingZoo 1.25 has no registry.
        tables += [pettingzoo.aec_registry, pettingzoo.parallel_registry]
    before = [dict(table) for table in tables]
    yield
    for table, entries in zip(tables, before, strict=True):
        table.clear()
        table.update(entries)


@pytest.fixture
def own_registry():
    """Ids that the test registers are forgotten after it."""
    with _forgetting_new_ids():
        yield


@pytest.fixture(scope="module")
def own_registry_for_module():
    """Ids that a file's tests and fixtures register are forgotten after its last test."""
    with _forgetting_new_ids():
        yield


@pytest.fixture(autouse=True)
def _subprocesses_find_the_package(monkeypatch):
    root = str(Path(__file__).parent.parent)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([root, os.environ.get("PYTHONPATH", root)]))
