"""`fishworld.train` and `fishworld.resume`."""

import dataclasses
import importlib.metadata
import os
import platform
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fishworld
from fishworld import registry
from fishworld.baselines.learned.run_folder import COPIES, DESCRIPTION, RunFolder
from fishworld.baselines.learned.stored_settings import OTHER_AGENTS, with_absolute_folders
from fishworld.checks import whole_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.scenarios import scenario_named
from fishworld.grid.settings import GridSettings
from fishworld.training.driver import LOCK, Run, drive, locked
from fishworld.training.job import Job, checked_settings
from fishworld.training.recipes import completed
from fishworld.training.segment import first_checkpoint
from fishworld.training.settings import TrainingSettings

MAX_SEEDS = 100
CHANGEABLE = ("steps", "minutes", "device", "threads")
"""The settings that a resumed run may change."""
_PACKAGES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")

PathLike = str | os.PathLike[str]


def train(
    out: PathLike,
    *,
    env: str = "Fishworld-v0",
    scenario: str | None = None,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> list[Path]:
    """Train in the new folder `out`, or with `seeds` in one subfolder each.

    Returns the run folders. `settings` are those of the environment and of `TrainingSettings`.
    """
    out, pool = Path(out).expanduser(), Workers(workers, ray)
    _check_unused(out)
    given = dict(settings)
    if scenario is not None:
        if env != "Fishworld-v0":
            raise BadValueError(f"a scenario sets its own world, so it cannot have env {env!r}")
        settings = scenario_named(scenario).settings | settings
        given["scenario"] = scenario
    job = _new_job(env, settings)
    _check_device(job.training, pool)

    runs = []
    for path, seed in _folders(out, seeds, given, job.training.seed).items():
        training = dataclasses.replace(job.training, seed=seed)
        command = _command({"env": env, **given, "seed": seed})
        folder = RunFolder(
            path, env, job.settings.as_keywords(), vars(training), _versions(), command
        )
        seeded = dataclasses.replace(job, training=training)
        runs.append(Run(folder, seeded, first_checkpoint(seeded)))
    with locked(run.folder.path for run in runs):
        for run in runs:
            _check_unused(run.folder.path)  # Another run may have begun there meanwhile.
        try:
            for run in runs:
                run.checkpoint.write(run.folder)
                run.describe()
        except BaseException:  # Half a start could neither be resumed nor be trained in again.
            for run in runs:
                shutil.rmtree(run.folder.path / COPIES, ignore_errors=True)
                for file in (*run.folder.path.glob("*.safetensors"), run.folder.path / DESCRIPTION):
                    file.unlink(missing_ok=True)
            raise
        drive(runs, pool, progress)
    return [run.folder.path for run in runs]


def resume(
    folder: PathLike,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **changes: Any,
) -> list[Path]:
    """Continue a run, or each seed's, from its checkpoint. New `steps` or `minutes` extend it.

    If a run of format 1 has lost the runs that it was trained among, name their new place as
    `others` or `partner`.
    """
    out, pool = Path(folder).expanduser(), Workers(workers, ray)
    places = {name: changes.pop(name) for name in OTHER_AGENTS if name in changes}
    if fixed := [name for name in changes if name not in CHANGEABLE]:
        raise BadValueError(
            f"a resumed run keeps its {', '.join(fixed)}; only {', '.join(CHANGEABLE)} may change"
        )
    if "steps" in changes or "minutes" in changes:
        changes = {"steps": None, "minutes": None} | changes
    paths = sorted(each.parent for each in out.glob(f"seed-*/{DESCRIPTION}")) or [out]
    folders = [_relocated(RunFolder.open(path), places) for path in paths]
    with locked(paths):
        runs = [Run.read(folder) for folder in folders]
        for run in runs:
            training = completed(dataclasses.replace(run.job.training, **changes), run.job.settings)
            _check_device(training, pool)
            run.job = dataclasses.replace(run.job, training=training)
            first_checkpoint(run.job)  # Fail now, before any file changes.
        for run in runs:
            run.describe()
        drive(runs, pool, progress)
    return paths


def _relocated(folder: RunFolder, places: Mapping[str, Any]) -> RunFolder:
    for name in OTHER_AGENTS:
        held = folder.settings.get(name)
        paths = [Path(each) for each in (held if isinstance(held, dict) else [held]) if each]
        lost = [path for path in paths if path.is_absolute() and not path.exists()]
        if lost and name not in places:
            raise BadValueError(
                f"{folder.path} was trained among {lost[0]}, which is gone: "
                f"give its new place as {name}"
            )
        if name in places and not lost:
            raise BadValueError(f"a resumed run keeps its {name}")
    return dataclasses.replace(folder, settings=folder.settings | with_absolute_folders(places))


def _check_unused(folder: Path) -> None:
    if folder.is_file() or any(p.name != LOCK and not p.is_dir() for p in folder.rglob("*")):
        raise FileExistsError(
            f"{folder} is not empty, and training never overwrites: choose another, or resume it"
        )


def _new_job(env: str, values: Mapping[str, Any]) -> Job:
    learning = {name: value for name, value in values.items() if name in vars(TrainingSettings())}
    rest = {name: value for name, value in values.items() if name not in learning}
    for name in OTHER_AGENTS:
        if callable(rest.get(name)):
            raise BadTypeError(
                f"a run folder cannot keep a function as {name}; give a name or folder"
            )
    if not issubclass(registry.game(env).settings, GridSettings) and learning.keys() & {
        "inputs",
        "turn_cost",
    }:
        raise BadValueError(f"inputs and turn_cost are settings for fish, not for {env}")
    settings = checked_settings(env, with_absolute_folders(rest))
    return Job(env, settings, completed(TrainingSettings(**learning), settings))


def _check_device(training: TrainingSettings, pool: Workers) -> None:
    if pool.ray is not None and training.device != "cpu":
        raise BadValueError(f"training on Ray uses the cpu, not device {training.device!r}")


def _folders(
    out: Path, seeds: Sequence[int] | None, given: Mapping[str, Any], seed: int
) -> dict[Path, int]:
    if seeds is None:
        return {out: seed}
    if "seed" in given:
        raise BadValueError("give seed or seeds, not both")
    whole_number("the number of seeds", len(seeds), 1, MAX_SEEDS)
    folders = {out / f"seed-{each}": TrainingSettings(seed=each).seed for each in seeds}
    if len(folders) < len(seeds):
        raise BadValueError(f"seeds must differ, but they are {list(seeds)}")
    return folders


def _versions() -> dict[str, str]:
    ours = {"python": platform.python_version(), "fishworld": fishworld.__version__}
    return ours | {name: importlib.metadata.version(name) for name in _PACKAGES}


def _command(given: Mapping[str, Any]) -> str:
    """The command line that trains the same run. Arrays have no flag, and stand in the settings."""
    words = ["fishworld", "train"]
    for name, value in given.items():
        if isinstance(value, Mapping):
            value = ",".join(f"{policy}={count}" for policy, count in value.items())
        elif name == "size" and not isinstance(value, int):
            value = "x".join(map(str, value))
        if isinstance(value, str | int | float | os.PathLike):
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)
