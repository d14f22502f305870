"""Infotaxis that looks three moves ahead (paragraph 4.12).

When no three moves uncover anything, the fish heads for the nearest cell that it has not sensed.
"""

from fishworld.baselines.choice import best_move
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState, is_unseen, unseen_in_strips
from fishworld.errors import RuleError
from fishworld.grid.torus import (
    COLUMN_STEP,
    EAST,
    N_MOVES,
    NORTH,
    ROW_STEP,
    SOUTH,
    WEST,
    Torus,
    opposite,
    steps_to_sense,
    wrap,
)
from fishworld.kernels.compiler import as_int, helper, inline, trusted

DISCOUNT = 0.5
"""What a cell uncovered one step later is worth."""


@inline
def _moved(torus: Torus, row: int, column: int, move: int) -> tuple[int, int]:
    return wrap(row + ROW_STEP[move], torus.rows), wrap(column + COLUMN_STEP[move], torus.columns)


@helper
def _best_sequel(memory: PolicyState, first: int) -> float:
    """The most that two more moves uncover after the move `first`.

    Reversals are left out. The strips of the three moves then never overlap, and can be added.
    """
    record = memory.record
    row, column = _moved(memory.torus, as_int(record.row), as_int(record.column), first)
    second_gains = unseen_in_strips(memory, row, column)
    best = 0.0
    for second in range(N_MOVES):
        if second != opposite(first):
            next_row, next_column = _moved(memory.torus, row, column, second)
            gains = unseen_in_strips(memory, next_row, next_column)
            for third in range(N_MOVES):
                if third != opposite(second):
                    best = max(best, second_gains[second] + DISCOUNT * gains[third])
    return best


@helper
def _aim_at_nearest_unseen(memory: PolicyState) -> None:
    """Set the fish's target to the unseen cell that takes the fewest moves to sense.

    It looks outwards in square rings, so the cost depends on the distance and not on the torus.
    """
    torus, record = memory.torus, memory.record
    fewest = torus.rows + torus.columns
    for ring in range(torus.sensor_range + 1, max(torus.rows, torus.columns) // 2 + 1):
        if ring - torus.sensor_range >= fewest:
            return
        height = min(ring, torus.rows // 2)
        for down in range(-height, height + 1):
            # The ring holds its whole top and bottom rows, but only the ends of the others.
            stride = 1 if abs(down) == ring else 2 * ring
            for right in range(-ring, ring + 1, stride):
                if abs(right) <= torus.columns // 2 and is_unseen(memory, down, right):
                    steps = steps_to_sense(torus, down, right)
                    if steps < fewest:
                        fewest = steps
                        record.target_row = (record.row + down) % torus.rows
                        record.target_column = (record.column + right) % torus.columns


@inline
def _offset_of_target(memory: PolicyState) -> tuple[int, int]:
    record = memory.record
    return as_int(record.target_row) - record.row, as_int(record.target_column) - record.column


@helper
def _approaches(torus: Torus, down: int, right: int, move: int) -> float:
    """1 if this move brings the cell at this offset nearer to being sensed, and otherwise 0."""
    after = steps_to_sense(torus, down - ROW_STEP[move], right - COLUMN_STEP[move])
    return 1.0 if after < steps_to_sense(torus, down, right) else 0.0


@helper
def lookahead_move(memory: PolicyState) -> int:
    """The move that begins the path which uncovers the most cells that the fish has not sensed."""
    record = memory.record
    gains = unseen_in_strips(memory, as_int(record.row), as_int(record.column))
    scores = (
        gains[NORTH] + DISCOUNT * _best_sequel(memory, NORTH),
        gains[EAST] + DISCOUNT * _best_sequel(memory, EAST),
        gains[SOUTH] + DISCOUNT * _best_sequel(memory, SOUTH),
        gains[WEST] + DISCOUNT * _best_sequel(memory, WEST),
    )
    if max(scores) == 0:
        down, right = _offset_of_target(memory)
        if not is_unseen(memory, down, right):
            _aim_at_nearest_unseen(memory)
            down, right = _offset_of_target(memory)
        scores = (
            _approaches(memory.torus, down, right, NORTH),
            _approaches(memory.torus, down, right, EAST),
            _approaches(memory.torus, down, right, SOUTH),
            _approaches(memory.torus, down, right, WEST),
        )
    return best_move(record, scores)


@trusted
def explore(memory: PolicyState) -> int:
    """A move towards cells that the fish has not sensed in this search, as `lookahead` makes it."""
    if not memory.record.has_map:
        raise RuleError("a script that calls explore needs at least Needs.MAP")
    return lookahead_move(memory)


LOOKAHEAD = Script(lookahead_move, Needs.MAP, reads=None)
