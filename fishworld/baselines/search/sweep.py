"""The best search without social information (paragraph 4.11): band after band, like a mower."""

from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.grid.torus import EAST, SOUTH, sensed_side
from fishworld.kernels.compiler import inline


@inline
def _total_moves(length: int, breadth: int, side: int) -> int:
    """The moves that it takes to sense everything, in bands of this length."""
    n_bands = (breadth + side - 1) // side
    return n_bands * (length - side) + breadth - side


@inline
def sweep_move(memory: PolicyState) -> int:
    """Swim along a band as wide as the sensed square, and then cross to the next band."""
    rows, columns, _ = memory.torus
    side = sensed_side(memory.torus)
    if _total_moves(rows, columns, side) < _total_moves(columns, rows, side):
        length, breadth = rows, columns
        along, across = SOUTH, EAST
    else:
        length, breadth = columns, rows
        along, across = EAST, SOUTH
    # Each band after the first begins with the crossing into it, which the last may cut short.
    band, moves_in_band = divmod(memory.record.moves_made + side, length)
    crossing = min(side, breadth - band * side)
    return across if moves_in_band < crossing else along


SWEEP = Script(sweep_move, Needs.MAP, reads=None)
