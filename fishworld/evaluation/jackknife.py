"""The bias and the error of a statistic of counts, from leaving out one group at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.results import Estimate

N_GROUPS = 32
"""World k is counted in group k % N_GROUPS."""


def jackknife(statistic: Callable[[NDArray[Any]], float], groups: NDArray[Any]) -> Estimate:
    """The statistic of `groups.sum(axis=0)`, less the part of its bias that falls as 1/sample.

    Only the groups need be independent, not the counts within one, such as a search's moves.
    """
    total, n_groups = groups.sum(axis=0), len(groups)
    without = np.array([statistic(total - group) for group in groups])
    mean = n_groups * statistic(total) - (n_groups - 1) * without.mean()
    return Estimate(float(mean), float(without.std() * math.sqrt(n_groups - 1)), n_groups)
