"""`fishworld.train` and `fishworld.resume`."""

import dataclasses
import importlib.metadata
import os
import platform
import shlex
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fishworld
from fishworld import registry
from fishworld.baselines.learned.map_features import is_map
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.baselines.learned.stored_settings import absolute, portable
from fishworld.baselines.learned.user_networks import introduce
from fishworld.checks import whole_number
from fishworld.digests import rules_digest
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.scenarios import world_of
from fishworld.policies.mixture import Mixture
from fishworld.policies.named import as_named, text_of
from fishworld.scenario import Scenario
from fishworld.training.assignment import job_for
from fishworld.training.command_line import command_for
from fishworld.training.driver import Callback, Run, drive
from fishworld.training.folders import check_unused, locked, runs_in, starting
from fishworld.training.job import Job
from fishworld.training.network import Network
from fishworld.training.segment import first_checkpoint, spent
from fishworld.training.settings import TrainingSettings
from fishworld.training.task_distribution import checked_grids, with_defaults
from fishworld.training.warm_start import network_settings, source_of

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
    network: type[Network] | str | None = None,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> list[Path]:
    """Train a policy in the new folder `out`, or with `seeds` in one subfolder each.

    Returns the run folders, which with `teams` are the teams'. `settings` are those of the
    environment and of training. `network` is your own subclass of `fishworld.training.Network`, or
    "module:Class". After each checkpoint, `callback` gets the run folder and the latest point of
    its curve. That point's `logs` map each step since the last call to all that was logged there.
    """
    _check_callback(callback)
    out, pool = Path(out).expanduser(), Workers(workers, ray)
    check_unused(out)
    typed: dict[str, Any] = settings | {"scenario": scenario}
    env, settings = world_of(scenario, env, settings)
    if not isinstance(scenario, str):  # A flag cannot hold an object, so spell its settings out.
        typed = dict(settings)
    if (init := TrainingSettings(init=settings.get("init")).init) is not None:
        source = source_of(init)
        env = source.env if env is None else env
        settings = network_settings(source, registry.game(env), settings) | settings
    env = registry.DEFAULT_ID if env is None else env
    job = _new_job(env, settings, network)
    _check_device(job.training, pool)
    job.check_tasks()

    typed = {"env": env, **typed, "network": _reference_to(network)}
    typed["vary"] = job.training.vary and checked_grids(typed["vary"])
    rules = rules_digest(job.settings)
    runs = []
    for path, seed in _folders(out, seeds, typed, job.training.seed).items():
        seeded = job.replace(seed=seed)
        command = command_for(typed | {"seed": seed})
        folder = RunFolder(path, job.settings.env, {}, {}, _versions(), command, rules)
        runs.append(Run(folder, seeded, first_checkpoint(seeded)))
    paths = [run.folder.path for run in runs]
    with locked(paths):
        with starting(out, paths):
            for run in runs:
                run.checkpoint.write(run.folder)
                run.describe()
        _print_settings(job, typed)
        drive(runs, pool, progress, callback)
    return [path for run in runs for path in run.policies]


def resume(
    folder: PathLike,
    *,
    env: str | None = None,
    network: type[Network] | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    **changes: Any,
) -> list[Path]:
    """Continue a run, or each seed's, from its checkpoint. New `steps` or `minutes` extend it.

    `env="module:Id"` imports an environment of your own, and `network` gives your network again.
    If a run of format 1 has lost the runs that it was trained among, name their new place as
    `others` or `partner`.
    """
    _check_callback(callback)
    out, pool = Path(folder).expanduser(), Workers(workers, ray)
    training = _changes_to_training(changes)
    paths = runs_in(out)
    folders = [RunFolder.open(path) for path in paths]
    if env is not None and registry.lookup(env).id != folders[0].env:
        raise BadValueError(f"a resumed run keeps its env, {folders[0].env}")
    if network is not None and not folders[0].training.get("network"):
        raise BadValueError(f"a resumed run keeps its network, and {out} has one of ours")
    network_class = None if network is None else introduce(network)
    modules = {"env": env, "network": _reference_to(network)}
    with locked(paths):
        runs = [Run.read(folder, network_class) for folder in folders]
        runs = [_resumed(run, training, changes, modules) for run in runs]
        for run in runs:  # Fail now, before any file changes.
            _check_device(run.job.training, pool)
            run.job.check_tasks()
            first_checkpoint(run.job.replace(init=None))
        for run in runs:
            run.describe()
        drive(runs, pool, progress, callback)
    return [path for run in runs for path in run.policies]


def _changes_to_training(changes: dict[str, Any]) -> dict[str, Any]:
    """Take those out of `changes`. A new budget of either kind replaces the whole old one."""
    training = {name: changes.pop(name) for name in CHANGEABLE if name in changes}
    budget = {name: training.pop(name, None) for name in _BUDGET}
    return training | budget if any(value is not None for value in budget.values()) else training


def _resumed(
    run: Run, changes: Mapping[str, Any], places: Mapping[str, Any], modules: Mapping[str, Any]
) -> Run:
    """The run as it will go on, with a budget and a command that stay true of its weights."""
    folder, checkpoint = run.folder, run.checkpoint
    rules = rules_digest(run.job.settings)
    if folder.rules not in (None, rules):
        raise RunFolderError(
            f"the rules of {folder.env} have changed since {folder.path} began, or this is another "
            "minor version of Python. To learn on from its weights, give it as a new run's init"
        )
    folder = dataclasses.replace(folder, rules=rules)
    job = run.job.replace(_relocated(run, places), **changes)
    before, after = run.job.training.as_keywords(), job.training.as_keywords()
    changed = {name for name in before if before[name] != after[name]}
    is_new_budget = any(after[name] for name in _BUDGET if name in changed)
    if is_new_budget and max(spent(job.training, checkpoint.steps, checkpoint.seconds)) > 1:
        raise BadValueError(
            f"{folder.path} has trained for {checkpoint.steps:,} steps and "
            f"{checkpoint.seconds / 60:.3g} minutes; a new budget is for the whole run, and must "
            "be more than that"
        )
    if changed:
        first = folder.command
        if "\n" not in first:
            first += f" --out {shlex.quote(portable(folder.path))}"
        if run.progress < 1:
            first += f"  # Stopped after {checkpoint.steps:,} steps."
        again = command_for({"resume": folder.path, **modules, **changes})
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


def _new_job(env: str, values: Mapping[str, Any], network: type[Network] | str | None) -> Job:
    """Sort a user's keywords into the settings of the environment and those of training."""
    registration = registry.lookup(env)
    kind = registration.game.settings
    training_names = [field.name for field in TrainingSettings.declared()]
    env_names = [field.name for field in kind.declared()]
    for name in values:
        if name in training_names and name in env_names:
            raise BadValueError(f"{name} is a setting both of training and of {env}; rename it")
        if name not in training_names and name not in env_names:
            raise BadTypeError(
                f"unknown setting {name!r}; those of training are {', '.join(training_names)}, "
                f"and those of {registration.id} are {', '.join(env_names)}"
            )
    of_training = {name: value for name, value in values.items() if name in training_names}
    of_env = {**registration.defaults, **{n: values[n] for n in env_names if n in values}}
    if values.get("teams") is not None:
        of_env = kind.for_many_agents(of_env)
    settings = registration.settings(of_env)

    if of_training.get("vary") is not None:
        grids = checked_grids(of_training["vary"])
        of_training["vary"] = with_defaults(grids, _derived_defaults(settings, of_env))
    network_class = None if network is None else introduce(network)
    if network_class is not None:
        of_training["network"] = network_class.__name__
    training = TrainingSettings(**of_training)
    job = job_for(settings.with_policies(_storable), training, network_class)
    return job.with_policies(_storable)


def _derived_defaults(settings: Any, given: Mapping[str, Any]) -> dict[str, None]:
    """The settings that were left as None, and then worked out from others.

    Each combination of `vary` must work them out again for itself.
    """
    unset = (f.name for f in settings.declared() if given.get(f.name, f.default) is None)
    return dict.fromkeys(name for name in unset if getattr(settings, name) is not None)


def _storable(policy: Any) -> Any:
    """A co-player in a form that a run folder can keep."""
    if isinstance(policy, str):
        return absolute(policy)
    is_mixture = isinstance(policy, Mixture)
    for member in policy.shares if is_mixture else [policy]:
        if not ((named := as_named(member)) and named.is_bare):
            raise BadTypeError(
                "a run folder cannot keep a function or model; give a name or a folder"
            )
    return policy if is_mixture else absolute(text_of(policy))


def _reference_to(network: type[Network] | str | None) -> str | None:
    if isinstance(network, type):
        return f"{network.__module__}:{network.__name__}"
    return network


def _print_settings(job: Job, typed: Mapping[str, Any]) -> None:
    """Say which defaults the run took, since those depend on its environment and its budget."""
    unsaid = (
        {"algorithm", "vary"} if is_map(job.training.inputs) else {"algorithm", "vary", "map_rate"}
    )
    chosen = [
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in job.training.as_keywords().items()
        if value and typed.get(name) is None and name not in unsaid
    ]
    text = f"Training {job.training.algorithm} in {job.settings.env}, with {', '.join(chosen)}"
    print(textwrap.fill(text, 100, subsequent_indent="  "), file=sys.stderr)


def _check_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise BadTypeError(f"callback must be a function of a folder and a point, not {callback!r}")


def _check_device(training: TrainingSettings, pool: Workers) -> None:
    if pool.ray is not None and training.device != "cpu":
        raise BadValueError(f"training on Ray uses the cpu, not device {training.device!r}")


def _folders(
    out: Path, seeds: Sequence[int] | None, typed: Mapping[str, Any], seed: int
) -> dict[Path, int]:
    """Each run's folder, with its seed."""
    if seeds is None:
        return {out: seed}
    if "seed" in typed:
        raise BadValueError("give seed or seeds, not both")
    if not hasattr(seeds, "__len__"):
        raise BadTypeError(f"seeds must be a list, such as [0, 1, 2], not {seeds!r}")
    whole_number("the number of seeds", len(seeds), 1, MAX_SEEDS)
    folders = {out / f"seed-{each}": TrainingSettings(seed=each).seed for each in seeds}
    if len(folders) < len(seeds):
        raise BadValueError(f"seeds must differ, but they are {list(seeds)}")
    return folders


def _versions() -> dict[str, str]:
    ours = {"python": platform.python_version(), "fishworld": fishworld.__version__}
    return ours | {name: importlib.metadata.version(name) for name in _PACKAGES}
