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
from fishworld.baselines.learned.stored_settings import absolute
from fishworld.checks import whole_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.scenarios import Scenario, world_of
from fishworld.policies.mixture import Mixture
from fishworld.policies.named import Named
from fishworld.training.assignment import job_for
from fishworld.training.driver import LOCK, Callback, Run, drive, locked
from fishworld.training.job import Job
from fishworld.training.segment import first_checkpoint, spent
from fishworld.training.settings import TrainingSettings
from fishworld.training.spread import as_words
from fishworld.training.warm_start import network_of, source_of

MAX_SEEDS = 100
CHANGEABLE = ("steps", "minutes", "device", "threads", "precision", "keep_checkpoints")
"""The settings that a resumed run may change."""
_BUDGET = ("steps", "minutes")
_PACKAGES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")

PathLike = str | os.PathLike[str]


def train(
    out: PathLike,
    *,
    env: str | None = None,
    scenario: Scenario | str | None = None,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> list[Path]:
    """Train in the new folder `out`, or with `seeds` in one subfolder each.

    Returns the run folders, which with `teams` are the teams'. `settings` are those of the
    environment and of training. After each checkpoint, `callback` gets its run folder and the new
    point of its curve.
    """
    _check_callback(callback)
    out, pool = Path(out).expanduser(), Workers(workers, ray)
    _check_unused(out)
    given = settings | {"scenario": scenario}
    env, settings = world_of(scenario, env, settings)
    given = given if isinstance(scenario, str) else dict(settings)  # A flag cannot hold an object.
    if (init := TrainingSettings(init=settings.get("init")).init) is not None:
        source = source_of(init)
        env = source.env if env is None else env
        settings = network_of(source, registry.game(env)) | settings
    env = registry.DEFAULT_ID if env is None else env
    job = _new_job(env, settings)
    _check_device(job.training, pool)
    job.check_spread()

    runs = []
    for path, seed in _folders(out, seeds, given, job.training.seed).items():
        seeded = job_for(job.settings, job.training.replace(seed=seed))
        command = _command({"env": env, **given, "vary": job.training.vary, "seed": seed})
        folder = RunFolder(path, job.settings.env, {}, {}, _versions(), command)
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
                for part in {run.folder.path / COPIES, *run.policies} - {run.folder.path}:
                    shutil.rmtree(part, ignore_errors=True)
                for file in (*run.folder.path.glob("*.safetensors"), run.folder.path / DESCRIPTION):
                    file.unlink(missing_ok=True)
            raise
        drive(runs, pool, progress, callback)
    return [path for run in runs for path in run.policies]


def resume(
    folder: PathLike,
    *,
    env: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    **changes: Any,
) -> list[Path]:
    """Continue a run, or each seed's, from its checkpoint. New `steps` or `minutes` extend it.

    `env="module:Id"` imports a game of your own. If a run of format 1 has lost the runs that it
    was trained among, name their new place as `others` or `partner`.
    """
    _check_callback(callback)
    out, pool = Path(folder).expanduser(), Workers(workers, ray)
    training = {name: changes.pop(name) for name in CHANGEABLE if name in changes}
    if budget := {name: training[name] for name in _BUDGET if training.get(name) is not None}:
        training |= dict.fromkeys(_BUDGET) | budget
    else:
        training = {name: value for name, value in training.items() if name not in _BUDGET}
    paths = runs_in(out)
    folders = [RunFolder.open(path) for path in paths]
    if env is not None and registry.lookup(env).id != folders[0].env:
        raise BadValueError(f"a resumed run keeps its env, {folders[0].env}")
    with locked(paths):
        runs = [_resumed(Run.read(folder), training, changes, env) for folder in folders]
        for run in runs:
            _check_device(run.job.training, pool)
            # Fail now, before any file changes.
            run.job.check_spread()
            first_checkpoint(job_for(run.job.settings, run.job.training.replace(init=None)))
        for run in runs:
            run.describe()
        drive(runs, pool, progress, callback)
    return [path for run in runs for path in run.policies]


def runs_in(out: Path) -> list[Path]:
    """The folder of each seed, or else `out` itself."""
    return sorted(each.parent for each in out.glob(f"seed-*/{DESCRIPTION}")) or [out]


def _resumed(
    run: Run, changes: Mapping[str, Any], places: Mapping[str, Any], env: str | None
) -> Run:
    """The run as it will go on, with a budget and a command that stay true of its weights."""
    before, checkpoint = run.job.training, run.checkpoint
    job = job_for(_relocated(run, places), before.replace(**changes))
    after = job.training.as_keywords()
    changed = {name for name, value in before.as_keywords().items() if value != after[name]}
    folder = run.folder
    is_new_budget = any(after[name] for name in _BUDGET if name in changed)
    if is_new_budget and max(spent(job.training, checkpoint.steps, checkpoint.seconds)) > 1:
        raise BadValueError(
            f"{folder.path} has trained for {checkpoint.steps:,} steps and "
            f"{checkpoint.seconds / 60:.3g} minutes; a new budget is for the whole run, and must "
            "be more than that"
        )
    if changed:
        out, first = shlex.quote(str(folder.path)), folder.command
        first += "" if "\n" in first else f" --out {out}"
        first += f"  # Stopped after {checkpoint.steps:,} steps." if run.progress < 1 else ""
        again = _command({"resume": folder.path, "env": env, **changes})
        folder = dataclasses.replace(folder, command=f"{first}\n{again}")
    return Run(folder, job, checkpoint)


def _relocated(run: Run, places: Mapping[str, Any]) -> Any:
    """The run's settings, in which only policies that are gone may be given anew."""
    settings = run.job.settings
    lost = [path for path in map(Path, settings.policies()) if path.anchor and not path.exists()]
    holders = settings.policy_holders()
    if fixed := [name for name in places if not (lost and name in holders)]:
        raise BadValueError(
            f"a resumed run keeps its {', '.join(fixed)}; only {', '.join(CHANGEABLE)} may change"
        )
    if lost and not places:
        raise BadValueError(
            f"{run.folder.path} was trained among {lost[0]}, which is gone: "
            f"give its new place as {' or '.join(holders)}"
        )
    return settings.replace(**places).with_policies(absolute)


def _check_unused(folder: Path) -> None:
    if folder.is_file() or any(p.name != LOCK and not p.is_dir() for p in folder.rglob("*")):
        raise FileExistsError(
            f"{folder} is not empty, and training never overwrites: choose another, or resume it"
        )


def _new_job(env: str, values: Mapping[str, Any]) -> Job:
    ours = TrainingSettings().as_keywords()
    registration = registry.lookup(env)
    world = {name: value for name, value in values.items() if name not in ours}
    if values.get("teams") is not None:
        world = registration.game.settings.for_many_agents({**registration.defaults, **world})
    settings = registration.settings(world)
    if both := values.keys() & ours.keys() & settings.as_keywords().keys():
        raise BadValueError(f"{min(both)} is a setting both of training and of {env}; rename it")
    training = TrainingSettings(**{name: values[name] for name in values if name in ours})
    return job_for(settings.with_policies(_kept), training).with_policies(_kept)


def _kept(policy: Any) -> Any:
    is_bare = isinstance(policy, Mixture) and all(
        isinstance(each, Named) and each.is_bare for each in policy.shares
    )
    if not (is_bare or isinstance(policy, str)):
        raise BadTypeError("a run folder cannot keep a function or model; give a name or a folder")
    return absolute(policy)


def _check_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise BadTypeError(f"callback must be a function of a folder and a point, not {callback!r}")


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
        if name == "vary" and value:
            words += ["--vary", *as_words(value)]
        elif isinstance(value, Mixture):
            value = ",".join(f"{each.name}={100 * p:.15g}%" for each, p in value.shares.items())
        elif isinstance(value, Mapping):
            value = ",".join(f"{policy}={count}" for policy, count in value.items())
        elif isinstance(value, tuple | list) and all(isinstance(each, int) for each in value):
            value = ",".join(map(str, value))
        if isinstance(value, str | int | float | os.PathLike):
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)
