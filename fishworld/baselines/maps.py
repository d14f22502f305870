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
from fishworld.baselines.search.social import update_social_belief
from fishworld.baselines.talk.belief import (
    TalkBeliefs,
    belief_of,
    listen,
    sense_view,
    write_centred,
)
from fishworld.grid.observation import BLANK, Observation, next_nonzero, own_last_move
from fishworld.grid.torus import NO_MOVE, Torus
from fishworld.kernels.compiler import helper, inline, kernel

Rows = NDArray[np.int64]


@inline
def update_map(
    memories: PolicyStates, beliefs: Beliefs, social: bool, observation: Observation, row: int
) -> int:
    """The map becomes the social belief or, if not `social`, 1 on the unseen cells."""
    memory = memory_of(memories, row)
    last_move = wake(memory, observation)
    if last_move != BLANK:
        track(memory, last_move)
        if social:
            update_social_belief(memory, beliefs, last_move, observation)
            collapse_on_food(memory.torus, beliefs.cells[row], observation)
        else:
            follow_own_move(memory, beliefs.cells[row], beliefs.scratch, last_move)
    return last_move


@kernel
def append_maps(
    memories: PolicyStates,
    beliefs: Beliefs,
    social: bool,
    update: bool,
    observations: Observation,
    rows: Rows,
    out: Cells,
) -> int:
    """Write each observation, then its map relative to the map's peak. Zeros stay zeros.

    A negative entry ends `rows`. Returns how many were written.
    """
    n_entries = observations.shape[1]
    for index in range(len(rows)):
        if rows[index] < 0:
            return index
        observation, target = observations[index], out[index]
        if n_entries and next_nonzero(observation, 0, n_entries) == n_entries:
            target[:] = 0
            continue
        if update:
            update_map(memories, beliefs, social, observation, rows[index])
        for entry in range(n_entries):
            target[entry] = observation[entry]
        _unpad(memories.torus, beliefs.cells[rows[index]], target[n_entries:])
        if social:
            _scale_to_peak(target[n_entries:])
    return len(rows)


@kernel
def append_talk_maps(
    torus: Torus,
    beliefs: TalkBeliefs,
    trust: float,
    first_heard: int,
    update: bool,
    observations: Observation,
    rows: Rows,
    out: Cells,
) -> int:
    """`append_maps` for the talk belief."""
    n_entries = observations.shape[1]
    for index in range(len(rows)):
        if rows[index] < 0:
            return index
        observation, target = observations[index], out[index]
        belief = belief_of(torus, beliefs, rows[index])
        is_blank = n_entries and next_nonzero(observation, 0, n_entries) == n_entries
        if update and not is_blank:
            move = own_last_move(torus, observation) if belief.record.total else NO_MOVE
            sense_view(belief, move, observation)
            listen(belief, observation[first_heard:], trust, 0.0)
        if is_blank or not belief.record.total:
            target[:] = 0
            continue
        for entry in range(n_entries):
            target[entry] = observation[entry]
        write_centred(belief, target[n_entries:], torus.columns)
        _scale_to_peak(target[n_entries:])
    return len(rows)


@inline
def _unpad(torus: Torus, padded: Cells, cells: Cells) -> None:
    for row in range(torus.rows):
        line, target = padded[row * padded_width(torus) :], cells[row * torus.columns :]
        for column in range(torus.columns):
            target[column] = line[column]


@helper
def _scale_to_peak(cells: Cells) -> None:
    # Floats that are not negative order as their bits do, and integers' maximum vectorises.
    bits = np.int32(1)
    for cell in range(len(cells)):
        bits = max(bits, np.float32(cells[cell]).view(np.int32))
    peak = np.int32(bits).view(np.float32)
    for cell in range(len(cells)):
        cells[cell] /= peak
