"""Maps that an observer builds from a fish's observations, and a learner's inputs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.core.belief import Beliefs, Cells, collapse_on_food, follow_own_move, padded_width
from fishworld.core.compiler import helper, kernel
from fishworld.core.decisions.decide import wake
from fishworld.core.decisions.social import update_social_belief
from fishworld.core.memory import Minds, mind_of, track
from fishworld.core.observation import BLANK, Observation
from fishworld.core.torus import NO_MOVE, NORTH

Rows = NDArray[np.int64]


@kernel
def update_maps(
    minds: Minds, beliefs: Beliefs, social: bool, observations: Observation, rows: Rows, moves: Rows
) -> None:
    """Each map becomes the social belief or, if not `social`, 1 on the unseen cells."""
    for index in range(len(rows)):
        mind, observation = mind_of(minds, rows[index]), observations[index]
        last_move = moves[index] = wake(mind, observation)
        if last_move == BLANK:
            continue
        track(mind, last_move)
        if social:
            update_social_belief(mind, beliefs, last_move, observation)
            collapse_on_food(mind.torus, beliefs.cells[rows[index]], observation)
        else:
            follow_own_move(mind, beliefs.cells[rows[index]], beliefs.scratch, last_move)


@kernel
def append_maps(
    minds: Minds, cells: Cells, observations: Observation, rows: Rows, out: Cells
) -> None:
    """Each row of `out` gets an observation, then its map relative to the map's peak."""
    torus, n_entries = minds.torus, observations.shape[1]
    for index in range(len(rows)):
        for entry in range(n_entries):
            out[index, entry] = observations[index, entry]
        source = cells[rows[index]]
        peak = _peak(source)
        for row in range(torus.rows):
            line, target = (
                source[row * padded_width(torus) :],
                out[index, n_entries + row * torus.columns :],
            )
            for column in range(torus.columns):
                target[column] = line[column] / peak


@helper
def _peak(cells: Cells) -> np.float32:
    # Floats that are not negative order as their bits do, and integers' maximum vectorises.
    bits = np.int32(1)
    for cell in range(len(cells)):
        bits = max(bits, np.float32(cells[cell]).view(np.int32))
    return np.int32(bits).view(np.float32)


class Lens(NamedTuple):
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


@kernel
def write_inputs(
    lens: Lens, beliefs: Beliefs, observations: Observation, rows: Rows, moves: Rows, out: Cells
) -> None:
    """Turn each fish's observation and map so that it faces up. `moves` become the headings."""
    for index in range(len(rows)):
        last_move = moves[index]
        heading = moves[index] = NORTH if last_move in (NO_MOVE, BLANK) else last_move
        if last_move == BLANK:
            continue
        observation, previous = observations[index], beliefs.last_seen[rows[index]]
        entries, inputs = lens.entries[heading], out[index]
        for entry in range(len(entries)):
            inputs[entry] = observation[entries[entry]]
        inputs = inputs[len(entries) :]
        if last_move != NO_MOVE:
            for entry in range(lens.n_remembered):
                inputs[entry] = previous[entries[entry]]
        for entry in range(len(observation)):
            previous[entry] = observation[entry]
        _pool(lens, beliefs.cells[rows[index]], lens.cells[heading], inputs[lens.n_remembered :])


@helper
def _pool(lens: Lens, source: Cells, cells: NDArray[np.uint32], inputs: Cells) -> None:
    start = np.uint32(0)
    for pool in range(len(lens.ends)):
        total = np.float32(0)
        for term in range(start, lens.ends[pool]):
            total += source[cells[term]]
        inputs[pool] = total / np.float32(lens.ends[pool] - start)
        start = lens.ends[pool]
    if lens.belief_scale:
        for pool in range(len(lens.ends)):
            relative = inputs[pool] * np.float32(lens.belief_scale)
            inputs[pool] = np.float32(3) * relative / (relative + np.float32(2))
