"""Maps that an observer builds from a fish's observations."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import (
    Beliefs,
    Cells,
    collapse_on_food,
    follow_own_move,
    padded_width,
)
from fishworld.baselines.decide import wake
from fishworld.baselines.memory import PolicyStates, memory_of, track
from fishworld.baselines.social import update_social_belief
from fishworld.grid.observation import BLANK, Observation, next_nonzero
from fishworld.kernels.compiler import helper, kernel

Rows = NDArray[np.int64]


@kernel
def update_maps(
    memories: PolicyStates,
    beliefs: Beliefs,
    social: bool,
    observations: Observation,
    rows: Rows,
    moves: Rows,
) -> None:
    """Each map becomes the social belief or, if not `social`, 1 on the unseen cells."""
    for index in range(len(rows)):
        memory, observation = memory_of(memories, rows[index]), observations[index]
        last_move = moves[index] = wake(memory, observation)
        if last_move == BLANK:
            continue
        track(memory, last_move)
        if social:
            update_social_belief(memory, beliefs, last_move, observation)
            collapse_on_food(memory.torus, beliefs.cells[rows[index]], observation)
        else:
            follow_own_move(memory, beliefs.cells[rows[index]], beliefs.scratch, last_move)


@kernel
def append_maps(
    memories: PolicyStates, cells: Cells, observations: Observation, rows: Rows, out: Cells
) -> None:
    """Each row of `out` gets an observation, then its map relative to the map's peak.

    A fish that has finished has zeros for both.
    """
    torus, n_entries = memories.torus, observations.shape[1]
    for index in range(len(rows)):
        for entry in range(n_entries):
            out[index, entry] = observations[index, entry]
        if n_entries and next_nonzero(observations[index], 0, n_entries) == n_entries:
            out[index] = 0
            continue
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
