"""Attention and the three divergences, in nats. The last axis lists the situations."""

import numpy as np
from numpy.typing import ArrayLike

from fishworld.errors import BadValueError
from fishworld.information.arrays import probabilities, weights
from fishworld.information.inputs import Floats, matching_vectors


def _reweigh(name: str, belief: Floats, factors: Floats) -> Floats:
    weighted = belief * (factors / factors.max(axis=-1, keepdims=True))
    mass = weighted.sum(axis=-1, keepdims=True)
    if not mass.all():
        raise BadValueError(f"w is zero wherever {name} is positive, so there is no attention")
    return np.asarray(weighted / mass)


def _entropy_terms(p: Floats, q: Floats) -> Floats:
    from scipy.special import rel_entr

    return np.asarray(rel_entr(p, q))


def attention(p: ArrayLike, w: ArrayLike) -> Floats:
    """The belief `p` weighted by `w` and normalised again (Eq. 3)."""
    p, w = probabilities("p", p), weights("w", w)
    matching_vectors(p=p, w=w)
    return _reweigh("p", p, w)


def inverse_attention(a: ArrayLike, w: ArrayLike) -> Floats:
    """The belief whose attention under `w` is `a` (Eq. 5)."""
    a, w = probabilities("a", a), weights("w", w)
    matching_vectors(a=a, w=w)
    if not w.all():
        raise BadValueError("w must be positive everywhere: attention forgets where it is zero")
    return _reweigh("a", a, w.min(axis=-1, keepdims=True) / w)


def relative_entropy(p: ArrayLike, q: ArrayLike) -> Floats:
    """KL(p‖q) (Eq. 1). It is infinite if `q` rules out something that `p` allows."""
    p, q = probabilities("p", p), probabilities("q", q)
    matching_vectors(p=p, q=q)
    return _entropy_terms(p, q).sum(axis=-1)  # type: ignore[no-any-return]


def weighted_relative_entropy(p: ArrayLike, q: ArrayLike, w: ArrayLike) -> Floats:
    """The sum of w p ln(p / q) (Eq. 2). It is improper: some `q` score better than `p` itself."""
    p, q, w = probabilities("p", p), probabilities("q", q), weights("w", w)
    matching_vectors(p=p, q=q, w=w)
    return (w * np.where(w > 0, _entropy_terms(p, q), 0.0)).sum(axis=-1)  # type: ignore[no-any-return]


def attention_entropy(p: ArrayLike, q: ArrayLike, w: ArrayLike) -> Floats:
    """The relative entropy between the attentions of `p` and `q` (Eq. 4). It is proper."""
    p, q, w = probabilities("p", p), probabilities("q", q), weights("w", w)
    matching_vectors(p=p, q=q, w=w)
    return _entropy_terms(_reweigh("p", p, w), _reweigh("q", q, w)).sum(axis=-1)  # type: ignore[no-any-return]
