"""Infotaxis (paragraphs 4.4-4.9): take the move with the highest expected fall in entropy."""

from fishworld.baselines.choice import among_best
from fishworld.baselines.memory import PolicyState, unseen_in_strips
from fishworld.kernels.compiler import as_int, inline


@inline
def infotaxis_move(memory: PolicyState) -> int:
    # For a uniform belief, Eq. 9 ranks moves by the unseen cells that they uncover.
    row, column = as_int(memory.record.row), as_int(memory.record.column)
    gains = unseen_in_strips(memory, row, column)
    return among_best(memory.record, gains, max(gains))
