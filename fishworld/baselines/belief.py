"""`Beliefs`: the larger memories of scripted fish that observe, and the constants that they use.

Every fish has the small memory of `memory.py`. A script that asks for notes or beliefs also gets
rows of the arrays here, from row `memory.record.belief` on.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.memory import PolicyState
from fishworld.grid.torus import Torus
from fishworld.kernels.compiler import as_int, inline

Cells = NDArray[np.float32]

SCRIPT_RECORD = np.dtype(
    [
        ("start", np.int32),  # The ends of the part that it `reads`.
        ("stop", np.int32),
        ("first_table", np.int32),  # Its first row of `Beliefs.tables`.
        ("first_call", np.int32),  # The code of the first fish that it `calls`.
    ]
)


class Beliefs(NamedTuple):
    """The arrays of all scripted fish in a batch."""

    cells: Cells
    """[row, cell]: a map that is centred on the fish, in lines of `padded_width`."""
    last_seen: NDArray[np.uint8]
    """[row, entry]: room beside each map for the shared parts of an earlier observation."""
    notes: NDArray[np.int16]
    """[row, note]: whatever else a script remembers. It clears them itself."""
    more: Any
    """What `Script.more_memory` has made, or None if no script of the table has any."""
    scratch: Cells
    """Room for one map, for use within a decision."""
    scripts: NDArray[Any]
    """[code]: a `SCRIPT_RECORD`. The codes after those of the table are fish that scripts call."""
    parameters: NDArray[np.float64]
    """[code, number]: each script's `parameters`."""
    tables: Cells
    """[table, cell]: the `tables` of one script after another."""


@inline
def padded_width(torus: Torus) -> int:
    """The length of a map's lines, which are padded with zeros to the width of the tables."""
    return torus.columns + 2 * torus.sensor_range


@inline
def first_table(memory: PolicyState, beliefs: Beliefs) -> int:
    """The row of `beliefs.tables` at which the tables of this fish's script begin."""
    return as_int(beliefs.scripts[memory.record.policy].first_table)
