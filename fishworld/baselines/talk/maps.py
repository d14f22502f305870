"""The kernel with which an observer keeps a fish's talk belief."""

from fishworld.baselines.belief import Cells
from fishworld.baselines.maps import Rows, copy_entries, has_finished, scale_to_peak
from fishworld.baselines.talk.belief import (
    TalkBeliefs,
    belief_of,
    listen,
    sense_view,
    write_centred,
)
from fishworld.grid.observation import Observation, own_last_move
from fishworld.grid.torus import NO_MOVE, Torus
from fishworld.kernels.compiler import kernel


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
    """Write each observation, then its fish's talk belief. A fish that has finished gets zeros.

    A negative entry ends `rows`. Returns how many were written.
    """
    n_entries = observations.shape[1]
    for index in range(len(rows)):
        if rows[index] < 0:
            return index
        observation, target = observations[index], out[index]
        belief = belief_of(torus, beliefs, rows[index])
        is_finished = has_finished(observation)
        if update and not is_finished:
            # A total of 0 means that this is the fish's very first observation.
            move = own_last_move(torus, observation) if belief.record.total else NO_MOVE
            sense_view(belief, move, observation)
            listen(belief, observation[first_heard:], trust, 0.0)
        if is_finished or not belief.record.total:
            target[:] = 0
            continue
        copy_entries(observation, target)
        write_centred(belief, target[n_entries:], torus.columns)
        scale_to_peak(target[n_entries:])
    return len(rows)
