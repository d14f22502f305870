"""Which kind of `Job` trains a game."""

import functools
from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.grid.settings import GridSettings
from fishworld.training.job import Job
from fishworld.training.settings import TrainingSettings
from fishworld.training.signalling import SignallingJob
from fishworld.training.teams import FishTeamsJob, TeamsJob


@functools.singledispatch
def _usual_job(settings: Any, training: TrainingSettings) -> Job:
    return Job(settings, training)


_usual_job.register(SignallingSettings, SignallingJob)


def job_for(settings: Any, training: TrainingSettings) -> Job:
    """The game's own job, or else the one for its kind of settings."""
    if training.teams:
        kind = FishTeamsJob if isinstance(settings, GridSettings) else TeamsJob
        return kind(settings, training)
    return registry.load(settings.game.training or _usual_job)(settings, training)


def job_in(run: RunFolder) -> Job:
    registration = registry.lookup(run.env)
    unused = {} if registration.game.inputs else {"inputs": None}  # Format 1 named some anyway.
    try:
        training = TrainingSettings.from_keywords(run.training | unused)
        return job_for(registration.settings(run.settings), training)
    except (TypeError, ValueError) as error:
        raise RunFolderError(f"{run.path} has damaged settings: {error}") from error
