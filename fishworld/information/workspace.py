"""The maximum-entropy solver's outcomes, results and scratch space."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fishworld.information.arrays import ROUNDING
from fishworld.kernels.vectors import Floats, Integers


class Status(IntEnum):
    """What became of a message. Bob accepts the first two kinds and ignores the rest."""

    OK = 0
    BOUNDARY = 1
    """The data can be met only by ruling some situations out."""
    INFEASIBLE = 2
    """No distribution on the prior's support has these expectations."""
    CONTRADICTORY = 3
    """A topic is constant or follows from the others, and its value disagrees."""
    NOT_CONVERGED = 4


OK, BOUNDARY, INFEASIBLE, CONTRADICTORY, NOT_CONVERGED = map(int, Status)


class Update(NamedTuple):
    """Bob's belief after a message: `prior * exp(multiplier @ topics - log_partition)`.

    On the boundary the posterior is a limit, and `multiplier` and `log_partition` are NaN.
    A topic that follows from the others has multiplier 0.
    """

    posterior: Floats
    log_posterior: Floats
    multiplier: Floats
    log_partition: Floats
    status: Integers


class Basis(NamedTuple):
    """The topics, recombined to be orthonormal over the situations that are still possible."""

    support: Integers
    """Those situations. Every other array lists them in this order, without gaps."""
    rows: Floats
    targets: Floats
    """The expectation that each row must have."""
    recipes: Floats
    """`rows[k] - targets[k]` is `recipes[k] @ (scales * (topics - data))`."""
    doubts: Floats
    """How far rounding in the inputs may have moved each row."""
    blurs: Floats
    """The part of that which comes from the topics, and so makes flat faces rough."""
    scales: Floats
    """For each topic, one over its greatest distance from its data."""
    noises: Floats
    """The rounding in each scaled topic."""
    waiting: Integers
    """For each topic, whether it has yet to be made a row or found dependent."""
    rounding: float
    """The relative error of the topics or the data, whichever is larger."""
    topic_share: float
    """The topics' own error, as a share of that."""


class Newton(NamedTuple):
    """The belief that Newton's method has reached, and its next step."""

    belief: Floats
    log_belief: Floats
    log_trial: Floats
    slopes: Floats
    """What the full step would add to each situation's log-weight."""
    deviations: Floats
    """The rows, less their expectations under the belief."""
    factor: Floats
    """The triangular factor of their covariance."""
    residual: Floats
    """Each row's expectation, less its target."""
    step: Floats
    multiplier: Floats


class Workspace(NamedTuple):
    """All the arrays that the solver needs, so that it allocates nothing.

    `posterior` and `log_posterior` hold the result of the last solve that was accepted.
    """

    posterior: Floats
    log_posterior: Floats
    basis: Basis
    newton: Newton


def workspace(
    n_topics: int,
    n_situations: int,
    topic_rounding: float = ROUNDING,
    data_rounding: float = ROUNDING,
) -> Workspace:
    """Scratch space for problems of up to this size."""
    # One spare row, in which a topic is tried before it proves dependent.
    rank = min(n_topics, n_situations) + 1
    basis = Basis(
        support=np.zeros(n_situations, np.int64),
        rows=np.zeros((rank, n_situations)),
        targets=np.zeros(rank),
        recipes=np.zeros((rank, n_topics)),
        doubts=np.zeros(rank),
        blurs=np.zeros(rank),
        scales=np.zeros(n_topics),
        noises=np.zeros(n_topics),
        waiting=np.zeros(n_topics, np.int64),
        rounding=max(topic_rounding, data_rounding),
        topic_share=min(topic_rounding / data_rounding, 1.0),
    )
    newton = Newton(
        belief=np.zeros(n_situations),
        log_belief=np.zeros(n_situations),
        log_trial=np.zeros(n_situations),
        slopes=np.zeros(n_situations),
        deviations=np.zeros((rank, n_situations)),
        factor=np.zeros((rank, rank)),
        residual=np.zeros(rank),
        step=np.zeros(rank),
        multiplier=np.zeros(rank),
    )
    return Workspace(np.zeros(n_situations), np.zeros(n_situations), basis, newton)
