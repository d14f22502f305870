"""Trained policies, loaded from run folders and run without torch."""

import dataclasses
import os
from pathlib import Path

from fishworld.baselines.learned.fish import LearnedFish
from fishworld.baselines.learned.player import LearnedPlayer
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError, shipped_names
from fishworld.checks import one_of, seed_or_entropy
from fishworld.envs.signalling.layout import difference
from fishworld.envs.signalling.settings import (
    ALICES,
    BOBS,
    GAMES,
    ROLES,
    SignallingSettings,
    game_settings,
)
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.settings import SCRIPTED, WORLDS, WorldSettings
from fishworld.training.settings import INPUTS


class DoesNotFitError(RunFolderError):
    """A trained policy cannot act in the environment that it was asked to."""


def open_run(source: str | os.PathLike[str], scripted: tuple[str, ...] = SCRIPTED) -> RunFolder:
    if not isinstance(source, str | os.PathLike):
        raise BadTypeError(f"a policy is a name, a run folder or a function, not {source!r}")
    if source not in shipped_names() and not (source and Path(source).expanduser().exists()):
        names = ", ".join([*scripted, *shipped_names()])
        raise BadValueError(
            f"unknown policy {os.fspath(source)!r}; give a run folder or one of {names}"
        )
    return RunFolder.open(source)


def load(
    source: str | os.PathLike[str],
    settings: WorldSettings,
    seed: int | None = None,
    *,
    deterministic: bool = False,
) -> LearnedFish:
    """The policy in a run folder, or a shipped one, for an environment with these settings."""
    if source in ALICES + BOBS:
        raise DoesNotFitError(f"{source!r} is no fish: it plays {', '.join(GAMES)}")
    run = open_run(source)
    if run.env not in WORLDS:
        raise DoesNotFitError(f"{source} was trained on {run.env}, and is no fish")
    if run.settings.get("sensor_range") != settings.sensor_range:
        raise DoesNotFitError(
            f"{source} was trained at sensor_range {run.settings.get('sensor_range')}, "
            f"and does not fit a world with sensor_range {settings.sensor_range}"
        )
    try:  # Its belief map must be made as it was in training.
        settings = dataclasses.replace(settings, likelihood=run.settings.get("likelihood"))
    except ValueError as error:
        raise DoesNotFitError(f"{source} was trained with a table of its own: {error}") from error
    weights = run.read_tensors("fish")
    try:
        kind = one_of("inputs", run.training.get("inputs"), INPUTS)
        return LearnedFish(weights, kind, settings, seed, deterministic)
    except ValueError as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error


def open_game_run(source: str | os.PathLike[str], scripted: tuple[str, ...]) -> RunFolder:
    run = open_run(source, scripted)
    if run.env not in GAMES:
        raise DoesNotFitError(f"{source} was trained on {run.env}, and is no Alice or Bob")
    return run


def roles_in(run: RunFolder) -> tuple[str, ...]:
    return tuple(role for role in ROLES if (run.path / f"{role}.safetensors").exists())


def load_player(
    source: str | os.PathLike[str],
    settings: SignallingSettings,
    seed: int | None = None,
    *,
    deterministic: bool = False,
) -> LearnedPlayer:
    """The player of `settings.role` in a run folder, or a shipped one."""
    role = settings.role
    run = open_game_run(source, ALICES if role == "alice" else BOBS)
    if (held := roles_in(run)) and role not in held:
        raise DoesNotFitError(f"{source} holds a trained {held[0]}, but no {role}")
    try:
        trained = game_settings(run.env, **run.settings | {"role": role, "partner": None})
    except (TypeError, ValueError) as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error
    if cause := difference(trained, settings):
        raise DoesNotFitError(f"{source} was trained on another game, {run.env}: {cause}")
    weights = run.read_tensors(role)
    checked_seed = None if seed is None else seed_or_entropy(seed)
    try:
        return LearnedPlayer(weights, settings, checked_seed, deterministic)
    except ValueError as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error
