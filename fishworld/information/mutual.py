"""The mutual information of two discrete variables."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fishworld.checks import real_number
from fishworld.errors import BadValueError
from fishworld.information.arrays import finite_array, probabilities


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
