"""The bias and the error of a statistic of counts, from leaving out one group at a time."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.results import Estimate

N_GROUPS = 32
"""Episode k is counted in group k % N_GROUPS."""


def jackknife(
    statistic: Callable[[NDArray[Any]], float],
    groups: NDArray[Any],
    worlds: Mapping[str, Any] | None = None,
) -> Estimate:
    """The statistic of `groups.sum(axis=0)`, less the part of its bias that falls as 1/sample.

    Only the groups need be independent, not the counts within one, such as a search's moves.
    Estimates with equal `worlds` are paired group by group.
    """
    total = groups.sum(axis=0)
    n_groups = len(groups)
    without = np.array([statistic(total - group) for group in groups])
    pseudo_values = n_groups * statistic(total) - (n_groups - 1) * without
    pairing = {**worlds, "the jackknife's groups": n_groups} if worlds else None
    return Estimate.of(pseudo_values, pairing)


def ratio(
    parts: NDArray[Any], wholes: NDArray[Any], worlds: Mapping[str, Any] | None = None
) -> Estimate | None:
    """The sum of the groups' `parts` over that of their `wholes`. None unless two have any."""
    if np.count_nonzero(wholes) < 2:
        return None
    return jackknife(lambda sums: sums[0] / sums[1], np.column_stack([parts, wholes]), worlds)
