"""Turns any topics, however scaled, offset or redundant, into well-conditioned ones.

This is Gram-Schmidt, which also keeps track of how much rounding each new row may contain. A topic
that leaves no more than rounding follows from the others, and its data are only checked.

Rows are orthonormal under the uniform measure on the support. Under the prior itself, topics
that differ only in very unlikely situations would pass for dependent.

In these functions, `size` is the number of situations that are still possible, and `rank` the
number of rows made so far.
"""

import numpy as np

from fishworld.information.arrays import ROUNDING
from fishworld.information.workspace import Basis
from fishworld.kernels.compiler import inline, kernel
from fishworld.kernels.vectors import Floats, add_multiple, dot, fill, rescale, total

DISAGREEMENT = -1
AGREEMENT = 1e-9
"""Data this close, as a share of a topic's range, count as equal."""
_LEAST_DEVIATIONS = (0.3, *(10.0**-power for power in range(1, 11)), 0.0)
"""For each pass over the topics, how much that is new a topic must have to be taken in it."""


@inline
def measure_topics(topics: Floats, data: Floats, size: int, basis: Basis) -> None:
    """Find each topic's scale, and the rounding that its magnitude implies."""
    for topic in range(len(topics)):
        reach = 0.0
        for place in range(size):
            reach = max(reach, abs(topics[topic, basis.support[place]] - data[topic]))
        scale = 1.0 / reach if reach > 1e-300 else 0.0
        basis.scales[topic] = scale
        basis.noises[topic] = basis.rounding * (1.0 + abs(data[topic]) * scale)


@inline
def _remove_known_parts(basis: Basis, rank: int, size: int) -> float:
    """Make row `rank` orthogonal to constants and to earlier rows. Returns its deviation."""
    row = basis.rows[rank, :size]
    mean = total(row) / size
    rescale(row, 1.0, -mean)
    basis.targets[rank] -= mean
    for earlier in range(rank):
        overlap = dot(row, basis.rows[earlier]) / size
        add_multiple(row, -overlap, basis.rows[earlier])
        add_multiple(basis.recipes[rank], -overlap, basis.recipes[earlier])
        basis.targets[rank] -= overlap * basis.targets[earlier]
    return float(np.sqrt(dot(row, row) / size))


@inline
def _load_row(topics: Floats, data: Floats, topic: int, basis: Basis, rank: int, size: int) -> None:
    """Begin row `rank` as the topic's scaled distance from its data, which must average zero."""
    row = basis.rows[rank]
    scale = basis.scales[topic]
    value = data[topic]
    for place in range(size):
        row[place] = (topics[topic, basis.support[place]] - value) * scale
    fill(basis.recipes[rank], 0.0)
    basis.recipes[rank, topic] = 1.0
    basis.targets[rank] = 0.0


@kernel
def orthonormalise(
    topics: Floats, data: Floats, size: int, slack: float, coarse: bool, basis: Basis
) -> int:
    """Fill `basis` and return its rank, or DISAGREEMENT if a dependent topic's data conflict.

    `slack` is how far data may miss and still be met. If `coarse`, a topic that follows from the
    others to well within `slack` counts as dependent.
    """
    for topic in range(len(topics)):
        basis.waiting[topic] = basis.scales[topic] > 0
    rank = 0
    # Nearly dependent topics go last, or their magnified rounding would swamp the others.
    for stage in range(0 if coarse else 3, len(_LEAST_DEVIATIONS)):
        least_deviation = _LEAST_DEVIATIONS[stage]
        for topic in range(len(topics)):
            if not basis.waiting[topic]:
                continue
            _load_row(topics, data, topic, basis, rank, size)
            deviation = 0.0
            for _ in range(2):  # If most of the row cancels, what is left is not yet orthogonal.
                deviation = _remove_known_parts(basis, rank, size)
                if deviation > 0.01:
                    break
            if ROUNDING < deviation < least_deviation:
                continue
            basis.waiting[topic] = False

            # The row is a combination of topics, which magnifies their rounding by `leverage`.
            noise = leverage = 0.0
            for part in range(len(topics)):
                noise += abs(basis.recipes[rank, part]) * basis.noises[part]
                leverage += abs(basis.recipes[rank, part])
            blur = noise * basis.topic_share
            is_independent = deviation > 4 * blur + coarse * 0.1 * slack * leverage
            if is_independent and rank < size - 1:
                rescale(basis.rows[rank, :size], 1.0 / deviation, 0.0)
                rescale(basis.recipes[rank], 1.0 / deviation, 0.0)
                basis.targets[rank] /= deviation
                basis.doubts[rank] = (noise + slack * leverage) / deviation
                basis.blurs[rank] = blur / deviation
                rank += 1
            elif abs(basis.targets[rank]) > AGREEMENT + 32 * noise + slack * leverage:
                return DISAGREEMENT
    return rank
