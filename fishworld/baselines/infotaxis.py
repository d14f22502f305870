"""Infotaxis (paragraphs 4.4-4.9): take the move with the highest expected fall in entropy."""

from fishworld.baselines.choice import best_move
from fishworld.baselines.memory import Mind, unseen_in_strips
from fishworld.kernels.compiler import as_int, inline


@inline
def infotaxis_move(mind: Mind) -> int:
    # For a uniform belief, Eq. 9 ranks moves by the unseen cells that they uncover.
    row, column = as_int(mind.record.row), as_int(mind.record.column)
    return best_move(mind.record, unseen_in_strips(mind, row, column))
