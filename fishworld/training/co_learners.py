"""A policy that follows a learner while it learns, so that others can learn alongside it."""

import dataclasses
from typing import Any

from fishworld.protocols import Actor, Batch, Policy
from fishworld.training.job import Job, Learners


@dataclasses.dataclass(eq=False)
class CoLearner(Policy):
    """Acts with the weights that the learner of `role` had after its latest batch."""

    job: Job
    learners: Learners
    role: str

    uses_streams = True

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        return _Follower(self, settings, n_rows, seed)


class _Follower:
    def __init__(self, policy: CoLearner, settings: Any, n_rows: int, seed: int) -> None:
        self._policy = policy
        self._arguments = settings, n_rows, seed
        self._actor: Any = None  # It is made at the first call, by when all learners exist.
        self._n_updates = -1

    def __call__(self, batch: Batch) -> Any:
        job, role = self._policy.job, self._policy.role
        learner = self._policy.learners[role]
        if self._actor is None:
            self._actor = job.actor(learner.actor_weights(), *self._arguments)
        elif self._n_updates != learner.n_updates:
            self._actor.set_weights(learner.actor_weights())
        self._n_updates = learner.n_updates
        return self._actor(batch)
