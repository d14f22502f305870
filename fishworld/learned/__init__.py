"""Trained policies, loaded from run folders and run without torch."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fishworld.learned.fish import LearnedFish
from fishworld.learned.run_folder import RunFolder, RunFolderError, shipped_names
from fishworld.settings.checks import one_of
from fishworld.settings.training import INPUTS
from fishworld.settings.world import SCRIPTED, WORLDS, WorldSettings


class DoesNotFitError(RunFolderError):
    """A trained policy cannot act in the world that it was asked to."""


def open_run(source: str | os.PathLike[str], scripted: tuple[str, ...] = SCRIPTED) -> RunFolder:
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a policy is a name, a run folder or a function, not {source!r}")
    if source not in shipped_names() and not (source and Path(source).expanduser().exists()):
        names = ", ".join([*scripted, *shipped_names()])
        raise ValueError(
            f"unknown policy {os.fspath(source)!r}; give a run folder or one of {names}"
        )
    return RunFolder.open(source)


def load(
    source: str | os.PathLike[str],
    settings: WorldSettings,
    seed: int | None = None,
    *,
    deterministic: bool = False,
) -> Callable[..., Any]:
    """The policy in a run folder, or a shipped one, for an environment with these settings."""
    run = open_run(source)
    if run.env not in WORLDS:
        raise DoesNotFitError(f"{source} was trained on {run.env}, and is no fish")
    if run.settings.get("sensor_range") != settings.sensor_range:
        raise DoesNotFitError(
            f"{source} was trained at sensor_range {run.settings.get('sensor_range')}, "
            f"and does not fit a world with sensor_range {settings.sensor_range}"
        )
    weights = run.read_tensors("fish")
    try:
        kind = one_of("inputs", run.training.get("inputs"), INPUTS)
        return LearnedFish(weights, kind, settings, seed, deterministic)
    except ValueError as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error
