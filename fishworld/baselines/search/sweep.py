"""The scripted fish `sweep`, which covers the grid band after band, like a lawn mower.

It is the best search without social information: see paragraph 4.11 of the paper that posed the
task. Each band is as wide as the square that the fish senses. `length` is the grid's extent along
the bands, `breadth` its extent across them, and `side` the side of the sensed square.
"""

from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.grid.torus import EAST, SOUTH, sensed_side
from fishworld.kernels.compiler import inline


@inline
def _total_moves(length: int, breadth: int, side: int) -> int:
    """The moves that it takes to sense everything, in bands of this length."""
    n_bands = (breadth + side - 1) // side  # Rounded up.
    return n_bands * (length - side) + breadth - side


@inline
def sweep_move(memory: PolicyState) -> int:
    """Swim along a band as wide as the sensed square, and then cross to the next band."""
    rows, columns, _ = memory.torus
    side = sensed_side(memory.torus)

    # The bands run whichever way needs fewer moves.
    if _total_moves(rows, columns, side) < _total_moves(columns, rows, side):
        length, breadth = rows, columns
        along, across = SOUTH, EAST
    else:
        length, breadth = columns, rows
        along, across = EAST, SOUTH

    # Each band begins with `side` moves across into it, or fewer if the last band is narrow. The
    # fish starts inside the first band, so we count as if it had already made those moves.
    band, moves_in_band = divmod(memory.record.moves_made + side, length)
    crossing = min(side, breadth - band * side)
    return across if moves_in_band < crossing else along


SWEEP = Script(sweep_move, Needs.MAP, reads=None)
