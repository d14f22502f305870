"""A user's kernels are cached, and never run old code."""

import importlib
import os
import subprocess
import sys
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.extending import is_jitted

import fishworld
from fishworld import registry
from fishworld.kernels.cache import _UNTRACEABLE, _fingerprint
from fishworld.kernels.compiler import frozen_call, kernel

Counted = namedtuple("Counted", "counts record")
FILES = {
    "constants": """
from typing import NamedTuple
import numpy as np
GAIN = 2
TABLE = np.array([10, 20])
class Pair(NamedTuple):
    first: int
    second: int
""",
    "helpers": """
import constants
from fishworld.kernels.compiler import inline
@inline
def scaled(value, extra=0):
    return constants.GAIN * value + extra + 0
""",
    "mine": """
import numba
import constants, helpers
from constants import TABLE
from fishworld.kernels.compiler import kernel
@kernel
def score(pair):
    return helpers.scaled(pair.first) + TABLE[1]
@kernel
def other(pair):
    return helpers.scaled(pair.first)
""",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    yield tmp_path
    forget()
    monkeypatch.undo()
    numba.config.reload_config()


def forget():
    for name in FILES:
        sys.modules.pop(name, None)


def load():
    forget()
    return importlib.import_module("mine")


def run(name="score"):
    """The kernel's result from freshly imported files, and whether it came from the cache."""
    mine = load()
    kernel = getattr(mine, name)
    return kernel(mine.constants.Pair(1, 5)), bool(kernel.stats.cache_hits)


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("constants", "GAIN = 2", "GAIN = 3", 23),
        ("constants", "[10, 20]", "[10, 30]", 32),
        ("constants", "first: int\n    second", "second: int\n    first", 30),
        ("constants", "second", "renamed", 22),
        ("constants", "GAIN = 2", "def __getattr__(name): return {'GAIN': 4}.get(name)", 24),
        ("helpers", "extra + 0", "extra + 1", 23),
        ("helpers", "extra=0", "extra=7", 29),
        ("mine", "+ TABLE", "- TABLE", -18),
    ],
)
def test_an_edit_to_anything_that_a_kernel_uses_compiles_it_again(
    project, file, old, new, expected
):
    assert [run(), run()] == [(22, False), (22, True)]
    edit(project / f"{file}.py", old, new)
    assert [run(), run()] == [(expected, False), (expected, True)]


@pytest.mark.parametrize(
    "edits",
    [
        [("helpers", "@inline", "import numba.extending\n@numba.extending.register_jitable")],
        [("helpers", "@inline", "import numba\n@numba.njit(cache=True)")],
        [
            ("helpers", "value, extra=0", "value, module"),
            ("helpers", "constants.GAIN * value + extra", "module.GAIN * value"),
            ("mine", "pair.first", "pair.first, constants"),
        ],
    ],
)
def test_a_kernel_whose_callees_cannot_be_traced_is_not_cached(project, edits):
    for file, old, new in edits:
        edit(project / f"{file}.py", old, new)
    assert [run(), run()] == [(22, False), (22, False)]


def test_a_constant_patched_after_a_helper_was_compiled_does_not_spoil_the_cache(project):
    mine = load()
    mine.score(mine.constants.Pair(1, 5))
    mine.constants.GAIN = 3
    mine.other(mine.constants.Pair(1, 5))
    edit(project / "constants.py", "GAIN = 2", "GAIN = 3")
    assert run("other") == (3, False)


@pytest.mark.parametrize("compiler", [kernel, numba.njit])
def test_a_constant_that_is_patched_and_restored_does_not_spoil_the_cache(project, compiler):
    mine = load()
    scaled = mine.helpers.scaled
    mine.constants.GAIN = 3
    assert compiler(lambda value: scaled(value))(1) == 3
    mine.constants.GAIN = 2
    mine.other(mine.constants.Pair(1, 5))
    assert run("other") == (2, False)


def test_a_function_stays_uncached_once_a_constant_of_its_has_changed(project):
    mine = load()
    _fingerprint(mine.score, ())  # As when a kernel is loaded, and no helper is compiled.
    mine.constants.GAIN = 3
    mine.score(mine.constants.Pair(1, 5))
    mine.constants.GAIN = 2
    mine.other(mine.constants.Pair(1, 5))
    assert run("other") == (2, False)


def test_an_edit_to_a_declared_signature_is_noticed(project):
    edit(project / "helpers.py", "@inline", 'import numba\n@numba.njit("int64(int64)")')
    edit(project / "helpers.py", "value, extra=0", "value")
    edit(project / "helpers.py", "+ extra + 0", "+ 0.5")
    assert run("other")[0] == 2
    edit(project / "helpers.py", '"int64(', '"float64(')
    assert run("other")[0] == 2.5


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda whole: whole[:-9], lambda whole: whole[:900] + bytes(9) + whole[909:]],
    ids=["empty", "cut", "holed"],
)
def test_a_damaged_cache_heals(project, damage):
    run()
    [file] = project.rglob("*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(22, False), (22, True)]


def in_a_new_process(folder, program, *arguments):
    (folder / "script.py").write_text(program, "utf-8")
    variables = {"NUMBA_CACHE_DIR": str(folder), "PYTHONPATH": f"{fishworld.__path__[0]}/.."}
    command = [sys.executable, folder / "script.py", *arguments]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_closures_cached_by_different_processes_stay_apart(tmp_path):
    program = """
import os
from fishworld.kernels.compiler import kernel
def adding(amount):
    return kernel(lambda value: value + amount)
for amount in (1, 2):
    if not os.fork():
        adding(amount)(10)
        os._exit(0)
    os.wait()
first, last = adding(1), adding(2)
print(kernel(lambda value: (first(value), last(value)))(10), len(last.stats.cache_hits))
"""
    assert in_a_new_process(tmp_path, program) == "(11, 12) 1"


def test_a_scripts_kernels_work_in_a_worker_and_find_their_cache(tmp_path):
    program = """
import cloudpickle
from fishworld.kernels.compiler import Bound, inline, kernel, merged
@inline
def doubled(value):
    return 2 * value
@merged
def raised(value):
    return doubled(value) + 1
def adding(amount):
    return kernel(lambda value: raised(value) + amount)
bound = Bound(adding(100))
bound.call(0)
print(cloudpickle.dumps(bound).hex())
"""
    worker = """
import pickle, sys
bound = pickle.loads(bytes.fromhex(sys.argv[1]))
print(bound.call(5), len(bound._function.stats.cache_hits))
"""
    assert in_a_new_process(tmp_path, worker, in_a_new_process(tmp_path, program)) == "111 1"


def test_a_frozen_call_sees_its_arguments_as_they_are_now():
    counts, record = np.zeros(3), np.zeros(1, [("step", np.int16)])[0]

    @kernel
    def count(pair, nothing, is_on):
        pair.counts[1] += pair.record.step
        if pair.counts[1] > 5:
            raise ValueError("too many")
        return int(pair.counts[1]) if is_on and nothing is None else -1

    call = frozen_call(count, Counted(counts, record), None, True)
    record["step"] = 2
    assert (call(), call(), counts[1]) == (2, 4, 4)
    with pytest.raises(ValueError, match="too many"):
        call()


def test_every_kernel_of_ours_can_be_cached():
    for env in fishworld.ids():
        registry.settings_for(env)  # Imports the game.
    modules = [module for name, module in sys.modules.items() if name.startswith("fishworld.")]
    kernels = {each for module in modules for each in vars(module).values() if is_jitted(each)}
    assert len(kernels) > 20
    assert not [each for each in kernels if _UNTRACEABLE in _fingerprint(each, ())]
