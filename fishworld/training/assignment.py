"""Which kind of `Job` trains a run."""

from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.baselines.learned.user_networks import given_networks
from fishworld.grid.settings import GridSettings
from fishworld.training.checkpoint import Checkpoint
from fishworld.training.job import Job
from fishworld.training.network import Network
from fishworld.training.playing import network_of_run
from fishworld.training.settings import TrainingSettings
from fishworld.training.teams import FishTeamsJob, TeamsJob


def job_for(settings: Any, training: TrainingSettings, network: type[Network] | None = None) -> Job:
    """A job for teams, or the environment's own, or else the usual one."""
    kind: Any = registry.load(settings.game.training or Job)
    if training.teams:
        kind = FishTeamsJob if isinstance(settings, GridSettings) else TeamsJob
    job: Job = kind(settings, training, network)
    return job


def job_in(run: RunFolder, network: type[Network] | None = None) -> Job:
    """The job that a run folder describes, with a user's `network` if it is given again."""
    registration = registry.lookup(run.env)
    try:
        # Older formats did not record this sample. `Run.read` takes it from their curve.
        values = {"validation_episodes": 1_000} | run.training | {"inputs": run.inputs}
        training = TrainingSettings.from_keywords(values)
        job = job_for(registration.settings(run.settings), training)
    except (TypeError, ValueError) as error:
        raise RunFolderError(f"{run.path} has damaged settings: {error}") from error
    if training.network:
        role = job.roles[0]
        weights = Checkpoint.read(run).actors[role]
        # Another class may act alike and yet have another extra loss, so the name must fit too.
        namesakes = [kind for kind in given_networks() if kind.__name__ == training.network]
        candidates = [network] if network else namesakes
        job.network = network_of_run(run, weights, job.settings_of(role, {}), candidates).kind
        job = job.replace(network=job.network.__name__)
    return job
