"""A planner with two beliefs: about its own food, and about that of fish tagged as unlike it."""

import numpy as np

from fishworld.baselines.belief import Beliefs, Habits, follow_own_move, follow_unsensed, normalise
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.planner import planned_move, planner_move, read_neighbours
from fishworld.baselines.tables import AGREEMENT, WITHIN_A_KIND
from fishworld.grid.layout import TAGS
from fishworld.grid.observation import Observation, plane_start
from fishworld.kernels.compiler import helper


@helper
def discerning_move(
    memory: PolicyState, beliefs: Beliefs, last_move: int, observation: Observation
) -> int:
    """It plans on its own kind's evidence, times what the other kind's says of the same cell."""
    torus, record, acting = memory.torus, memory.record, beliefs.scratch
    if not record.start:  # There are no tags.
        return planner_move(memory, beliefs, last_move, observation)
    ours, theirs = beliefs.cells[record.belief], beliefs.cells[record.belief + 1]
    follow_own_move(memory, ours, acting, last_move)
    follow_unsensed(torus, theirs, acting, last_move)
    usual = beliefs.habits
    trusting = Habits(usual.momentum, usual.missed, 1.0, usual.reads_moves, usual.trust_in_talk)
    tags = observation[record.start : record.start + plane_start(torus, 1)]
    tables = beliefs.tables[WITHIN_A_KIND:]
    read_neighbours(memory, beliefs, trusting, tables, last_move, observation, tags)

    same, elsewhere = beliefs.tables[AGREEMENT, 0], beliefs.tables[AGREEMENT, 1]
    for cell in range(len(acting)):
        agrees = same * theirs[cell] + elsewhere * max(np.float32(1) - theirs[cell], np.float32(0))
        acting[cell] = np.float32(1e15) * ours[cell] * agrees  # Scaled up, so as not to underflow.
    normalise(memory, acting)
    return planned_move(memory, beliefs, acting, last_move)


DISCERNING = Script(
    discerning_move, Needs.BELIEF, tables="discerning", reads=TAGS.name, n_beliefs=2
)
