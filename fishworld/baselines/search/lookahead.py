"""Infotaxis over three steps (4.12), heading for the nearest unseen cell when none is that near."""

from fishworld.baselines.choice import best_move
from fishworld.baselines.memory import PolicyState, is_unseen, unseen_in_strips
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
from fishworld.kernels.compiler import as_int, helper, inline

DISCOUNT = 0.5
"""What a cell uncovered one step later is worth."""


@inline
def _moved(torus: Torus, row: int, column: int, move: int) -> tuple[int, int]:
    return wrap(row + ROW_STEP[move], torus.rows), wrap(column + COLUMN_STEP[move], torus.columns)


@helper
def _best_sequel(memory: PolicyState, first: int) -> float:
    """The most that two more moves uncover. Without reversals, their strips do not overlap."""
    row, column = _moved(
        memory.torus, as_int(memory.record.row), as_int(memory.record.column), first
    )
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
    """Search outwards in square rings, so that the cost follows the distance and not the grid."""
    torus, record = memory.torus, memory.record
    fewest = torus.rows + torus.columns
    for ring in range(torus.sensor_range + 1, max(torus.rows, torus.columns) // 2 + 1):
        if ring - torus.sensor_range >= fewest:
            return
        for down in range(-min(ring, torus.rows // 2), min(ring, torus.rows // 2) + 1):
            for right in range(-ring, ring + 1, 1 if abs(down) == ring else 2 * ring):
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
    after = steps_to_sense(torus, down - ROW_STEP[move], right - COLUMN_STEP[move])
    return 1.0 if after < steps_to_sense(torus, down, right) else 0.0


@helper
def lookahead_move(memory: PolicyState) -> int:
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
