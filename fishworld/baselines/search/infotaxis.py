"""Infotaxis (paragraphs 4.4-4.9): take the move with the highest expected fall in entropy."""

from fishworld.baselines.choice import among_best
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState, unseen_in_strips
from fishworld.kernels.compiler import as_int, inline


@inline
def infotaxis_move(memory: PolicyState) -> int:
    """For a uniform belief, Eq. 9 ranks the moves by how many unseen cells they uncover."""
    record = memory.record
    gains = unseen_in_strips(memory, as_int(record.row), as_int(record.column))
    return among_best(record, gains, max(gains))


INFOTAXIS = Script(infotaxis_move, Needs.MAP, reads=None)
