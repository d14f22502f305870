"""The social fish (5.5-5.6): infotaxis on a belief that neighbours' moves update."""

import math

from fishworld.baselines.belief import (
    Beliefs,
    Cells,
    belief_index,
    follow_own_move,
    normalise,
    weigh,
)
from fishworld.baselines.choice import best_move
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.tables import SOCIAL_MOVE
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.torus import EAST, NO_MOVE, NORTH, SOUTH, WEST, Torus, strip_offset
from fishworld.kernels.compiler import helper


@helper
def update_social_belief(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> None:
    torus, belief = memory.torus, beliefs.cells[memory.record.belief]
    follow_own_move(memory, belief, beliefs.scratch, last_move)
    n_weighed = 0
    stop = plane_start(torus, FIRST_MOVE_PLANE + NO_MOVE)
    index = next_nonzero(observation, plane_start(torus, FIRST_MOVE_PLANE), stop)
    while index < stop:
        plane, down, right = locate(torus, index)
        for _ in range(observation[index]):
            table = beliefs.tables[SOCIAL_MOVE + plane - FIRST_MOVE_PLANE]
            n_weighed = weigh(memory, belief, table, down, right, n_weighed)
        index = next_nonzero(observation, index + 1, stop)
    normalise(memory, belief)


@helper
def expected_gain(torus: Torus, belief: Cells, move: int) -> float:
    """Eq. 9. Sensing is noiseless, so it equals the entropy of the next observation."""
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
def social_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    update_social_belief(memory, beliefs, last_move, observation)
    torus, belief = memory.torus, beliefs.cells[memory.record.belief]
    scores = (
        expected_gain(torus, belief, NORTH),
        expected_gain(torus, belief, EAST),
        expected_gain(torus, belief, SOUTH),
        expected_gain(torus, belief, WEST),
    )
    return best_move(memory.record, scores)
