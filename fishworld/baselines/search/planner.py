"""The planner: it reads neighbours' presence, moves and disappearances, and looks far ahead.

Its likelihoods and its lure are tables, built in `planner_tables`.
"""

import numpy as np

from fishworld.baselines.belief import (
    Beliefs,
    Cells,
    Habits,
    belief_index,
    follow_own_move,
    normalise,
    weigh,
)
from fishworld.baselines.choice import best_move
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.tables import KEPT_COURSE, LURE, NEWCOMER, TURNED
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    N_PLANES,
    UNLIKE,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.torus import (
    COLUMN_STEP,
    EAST,
    N_MOVES,
    NO_MOVE,
    NORTH,
    ROW_STEP,
    SOUTH,
    WEST,
    Torus,
    is_sensed,
    sensed_index,
    strip_offset,
)
from fishworld.kernels.compiler import helper, inline
from fishworld.kernels.vectors import copy, dot

_TURN_CHANCE = np.array([0.7, 0.14, 0.02, 0.14])
"""How often a neighbour goes straight on, right, back or left."""
LEAST_DOUBT = 1e-4
"""No inference from a neighbour is held as certain."""
_DECOY_FINDS = 0.02
"""Roughly how often, in a step, a decoy finds its own food."""


@inline
def _recognise(torus: Torus, unmatched: Observation, down: int, right: int, move: int) -> int:
    """Match a neighbour to one seen a step ago at this offset. Returns the table to read it by."""
    down, right = down % torus.rows, right % torus.columns
    if not is_sensed(torus, down, right):
        return NEWCOMER
    origin = sensed_index(torus, down, right)
    for turn in range(NO_MOVE + 1):
        earlier = NO_MOVE if turn == NO_MOVE else (move + turn) % N_MOVES
        index = plane_start(torus, FIRST_MOVE_PLANE + earlier) + origin
        if unmatched[index]:
            unmatched[index] -= 1
            if move == NO_MOVE:  # It shows no move, so only its presence can be read.
                return NEWCOMER
            return KEPT_COURSE if turn == 0 or turn == NO_MOVE else TURNED
    return NEWCOMER


@inline
def _move_chance(heading: int, move: int) -> float:
    return 1 / N_MOVES if heading == NO_MOVE else _TURN_CHANCE[(move - heading) % N_MOVES]


@inline
def _stays_in_view(torus: Torus, down: int, right: int, move: int) -> bool:
    return is_sensed(torus, down + ROW_STEP[move], right + COLUMN_STEP[move])


@helper
def _read_disappearance(
    torus: Torus, habits: Habits, belief: Cells, down: int, right: int, heading: int
) -> None:
    """A neighbour at this offset is gone: it left the view, was missed, or found the food."""
    otherwise = LEAST_DOUBT + (1 - habits.trust) * _DECOY_FINDS
    for move in range(N_MOVES):
        unnoticed = habits.missed if _stays_in_view(torus, down, right, move) else 1.0
        otherwise += _move_chance(heading, move) * unnoticed
    for move in range(N_MOVES):
        if _stays_in_view(torus, down, right, move):
            found = _move_chance(heading, move) * (1 - habits.missed) * habits.trust
            for along in range(-torus.sensor_range, torus.sensor_range + 1):
                strip_down, strip_right = strip_offset(torus, move, along)
                cell = belief_index(
                    torus, (down + strip_down) % torus.rows, (right + strip_right) % torus.columns
                )
                belief[cell] *= 1 + found / otherwise


@inline
def _is_unlike(torus: Torus, tags: Observation, down: int, right: int) -> bool:
    return len(tags) > 0 and tags[sensed_index(torus, down, right)] == UNLIKE


@inline
def read_neighbours(
    memory: PolicyState,
    beliefs: Beliefs,
    habits: Habits,
    tables: Cells,
    last_move: int,
    observation: Observation,
    tags: Observation,
) -> None:
    """Update the fish's belief. If there are `tags`, unlike neighbours update its second one."""
    torus, row = memory.torus, memory.record.belief
    second = row + (len(tags) > 0)
    ours, theirs = beliefs.cells[row], beliefs.cells[second]
    unmatched, earlier_tags = beliefs.last_seen[row], beliefs.last_seen[second, : len(tags)]
    own_down, own_right = ROW_STEP[last_move], COLUMN_STEP[last_move]
    first, stop = plane_start(torus, FIRST_MOVE_PLANE), plane_start(torus, N_PLANES)
    if last_move == NO_MOVE or not habits.reads_moves:
        unmatched[:] = 0

    n_ours = n_theirs = 0
    index = next_nonzero(observation, first, stop)
    while index < stop:
        plane, down, right = locate(torus, index)
        move = plane - FIRST_MOVE_PLANE if habits.reads_moves else NO_MOVE
        was_down = down - ROW_STEP[move] + own_down
        was_right = right - COLUMN_STEP[move] + own_right
        for _ in range(observation[index]):
            table = tables[_recognise(torus, unmatched, was_down, was_right, move) + move]
            if _is_unlike(torus, tags, down, right):
                n_theirs = weigh(memory, theirs, table, down, right, n_theirs)
            else:
                n_ours = weigh(memory, ours, table, down, right, n_ours)
        index = next_nonzero(observation, index + 1, stop)
    normalise(memory, ours)
    if len(tags):
        normalise(memory, theirs)

    index = next_nonzero(unmatched, first, stop)
    while index < stop:
        plane, down, right = locate(torus, index)
        belief = beliefs.cells[row + _is_unlike(torus, earlier_tags, down, right)]
        _read_disappearance(
            torus, habits, belief, down - own_down, right - own_right, plane - FIRST_MOVE_PLANE
        )
        normalise(memory, belief)
        index = next_nonzero(unmatched, index + 1, stop)
    copy(observation[first:stop], unmatched[first:])
    copy(tags, earlier_tags)


@helper
def update_planner_belief(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> None:
    torus, habits = memory.torus, beliefs.habits
    belief, unmatched = beliefs.cells[memory.record.belief], beliefs.last_seen[memory.record.belief]
    own_down, own_right = ROW_STEP[last_move], COLUMN_STEP[last_move]
    first, stop = plane_start(torus, FIRST_MOVE_PLANE), plane_start(torus, N_PLANES)
    follow_own_move(memory, belief, beliefs.scratch, last_move)
    if last_move == NO_MOVE or not habits.reads_moves:
        unmatched[:] = 0

    n_weighed = 0
    index = next_nonzero(observation, first, stop)
    while index < stop:
        plane, down, right = locate(torus, index)
        move = plane - FIRST_MOVE_PLANE if habits.reads_moves else NO_MOVE
        was_down = down - ROW_STEP[move] + own_down
        was_right = right - COLUMN_STEP[move] + own_right
        for _ in range(observation[index]):
            table = _recognise(torus, unmatched, was_down, was_right, move) + move
            n_weighed = weigh(memory, belief, beliefs.tables[table], down, right, n_weighed)
        index = next_nonzero(observation, index + 1, stop)
    normalise(memory, belief)

    index = next_nonzero(unmatched, first, stop)
    while index < stop:
        plane, down, right = locate(torus, index)
        _read_disappearance(
            torus, habits, belief, down - own_down, right - own_right, plane - FIRST_MOVE_PLANE
        )
        normalise(memory, belief)
        index = next_nonzero(unmatched, index + 1, stop)
    for index in range(first, stop):
        unmatched[index] = observation[index]


@inline
def _worth(torus: Torus, beliefs: Beliefs, belief: Cells, move: int, last_move: int) -> float:
    uncovered = 0.0
    for along in range(-torus.sensor_range, torus.sensor_range + 1):
        down, right = strip_offset(torus, move, along)
        uncovered += belief[belief_index(torus, down, right)]
    # Holding a course leaves no slivers of unseen ground: alone, it traces a perfect spiral.
    if move == last_move:
        uncovered *= 1 + beliefs.habits.momentum
    return uncovered + dot(belief, beliefs.tables[LURE + move])


@helper
def planned_move(memory: PolicyState, beliefs: Beliefs, belief: Cells, last_move: int) -> int:
    """The move that uncovers the most belief now, and is lured by the most beyond."""
    torus = memory.torus
    scores = (
        _worth(torus, beliefs, belief, NORTH, last_move),
        _worth(torus, beliefs, belief, EAST, last_move),
        _worth(torus, beliefs, belief, SOUTH, last_move),
        _worth(torus, beliefs, belief, WEST, last_move),
    )
    return best_move(memory.record, scores)


@inline
def planner_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    update_planner_belief(memory, beliefs, last_move, observation)
    return planned_move(memory, beliefs, beliefs.cells[memory.record.belief], last_move)
