"""The planner: the best hand-written searcher.

Like the social fish, it keeps a belief about the food. It learns more from its neighbours, since
it recognises them from one step to the next, and so notices who has turned and who has vanished.
It also looks further ahead, since each move is scored by the whole belief. `planner_tables` holds
its likelihoods and its lure.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs, Cells, first_table
from fishworld.baselines.choice import best_move
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.belief import belief_index, follow_own_move, normalise, weigh
from fishworld.baselines.search.planner_tables import (
    KEPT_COURSE,
    LEAST_DOUBT,
    LURE,
    MISSED,
    NEWCOMER,
    READS_MOVES,
    TRUST,
    TURNED,
)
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
from fishworld.kernels.vectors import dot

_TURN_PROBABILITY = np.array([0.7, 0.14, 0.02, 0.14])
"""How often a neighbour goes straight on, right, back or left."""
_DECOY_FINDS = 0.02
"""Roughly how often, in a step, a neighbour that seeks other food finds it."""
_MOMENTUM = 0.25
"""The bonus for holding a course, which leaves no slivers of unseen ground."""


@inline
def _recognise(torus: Torus, unmatched: Observation, down: int, right: int, move: int) -> int:
    """Match a neighbour with one that was seen a step ago at this offset, if there was one.

    A match is taken out of `unmatched`. Returns the group of tables by which to read the neighbour.
    """
    down %= torus.rows
    right %= torus.columns
    if not is_sensed(torus, down, right):
        return NEWCOMER
    origin = sensed_index(torus, down, right)
    for turn in range(NO_MOVE + 1):  # The same move first, then each turn, and then no move.
        earlier_move = NO_MOVE if turn == NO_MOVE else (move + turn) % N_MOVES
        entry = plane_start(torus, FIRST_MOVE_PLANE + earlier_move) + origin
        if unmatched[entry]:
            unmatched[entry] -= 1
            if move == NO_MOVE:  # It shows no move, so only its presence can be read.
                return NEWCOMER
            return KEPT_COURSE if turn == 0 or turn == NO_MOVE else TURNED
    return NEWCOMER


@inline
def _move_probability(heading: int, move: int) -> float:
    return 1 / N_MOVES if heading == NO_MOVE else _TURN_PROBABILITY[(move - heading) % N_MOVES]


@inline
def _stays_in_view(torus: Torus, down: int, right: int, move: int) -> bool:
    return is_sensed(torus, down + ROW_STEP[move], right + COLUMN_STEP[move])


@helper
def _read_disappearance(
    torus: Torus,
    parameters: NDArray[np.float64],
    belief: Cells,
    down: int,
    right: int,
    heading: int,
) -> None:
    """Bayes' rule for a neighbour that is gone from this offset.

    It may have left the view or been missed. Otherwise it has found the food, which then lies in
    the strip that its move uncovered.
    """
    missed, trust = parameters[MISSED], parameters[TRUST]
    gone_anyway = LEAST_DOUBT + (1 - trust) * _DECOY_FINDS
    for move in range(N_MOVES):
        unnoticed = missed if _stays_in_view(torus, down, right, move) else 1.0
        gone_anyway += _move_probability(heading, move) * unnoticed
    for move in range(N_MOVES):
        if _stays_in_view(torus, down, right, move):
            found = _move_probability(heading, move) * (1 - missed) * trust
            for along in range(-torus.sensor_range, torus.sensor_range + 1):
                strip_down, strip_right = strip_offset(torus, move, along)
                food_down = (down + strip_down) % torus.rows
                food_right = (right + strip_right) % torus.columns
                belief[belief_index(torus, food_down, food_right)] *= 1 + found / gone_anyway


@inline
def _is_unlike(torus: Torus, tags: Observation | None, down: int, right: int) -> bool:
    if tags is None:  # This is settled at compile time.
        return False
    return bool(tags[sensed_index(torus, down, right)] == UNLIKE)


@inline
def _read_sightings(
    memory: PolicyState,
    beliefs: Beliefs,
    last_move: int,
    view: Observation,
    tags: Observation | None,
) -> None:
    """Apply Bayes' rule for each neighbour in view, and strike it out of the last observation."""
    torus, row = memory.torus, memory.record.belief
    ours = beliefs.cells[row]
    theirs = beliefs.cells[row + (tags is not None)]
    unmatched = beliefs.last_seen[row]
    first = first_table(memory, beliefs)
    reads_moves = beliefs.parameters[memory.record.policy, READS_MOVES] != 0
    if last_move == NO_MOVE or not reads_moves:
        unmatched[:] = 0

    n_ours = n_theirs = 0
    stop = plane_start(torus, N_PLANES)
    entry = next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop)
    while entry < stop:
        plane, down, right = locate(torus, entry)
        move = plane - FIRST_MOVE_PLANE if reads_moves else NO_MOVE
        was_down = down - ROW_STEP[move] + ROW_STEP[last_move]
        was_right = right - COLUMN_STEP[move] + COLUMN_STEP[last_move]
        for _ in range(view[entry]):
            group = _recognise(torus, unmatched, was_down, was_right, move)
            table = beliefs.tables[first + group + move]
            if _is_unlike(torus, tags, down, right):
                n_theirs = weigh(memory, theirs, table, down, right, n_theirs)
            else:
                n_ours = weigh(memory, ours, table, down, right, n_ours)
        entry = next_nonzero(view, entry + 1, stop)
    normalise(memory, ours)
    if tags is not None:
        normalise(memory, theirs)


@inline
def read_neighbours(
    memory: PolicyState,
    beliefs: Beliefs,
    last_move: int,
    view: Observation,
    tags: Observation | None,
    earlier_tags: Observation | None,
) -> None:
    """Update the fish's belief from the neighbours that it sees, and from those that are gone.

    Given the planes of tags of this step and the last, unlike neighbours update its second belief.
    """
    _read_sightings(memory, beliefs, last_move, view, tags)

    torus, row = memory.torus, memory.record.belief
    unmatched = beliefs.last_seen[row]
    start, stop = plane_start(torus, FIRST_MOVE_PLANE), plane_start(torus, N_PLANES)
    entry = next_nonzero(unmatched, start, stop)
    while entry < stop:
        plane, was_down, was_right = locate(torus, entry)
        belief = beliefs.cells[row + _is_unlike(torus, earlier_tags, was_down, was_right)]
        down = was_down - ROW_STEP[last_move]
        right = was_right - COLUMN_STEP[last_move]
        parameters = beliefs.parameters[memory.record.policy]
        _read_disappearance(torus, parameters, belief, down, right, plane - FIRST_MOVE_PLANE)
        normalise(memory, belief)
        entry = next_nonzero(unmatched, entry + 1, stop)

    for entry in range(start, stop):
        unmatched[entry] = view[entry]


@helper
def update_planner_belief(
    memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation
) -> None:
    follow_own_move(memory, beliefs.cells[memory.record.belief], beliefs.scratch, last_move)
    read_neighbours(memory, beliefs, last_move, view, None, None)


@inline
def _worth(torus: Torus, lures: Cells, belief: Cells, move: int, last_move: int) -> float:
    """The probability that a move uncovers the food, plus the lure of the rest of the belief."""
    uncovered = 0.0
    for along in range(-torus.sensor_range, torus.sensor_range + 1):
        down, right = strip_offset(torus, move, along)
        uncovered += belief[belief_index(torus, down, right)]
    if move == last_move:
        uncovered *= 1 + _MOMENTUM
    return uncovered + dot(belief, lures[move])


@helper
def planned_move(memory: PolicyState, beliefs: Beliefs, belief: Cells, last_move: int) -> int:
    """The move that is worth most under this belief. For a lone fish, it traces a spiral."""
    torus = memory.torus
    lures = beliefs.tables[first_table(memory, beliefs) + LURE :]
    scores = (
        _worth(torus, lures, belief, NORTH, last_move),
        _worth(torus, lures, belief, EAST, last_move),
        _worth(torus, lures, belief, SOUTH, last_move),
        _worth(torus, lures, belief, WEST, last_move),
    )
    return best_move(memory.record, scores)


@inline
def planner_move(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    update_planner_belief(memory, beliefs, last_move, view)
    return planned_move(memory, beliefs, beliefs.cells[memory.record.belief], last_move)
