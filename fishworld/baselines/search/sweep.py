"""The best search without social information (4.11): band after band, like a mower."""

from fishworld.baselines.memory import PolicyState
from fishworld.grid.torus import EAST, SOUTH, sensed_side
from fishworld.kernels.compiler import inline


@inline
def _total_moves(length: int, breadth: int, side: int) -> int:
    n_bands = -(-breadth // side)
    return n_bands * (length - side) + breadth - side


@inline
def sweep_move(memory: PolicyState) -> int:
    torus, side = memory.torus, sensed_side(memory.torus)
    length, breadth, along, across = torus.columns, torus.rows, EAST, SOUTH
    if _total_moves(breadth, length, side) < _total_moves(length, breadth, side):
        length, breadth, along, across = breadth, length, across, along
    # Each band after the first begins with the crossing into it, which the last may cut short.
    band, moves_in_band = divmod(memory.record.moves_made + side, length)
    crossing = min(side, breadth - band * side)
    return across if moves_in_band < crossing else along
