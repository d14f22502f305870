"""Fishworld as users install it. The git URL gives the last commit, not the working tree."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import fishworld

pytestmark = pytest.mark.heavy

ROOT = Path(__file__).parents[2]
MAKE = """
import gymnasium as gym
env = gym.make("fishworld:Fishworld-v0")
env.reset(seed=0)
print(env.step(0)[0].tolist())
"""
EVALUATE = "evaluate social --episodes 20 --json"
TRAIN = "train --steps 512 --n-envs 8 --hidden 16 --size 9 --n-fish 2 --episodes 10"


def files_in(package):
    paths = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


class Installation:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONPATH", "NUMBA_CACHE_DIR")
        }
        venv.create(folder / "venv", with_pip=True)
        self.install(f"fishworld @ {url}")
        (self.package,) = folder.glob("venv/lib/*/site-packages/fishworld")

    def run(self, program, *arguments, cwd=None, check=True, **variables):
        outcome = subprocess.run(
            [self.folder / "venv" / "bin" / program, *arguments],
            cwd=cwd or self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
        )
        assert not (check and outcome.returncode), outcome.stderr
        return outcome

    def install(self, requirement):
        self.run("pip", "install", "--no-compile", requirement)

    def places(self, project):
        """Yields keywords for `run`: of a plain folder, then of a project with nowhere to cache."""
        for cache in list(self.package.rglob("__pycache__")):
            shutil.rmtree(cache) if cache.is_dir() else cache.unlink()
        yield {}
        assert list(self.package.rglob("*.kernel"))

        for name in ("envs", "wrappers", "baselines"):
            (project / name).mkdir()
            (project / name / "__init__.py").write_text(
                "raise SystemExit('the wrong package')", "utf-8"
            )
        # Permissions do not stop root, but nobody can make a folder where a file stands.
        for module in list(self.package.rglob("__init__.py")):
            shutil.rmtree(module.with_name("__pycache__"), ignore_errors=True)
            module.with_name("__pycache__").touch()
        (project / "home").touch()
        homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(project / "home"))
        yield {"cwd": project, "PYTHONPATH": str(project), **homes}
        assert not [*self.package.rglob("*.kernel"), *project.rglob("*.kernel")]


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    url = f"git+file://localhost{ROOT}"  # Older pips refuse it without a host.
    if request.param == "wheel":
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT],
            check=True,
        )
        url = next(folder.glob("*.whl")).as_uri()
    yield Installation(folder, url)
    shutil.rmtree(folder)  # Over a gigabyte, and pytest would keep it.


def test_every_file_is_installed_with_the_trained_policies(installed):
    assert files_in(installed.package) == files_in(ROOT / "fishworld")


def test_the_base_install_has_no_torch_and_names_the_extras(installed):
    packages = json.loads(installed.run("pip", "list", "--format", "json").stdout)
    assert not {package["name"] for package in packages} & {"torch", "ray", "minari"}
    for extra, command in {
        "train": "train",
        "record": "record random --dataset random-v0",
        "ray": "evaluate greedy --ray auto",
    }.items():
        refusal = installed.run("fishworld", *command.split(), check=False)
        assert f'pip install ".[{extra}]"' in refusal.stderr
        assert "Traceback" not in refusal.stderr


def test_the_base_install_gives_the_numbers_of_the_checkout(installed, tmp_path, capsys):
    exec(MAKE)
    observation = capsys.readouterr().out
    search_times = fishworld.evaluate("social", episodes=20).search_times.tolist()
    for place in installed.places(tmp_path):
        assert installed.run("python", "-c", MAKE, **place).stdout == observation
        result = json.loads(installed.run("fishworld", *EVALUATE.split(), **place).stdout)
        assert result["search_times"] == search_times


def test_the_record_extra_records(installed, tmp_path):
    installed.install(f"fishworld[record] @ {installed.url}")
    arguments = "record random --dataset random-v0 --episodes 2"
    installed.run("fishworld", *arguments.split(), MINARI_DATASETS_PATH=str(tmp_path))
    assert (tmp_path / "random-v0" / "data").is_dir()


def test_the_train_extra_trains(installed, tmp_path):
    # The release that is here already, so that no larger build is fetched.
    installed.install(f"torch=={importlib.metadata.version('torch').partition('+')[0]}")
    installed.install(f"fishworld[train] @ {installed.url}")
    for number, place in enumerate(installed.places(tmp_path)):
        out = tmp_path / f"run-{number}"
        installed.run("fishworld", *TRAIN.split(), "--out", out, **place)
        assert fishworld.evaluate(out, episodes=10).settings["size"] == 9
