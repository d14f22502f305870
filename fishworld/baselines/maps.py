"""What the kernels behind `observer.Maps` share.

Each of them writes, for some fish, its observation followed by a map with a peak of 1.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Cells
from fishworld.grid.observation import Observation, next_nonzero
from fishworld.kernels.compiler import helper, inline

Rows = NDArray[np.int64]
"""The numbers of some fish in a batch."""


@inline
def has_finished(observation: Observation) -> bool:
    """Whether an observation is all zeros. One with no entries just asks for the map."""
    n_entries = len(observation)
    return n_entries > 0 and next_nonzero(observation, 0, n_entries) == n_entries


@inline
def copy_entries(observation: Observation, target: Cells) -> None:
    for entry in range(len(observation)):
        target[entry] = observation[entry]


@helper
def scale_to_peak(cells: Cells) -> None:
    """Divide the cells by the largest of them."""
    # Floats that are not negative order as their bits do, and the maximum of integers vectorises.
    bits = np.int32(1)
    for cell in range(len(cells)):
        bits = max(bits, np.float32(cells[cell]).view(np.int32))
    peak = np.int32(bits).view(np.float32)
    for cell in range(len(cells)):
        cells[cell] /= peak
