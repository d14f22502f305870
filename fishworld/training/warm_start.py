"""`init`: a new run that starts from another's weights."""

from typing import Any

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.policies import resolve
from fishworld.policies.named import Named
from fishworld.protocols import Game
from fishworld.training.job import Job
from fishworld.training.learner import Learner


def source_of(init: str) -> RunFolder:
    policy = resolve.policy(init)
    if not (isinstance(policy, Named) and (run := policy.run())):
        raise BadValueError(f"init must be a run folder or a learned baseline, which {init} is not")
    return run


def network_of(source: RunFolder, game: Game) -> dict[str, Any]:
    """The settings that give a new network the same form in `game`."""
    names = ("algorithm", "hidden", *(["inputs"] if game.inputs else []))
    return {name: source.training.get(name) for name in names}


def warm_start(job: Job, role: str, learner: Learner) -> None:
    """Give the learner its policy. The optimisers and the critic begin afresh."""
    init, source = job.training.init, source_of(job.training.init or "")
    if source.training.get("teams") and (source.path / role).is_dir():
        source = RunFolder.open(source.path / role)
    its_game = registry.game(source.env)
    try:
        if (inputs := network_of(source, its_game).get("inputs")) != job.training.inputs:
            raise DoesNotFitError(
                f"it was trained on {source.env} with inputs {inputs}, not {job.training.inputs}"
            )
        if inputs is not None:  # Equal shapes can then still mean other things.
            Named(str(source.path)).playing(job.settings)
        held = [name for name in (role, its_game.agent_name) if source.has_tensors(name)]
        if not held:
            source.refuse_if_teams()
            raise DoesNotFitError(f"it was trained on {source.env}, and holds no {role}")
        weights, needed = source.read_tensors(held[0]), learner.actor_weights()
        for name in sorted(weights.keys() | needed.keys()):
            if name not in weights or name not in needed:
                raise DoesNotFitError(
                    f"its network is for algorithm {source.training.get('algorithm')}, "
                    f"not {job.training.algorithm}"
                )
            if weights[name].shape != needed[name].shape or not np.isfinite(weights[name]).all():
                raise DoesNotFitError(
                    f"its {name} has shape {weights[name].shape}, where {job.settings.env} with "
                    f"hidden={job.training.hidden} needs finite values in {needed[name].shape}"
                )
    except DoesNotFitError as error:
        raise DoesNotFitError(f"init {init} does not fit: {error}") from None
    learner.adopt(weights)
