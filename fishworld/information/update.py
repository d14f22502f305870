"""How Bob decodes a message: the maximum-entropy update."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld import checks
from fishworld.errors import BadValueError
from fishworld.information.arrays import (
    Floats,
    batch_shape,
    finite_array,
    log_probabilities,
    rounding_of,
    same_situations,
)
from fishworld.information.solver import solve_batch
from fishworld.information.workspace import Status, Update, workspace


class InfeasibleMessageError(ValueError):
    """No distribution that the prior allows has the expectations that the message claims."""


class NotConvergedError(RuntimeError):
    """The solver found neither the posterior nor a proof that there is none."""


def _rows(array: Floats, batch: tuple[int, ...], axes: int) -> Floats:
    """One writable, contiguous row a problem, so that a single compiled version serves."""
    rows = np.broadcast_to(array, batch + array.shape[-axes:])
    source = array if rows.shape == array.shape else rows
    return np.require(
        source.reshape(math.prod(batch), *array.shape[-axes:]), requirements=["C", "W"]
    )


def _shared_or_rows(array: Floats, batch: tuple[int, ...], axes: int) -> Floats:
    """Like `_rows`, but an array without batch axes stays a single row that all share."""
    return _rows(array, () if array.ndim == axes else batch, axes)


def _raise_first_failure(status: NDArray[np.int64], data: Floats) -> None:
    """If any problem of a batch has no posterior, say which, and why."""
    failed = np.flatnonzero(status > Status.BOUNDARY)
    if not len(failed):
        return
    index = [int(axis) for axis in np.unravel_index(failed[0], status.shape)]
    subject = f"data {data[failed[0]].tolist()}" + (f" at batch index {index}" if index else "")
    reason = status.flat[failed[0]]
    if reason == Status.NOT_CONVERGED:
        raise NotConvergedError(f"the maximum-entropy update did not converge for {subject}")
    why = (
        "a topic is constant or follows from the others, and its value disagrees"
        if reason == Status.CONTRADICTORY
        else "they lie outside what the topics can average to where the prior is positive"
    )
    raise InfeasibleMessageError(f"{subject} are infeasible: no distribution meets them, as {why}")


def max_entropy_update(
    prior: ArrayLike, topics: ArrayLike, data: ArrayLike, *, strict: bool = True
) -> Update:
    """The belief nearest to `prior` in which `topics` have expectations `data` (Eqs. 19-21).

    Shapes are `(..., states)`, `(..., n, states)` and `(..., n)`; leading axes broadcast. One
    topic may be a plain vector. Infeasible data raise `InfeasibleMessageError`; with
    `strict=False` they give NaN instead, and `status` says why.
    """
    log_prior = log_probabilities("prior", prior)
    given_topics, given_data = topics, data  # Their own types say how much rounding they have.
    topics = np.atleast_2d(finite_array("topics", topics))
    data = np.atleast_1d(finite_array("data", data, min_axes=0))
    same_situations(prior=log_prior, topics=topics)
    n_topics, n_states = topics.shape[-2:]
    if data.shape[-1] != n_topics:
        raise BadValueError(
            f"data must hold one value for each topic, but shapes are topics {topics.shape}, "
            f"data {data.shape}"
        )
    batch = batch_shape(prior=(log_prior, 1), topics=(topics, 2), data=(data, 1))
    count = math.prod(batch)
    floats_per_problem = 5 * n_states + 2 * n_topics
    if topics.ndim > 2:
        floats_per_problem += n_topics * n_states
    scratch_floats = 4 * n_topics * (n_states + min(n_topics, n_states))
    checks.fits_in_memory(f"{count:,} updates", 8 * (count * floats_per_problem + scratch_floats))

    log_prior = _shared_or_rows(log_prior, batch, 1)
    data = _rows(data, batch, 1)
    rows = Update(
        posterior=np.empty((count, n_states)),
        log_posterior=np.empty((count, n_states)),
        multiplier=np.empty((count, n_topics)),
        log_partition=np.empty(count),
        status=np.empty(count, np.int64),
    )
    work = workspace(n_topics, n_states, rounding_of(given_topics), rounding_of(given_data))
    solve_batch(log_prior, _shared_or_rows(topics, batch, 2), data, work, rows)
    if strict:
        _raise_first_failure(rows.status.reshape(batch), data)
    # Indexing by () turns an array without axes into a number, and leaves any other as it is.
    return Update._make(part.reshape(batch + part.shape[1:])[()] for part in rows)
