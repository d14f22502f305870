"""The kernels that write a learner's inputs. `learned.inputs` says what they are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs, Cells
from fishworld.baselines.maps import Rows, update_map
from fishworld.baselines.memory import PolicyStates
from fishworld.grid.observation import (
    BLANK,
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.torus import NO_MOVE, NORTH, wrap
from fishworld.kernels.compiler import helper, kernel


class FeatureLayout(NamedTuple):
    """Which entries and cells make each of a learner's inputs, for each heading."""

    entries: NDArray[np.uint32]
    """[heading, input]: the entry of the observation."""
    n_remembered: int
    """How many of those, from the first, are also given from the previous observation."""
    cells: NDArray[np.uint32]
    """[heading, term]: the cells of the map, input after input."""
    ends: NDArray[np.uint32]
    """[input]: where its cells end. The input is their mean."""
    belief_scale: float
    """Unless 0, a mean is multiplied by this and then squashed."""


@helper
def write_features(
    layout: FeatureLayout,
    beliefs: Beliefs,
    observations: Observation,
    rows: Rows,
    moves: Rows,
    out: Cells,
) -> None:
    """Turn each fish's observation and map so that it faces up. `moves` become the headings."""
    for index in range(len(rows)):
        last_move = moves[index]
        heading = moves[index] = NORTH if last_move in (NO_MOVE, BLANK) else last_move
        observation, previous = observations[index], beliefs.last_seen[rows[index]]
        entries, inputs = layout.entries[heading], out[index]
        for entry in range(len(entries)):
            inputs[entry] = observation[entries[entry]]
        inputs = inputs[len(entries) :]
        if last_move != NO_MOVE:
            for entry in range(layout.n_remembered):
                inputs[entry] = previous[entries[entry]]
        for entry in range(len(observation)):
            previous[entry] = observation[entry]
        _pool(
            layout, beliefs.cells[rows[index]], layout.cells[heading], inputs[layout.n_remembered :]
        )


@helper
def _pool(layout: FeatureLayout, source: Cells, cells: NDArray[np.uint32], inputs: Cells) -> None:
    """Pools come in fours of one size, and four sums at once need not wait for one another."""
    start = 0
    for pool in range(0, len(layout.ends), 4):
        size, means = layout.ends[pool] - start, inputs[pool:]
        a, b, c, d = (
            cells[start:],
            cells[start + size :],
            cells[start + 2 * size :],
            cells[start + 3 * size :],
        )
        first = second = third = fourth = np.float32(0)
        for term in range(size):
            first, second = first + source[a[term]], second + source[b[term]]
            third, fourth = third + source[c[term]], fourth + source[d[term]]
        count, start = np.float32(size), start + 4 * size
        means[0], means[1], means[2], means[3] = (
            first / count,
            second / count,
            third / count,
            fourth / count,
        )
    if layout.belief_scale:
        for pool in range(len(layout.ends)):
            relative = inputs[pool] * np.float32(layout.belief_scale)
            inputs[pool] = np.float32(3) * relative / (relative + np.float32(2))


@helper
def write_sightings(
    memories: PolicyStates,
    sighted: NDArray[np.bool_],
    offsets: NDArray[np.int64],
    observations: Observation,
    rows: Rows,
    headings: Rows,
    out: Cells,
) -> None:
    """Mark the cells that hold a neighbour, and end each row of `out` with the marks nearby.

    `sighted` is [fish, row, column], and `offsets` is [heading, input, (down, right)].
    """
    torus, first_input = memories.torus, out.shape[1] - offsets.shape[1]
    stop = plane_start(torus, N_PLANES)
    for index in range(len(rows)):
        record, marks = memories.records[rows[index]], sighted[rows[index]]
        if record.moves_made == 0:
            marks[:] = False
        entry = next_nonzero(observations[index], plane_start(torus, FIRST_MOVE_PLANE), stop)
        while entry < stop:
            _, down, right = locate(torus, entry)
            row = wrap(record.row + down, torus.rows)
            marks[row, wrap(record.column + right, torus.columns)] = True
            entry = next_nonzero(observations[index], entry + 1, stop)
        nearby, inputs = offsets[headings[index]], out[index, first_input:]
        for number in range(len(nearby)):
            row = wrap(record.row + nearby[number, 0], torus.rows)
            inputs[number] = marks[row, wrap(record.column + nearby[number, 1], torus.columns)]


@kernel
def see_and_write(
    layout: FeatureLayout,
    memories: PolicyStates,
    beliefs: Beliefs,
    social: bool,
    sighted: NDArray[np.bool_],
    offsets: NDArray[np.int64],
    seen: Observation,
    own: Observation,
    rows: Rows,
    headings: Rows,
    out: Cells,
) -> int:
    """Update each fish's map and write its inputs. `own` is scratch for one observation's start."""
    for index in range(len(rows)):
        if rows[index] < 0:
            return index
        source, target, one = seen[index], own[0], slice(index, index + 1)
        for entry in range(len(target)):
            target[entry] = source[entry]
        out[index, :] = 0
        headings[index] = update_map(memories, beliefs, social, target, rows[index])
        write_features(layout, beliefs, own, rows[one], headings[one], out[one])
        if len(sighted):
            write_sightings(memories, sighted, offsets, own, rows[one], headings[one], out[one])
    return len(rows)
