"""`init`: a new run that starts from another's weights."""

from typing import Any

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.inputs import OBSERVATION, NetworkInputs
from fishworld.baselines.learned.policy import check_kind_of_environment
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.policies.named import policy, run_of
from fishworld.protocols import Game
from fishworld.training.job import Job
from fishworld.training.learner import Learner, Tensors
from fishworld.training.playing import PROBE
from fishworld.training.settings import OUR_ALGORITHMS


def source_of(init: str) -> RunFolder:
    if not (run := run_of(policy(init))):
        raise BadValueError(f"init must be a run folder or a learned baseline, which {init} is not")
    return run


def network_settings(source: RunFolder, game: Game, given: dict[str, Any]) -> dict[str, Any]:
    """The settings that give a new network the form of the source's."""
    settings = {name: source.training.get(name) for name in ("algorithm", "hidden")}
    if source.inputs in (OBSERVATION, *game.inputs):
        settings["inputs"] = source.inputs
    if given.get("algorithm", settings["algorithm"]) in OUR_ALGORITHMS:
        settings["memory"] = bool(source.training.get("memory"))
    return settings


def warm_start(job: Job, role: str, learner: Learner) -> None:
    """Give the learner its policy. The optimisers, and our own critics, begin afresh."""
    init = job.training.init or ""
    source = source_of(init)
    if source.training.get("teams") and (source.path / role).is_dir():
        source = RunFolder.open(source.path / role)
    try:
        weights = _weights_in(source, role)
        _check_inputs(job, role, source, learner)
        _check_shapes(job, source, weights, learner.actor_weights())
    except DoesNotFitError as error:
        raise DoesNotFitError(f"init {init} does not fit: {error}") from None
    learner.adopt(weights)


def _weights_in(source: RunFolder, role: str) -> Tensors:
    for name in (role, registry.game(source.env).agent_name):
        if source.has_tensors(name):
            return source.read_tensors(name)
    source.refuse_if_teams()
    raise DoesNotFitError(f"it was trained on {source.env}, and holds no {role}")


def _check_inputs(job: Job, role: str, source: RunFolder, learner: Learner) -> None:
    """Weights of equal shapes can still stand for other inputs, so those must match by name."""
    if source.inputs != job.training.inputs:
        raise DoesNotFitError(
            f"it was trained on {source.env} with inputs {source.inputs}, not {job.training.inputs}"
        )
    if source.inputs in job.settings.game.inputs:
        check_kind_of_environment(source, job.settings)
    trained_in = registry.lookup(source.env).settings(source.settings)
    if hasattr(trained_in, "role"):  # A run of two roles has inputs for each.
        trained_in = trained_in.replace(role=role, partner=None)
    theirs = NetworkInputs(trained_in, source.inputs, 1)
    ours = learner.batches[0].inputs
    if theirs.meanings() != ours.meanings():
        raise DoesNotFitError(
            f"its inputs are {', '.join(theirs.layout)}, and here they are "
            f"{', '.join(ours.layout)}; their order, kinds and sizes must be the same"
        )


def _check_shapes(job: Job, source: RunFolder, weights: Tensors, needed: Tensors) -> None:
    if source.training.get("network") and job.network is None:
        raise DoesNotFitError(f"it has the network {source.training['network']}; give that too")
    for name in sorted(weights.keys() | needed.keys()):
        if name.startswith(PROBE):
            continue
        if name not in weights or name not in needed:
            raise DoesNotFitError(
                f"only one of the two networks has {name}: its own is for algorithm "
                f"{source.training.get('algorithm')}, not {job.training.algorithm}, or has another "
                "memory or network"
            )
        if weights[name].shape != needed[name].shape or not np.isfinite(weights[name]).all():
            raise DoesNotFitError(
                f"its {name} has shape {weights[name].shape}, where {job.settings.env} with "
                f"hidden={job.training.hidden} needs finite values in {needed[name].shape}"
            )
