"""Attention, the three divergences and mutual information. The last axis lists situations."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fishworld.checks import real_number
from fishworld.errors import BadValueError
from fishworld.information.arrays import (
    Floats,
    finite_array,
    log_probabilities,
    matching_vectors,
    probabilities,
    weights,
)


def _logs(**vectors: ArrayLike) -> list[Floats]:
    """The checked vectors' logarithms, since products of small probabilities would underflow."""
    logs = {name: log_probabilities(name, values) for name, values in vectors.items()}
    matching_vectors(**logs)
    return list(logs.values())


def _normalised(name: str, logs: Floats) -> Floats:
    """The logarithms of weights, shifted so that the weights add up to one."""
    peak = logs.max(axis=-1, keepdims=True)
    if np.isinf(peak).any():
        raise BadValueError(f"w is zero wherever {name} is positive, so there is no attention")
    shifted = logs - peak
    log_total = np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return np.asarray(shifted - log_total)


def _surprise(log_mass: Floats, log_p: Floats, log_q: Floats) -> Floats:
    """The sum of mass ln(p / q), over the situations that have any mass."""
    with np.errstate(invalid="ignore"):
        terms = np.where(np.isinf(log_q), np.inf, np.exp(log_mass) * (log_p - log_q))
    return np.where(np.isinf(log_mass), 0.0, terms).sum(axis=-1)  # type: ignore[no-any-return]


def _divergence(log_p: Floats, log_q: Floats) -> Floats:
    """KL(p‖q), which only rounding could take below zero."""
    return np.maximum(_surprise(log_p, log_p, log_q), 0.0)


def attention(p: ArrayLike, w: ArrayLike) -> Floats:
    """The belief `p` weighted by `w` and normalised again (Eq. 3)."""
    log_p, log_w = _logs(p=p, w=w)
    return np.exp(_normalised("p", log_p + log_w))


def inverse_attention(a: ArrayLike, w: ArrayLike) -> Floats:
    """The belief whose attention under `w` is `a` (Eq. 5)."""
    log_a, log_w = _logs(a=a, w=w)
    if np.isinf(log_w).any():
        raise BadValueError("w must be positive everywhere: attention forgets where it is zero")
    return np.exp(_normalised("a", log_a - log_w))


def relative_entropy(p: ArrayLike, q: ArrayLike) -> Floats:
    """KL(p‖q) (Eq. 1). It is infinite if `q` rules out something that `p` allows."""
    return _divergence(*_logs(p=p, q=q))


def weighted_relative_entropy(p: ArrayLike, q: ArrayLike, w: ArrayLike) -> Floats:
    """The sum of w p ln(p / q) (Eq. 2). It is improper: some `q` score better than `p` itself."""
    log_p, log_q, log_w = _logs(p=p, q=q, w=w)
    log_total = np.log(weights("w", w).sum(axis=-1, keepdims=True))
    return _surprise(log_p + log_w + log_total, log_p, log_q)


def attention_entropy(p: ArrayLike, q: ArrayLike, w: ArrayLike) -> Floats:
    """The relative entropy between the attentions of `p` and `q` (Eq. 4). It is proper."""
    log_p, log_q, log_w = _logs(p=p, q=q, w=w)
    return _divergence(_normalised("p", log_p + log_w), _normalised("q", log_q + log_w))


def mutual_information(joint: ArrayLike, *, base: float = math.e) -> float:
    """I(row; column) of a table of probabilities or counts: in nats, or in bits with `base=2`.

    Counts give the plug-in estimate, which is too high when the sample is small.
    """
    base = real_number("base", base, 2, 1e9)
    table = finite_array("joint", joint)
    if table.ndim != 2:
        raise BadValueError(f"joint must be a table with two axes, not shape {table.shape}")
    table = probabilities("joint", table.ravel()).reshape(table.shape)
    rows, columns = table.nonzero()
    mass = table[rows, columns]
    surprise = np.log(mass / table.sum(axis=1)[rows]) - np.log(table.sum(axis=0)[columns])
    return max(float((mass * surprise).sum()), 0.0) / math.log(base)
