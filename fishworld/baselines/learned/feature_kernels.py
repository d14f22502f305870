"""The kernel that writes the inputs of `features.Features`, which says what they are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs, Cells
from fishworld.baselines.maps import Rows
from fishworld.baselines.memory import PolicyStates
from fishworld.baselines.search.maps import update_map
from fishworld.grid.observation import (
    BLANK,
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.torus import NO_MOVE, NORTH, Torus, wrap
from fishworld.kernels.compiler import helper, inline, kernel
from fishworld.kernels.streams import Record


class InputSources(NamedTuple):
    """Which entries of the observation, and which cells of the map, make each input."""

    entries: NDArray[np.uint32]
    """[heading, input]: the entry of the observation."""
    n_remembered: int
    """How many of those, from the first, are also given from the previous observation."""
    cells: NDArray[np.uint32]
    """[heading, term]: the cells of the map, pool after pool."""
    ends: NDArray[np.uint32]
    """[pool]: where its cells end. Its input is their mean."""
    belief_scale: float
    """Unless this is 0, each mean is multiplied by it and then squashed."""


@inline
def _write_entries(
    entries: NDArray[np.uint32], count: int, view: Observation, inputs: Cells
) -> None:
    for number in range(count):
        inputs[number] = view[entries[number]]


@helper
def _write_pools(sources: InputSources, heading: int, cells: Cells, inputs: Cells) -> None:
    """Write the mean of the map's `cells` over each pool.

    Pools come in fours of one size. Summing four at once is quicker, since no addition has to wait
    for the one before.
    """
    places = sources.cells[heading]
    start = 0
    for pool in range(0, len(sources.ends), 4):
        size = sources.ends[pool] - start
        places_a = places[start:]
        places_b = places[start + size :]
        places_c = places[start + 2 * size :]
        places_d = places[start + 3 * size :]
        sum_a = sum_b = sum_c = sum_d = np.float32(0)
        for term in range(size):
            sum_a += cells[places_a[term]]
            sum_b += cells[places_b[term]]
            sum_c += cells[places_c[term]]
            sum_d += cells[places_d[term]]
        means = inputs[pool:]
        means[0] = sum_a / np.float32(size)
        means[1] = sum_b / np.float32(size)
        means[2] = sum_c / np.float32(size)
        means[3] = sum_d / np.float32(size)
        start += 4 * size

    if sources.belief_scale:
        for pool in range(len(sources.ends)):
            density = inputs[pool] * np.float32(sources.belief_scale)
            inputs[pool] = np.float32(3) * density / (density + np.float32(2))


@helper
def _mark_sightings(
    torus: Torus, record: Record, view: Observation, marks: NDArray[np.bool_]
) -> None:
    """Mark, among all cells of the torus, those on which the fish sees a neighbour."""
    if record.moves_made == 0:
        marks[:] = False
    stop = plane_start(torus, N_PLANES)
    entry = next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop)
    while entry < stop:
        _, down, right = locate(torus, entry)
        row = wrap(record.row + down, torus.rows)
        column = wrap(record.column + right, torus.columns)
        marks[row, column] = True
        entry = next_nonzero(view, entry + 1, stop)


@helper
def _write_marks(
    torus: Torus,
    record: Record,
    marks: NDArray[np.bool_],
    offsets: NDArray[np.int64],
    inputs: Cells,
) -> None:
    for number in range(len(offsets)):
        row = wrap(record.row + offsets[number, 0], torus.rows)
        column = wrap(record.column + offsets[number, 1], torus.columns)
        inputs[number] = marks[row, column]


@kernel
def see_and_write(
    sources: InputSources,
    memories: PolicyStates,
    beliefs: Beliefs,
    social: bool,
    sighted: NDArray[np.bool_],
    nearby: NDArray[np.int64],
    observations: Observation,
    view: Observation,
    rows: Rows,
    headings: Rows,
    out: Cells,
) -> int:
    """Update each fish's map, and write its heading and inputs. Returns how many were written.

    `sighted` is [fish, row, column], and is empty if no marks are kept. `nearby` is [heading,
    input, (down, right)]. `view` is scratch space. A negative entry ends `rows`.
    """
    for index in range(len(rows)):
        row = rows[index]
        if row < 0:
            return index
        observation = observations[index]
        for entry in range(len(view)):
            view[entry] = observation[entry]
        last_move = update_map(memories, beliefs, social, view, row)
        heading = NORTH if last_move in (NO_MOVE, BLANK) else last_move
        headings[index] = heading

        inputs = out[index]
        inputs[:] = 0
        entries = sources.entries[heading]
        _write_entries(entries, len(entries), view, inputs)

        inputs = inputs[len(entries) :]
        previous = beliefs.last_seen[row]
        if last_move != NO_MOVE:
            _write_entries(entries, sources.n_remembered, previous, inputs)
        for entry in range(len(view)):
            previous[entry] = view[entry]

        inputs = inputs[sources.n_remembered :]
        _write_pools(sources, heading, beliefs.cells[row], inputs)

        if len(sighted):
            record, marks = memories.records[row], sighted[row]
            _mark_sightings(memories.torus, record, view, marks)
            inputs = inputs[len(sources.ends) :]
            _write_marks(memories.torus, record, marks, nearby[heading], inputs)
    return len(rows)
