"""The kernel with which an observer keeps a fish's social belief, or its unseen cells."""

from fishworld.baselines.belief import Beliefs, Cells, padded_width
from fishworld.baselines.decide import wake
from fishworld.baselines.maps import Rows, copy_entries, has_finished, scale_to_peak
from fishworld.baselines.memory import PolicyStates, memory_of, track
from fishworld.baselines.search.belief import collapse_on_food, follow_own_move
from fishworld.baselines.search.social import update_social_belief
from fishworld.grid.observation import BLANK, Observation
from fishworld.grid.torus import Torus
from fishworld.kernels.compiler import inline, kernel


@inline
def update_map(
    memories: PolicyStates, beliefs: Beliefs, social: bool, observation: Observation, row: int
) -> int:
    """Show a fish its next observation, and return its last move.

    Its map becomes the social belief or, if not `social`, 1 on the unseen cells.
    """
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
    """Write each observation, then its fish's map. A fish that has finished gets only zeros.

    A negative entry ends `rows`. Returns how many were written.
    """
    n_entries = observations.shape[1]
    for index in range(len(rows)):
        row = rows[index]
        if row < 0:
            return index
        observation, target = observations[index], out[index]
        if has_finished(observation):
            target[:] = 0
            continue
        if update:
            update_map(memories, beliefs, social, observation, row)
        copy_entries(observation, target)
        _unpad(memories.torus, beliefs.cells[row], target[n_entries:])
        if social:
            scale_to_peak(target[n_entries:])
    return len(rows)


@inline
def _unpad(torus: Torus, padded: Cells, cells: Cells) -> None:
    for row in range(torus.rows):
        source = padded[row * padded_width(torus) :]
        target = cells[row * torus.columns :]
        for column in range(torus.columns):
            target[column] = source[column]
