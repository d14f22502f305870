"""The social fish (paragraphs 5.5-5.6): infotaxis on a belief that neighbours' moves update."""

import math

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.belief import Beliefs, Cells, first_table
from fishworld.baselines.choice import best_move
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.belief import belief_index, follow_own_move, normalise, weigh
from fishworld.baselines.search.likelihood import infotaxis_likelihood
from fishworld.baselines.tables import around_neighbour
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import EAST, N_MOVES, NORTH, SOUTH, WEST, Torus, strip_offset
from fishworld.kernels.compiler import helper


def social_tables(settings: GridSettings) -> Cells:
    """[move, cell]: the likelihood of each move that a neighbour can make."""
    torus = torus_of(settings)
    likelihood = settings.likelihood
    if likelihood is None:
        likelihood = infotaxis_likelihood(torus)
    # Scaled to a mean near 1, so that a product of many does not drift towards underflow.
    return around_neighbour(torus, N_MOVES * likelihood).astype("float32")


@helper
def update_social_belief(
    memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation
) -> None:
    """Follow the fish's own move, and apply Bayes' rule once for each neighbour that has moved."""
    torus, belief = memory.torus, beliefs.cells[memory.record.belief]
    follow_own_move(memory, belief, beliefs.scratch, last_move)
    first = first_table(memory, beliefs)
    n_weighed = 0
    stop = plane_start(torus, FIRST_MOVE_PLANE + N_MOVES)
    entry = next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop)
    while entry < stop:
        plane, down, right = locate(torus, entry)
        table = beliefs.tables[first + plane - FIRST_MOVE_PLANE]
        for _ in range(view[entry]):
            n_weighed = weigh(memory, belief, table, down, right, n_weighed)
        entry = next_nonzero(view, entry + 1, stop)
    normalise(memory, belief)


@helper
def expected_gain(torus: Torus, belief: Cells, move: int) -> float:
    """The expected fall in the belief's entropy after a move (Eq. 9).

    Sensing is noiseless, so it equals the entropy of the next observation.
    """
    gain = found = 0.0
    for along in range(-torus.sensor_range, torus.sensor_range + 1):
        down, right = strip_offset(torus, move, along)
        mass = belief[belief_index(torus, down, right)]
        if mass > 0:
            gain -= mass * math.log(mass)
            found += mass
    if 0 < found < 1:
        gain -= (1 - found) * math.log1p(-found)
    return max(gain, 0.0)


@helper
def social_move(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    update_social_belief(memory, beliefs, last_move, view)
    torus, belief = memory.torus, beliefs.cells[memory.record.belief]
    scores = (
        expected_gain(torus, belief, NORTH),
        expected_gain(torus, belief, EAST),
        expected_gain(torus, belief, SOUTH),
        expected_gain(torus, belief, WEST),
    )
    return best_move(memory.record, scores)


SOCIAL = Script(social_move, Needs.BELIEF, social_tables, reads=None)
