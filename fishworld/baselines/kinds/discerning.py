"""The discerning fish: a planner that tells its own kind from the other by their tags.

It keeps two beliefs: one about its own food, which its own kind informs, and one about the other
kind's food. The two kinds seek the same cell with probability `similarity`, and so the second
belief is evidence about its own food too. Without tags it is just a planner.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.search.belief import SCALE_UP, follow_own_move, follow_unsensed, normalise
from fishworld.baselines.search.planner import planned_move, planner_move, read_neighbours
from fishworld.baselines.search.planner_tables import (
    N_PLANNER_PARAMETERS,
    planner_parameters,
    planner_tables,
)
from fishworld.scripting import Beliefs, Memory, Needs, Observation, Script, helper

if TYPE_CHECKING:
    from fishworld.envs.kinds.settings import KindsSettings

_SAME_CELL = N_PLANNER_PARAMETERS
"""The parameter that is the probability that the other kind's food is on the cell of its own."""
_OTHER_CELL = _SAME_CELL + 1
"""The one that is the probability of any given other cell."""


def _trust(settings: KindsSettings) -> float | None:
    """With tags, every neighbour is known to seek the food that it is evidence about."""
    return 1.0 if settings.tags else None


def _tables(settings: KindsSettings) -> NDArray[np.float32]:
    return planner_tables(settings, _trust(settings))


def _parameters(settings: KindsSettings) -> list[float]:
    n_other_cells = max(math.prod(settings.shape) - 1, 1)
    other_cell = (1 - settings.similarity) / n_other_cells
    return [*planner_parameters(settings, _trust(settings)), settings.similarity, other_cell]


@helper
def _update_beliefs(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> None:
    record = memory.record
    ours, theirs = record.belief, record.belief + 1
    follow_own_move(memory, beliefs.cells[ours], beliefs.scratch, last_move)
    follow_unsensed(memory.torus, beliefs.cells[theirs], beliefs.scratch, last_move)
    tags = view[record.start : record.stop]
    earlier_tags = beliefs.last_seen[theirs]
    read_neighbours(memory, beliefs, last_move, view, tags, earlier_tags)
    for cell in range(len(tags)):
        earlier_tags[cell] = tags[cell]


@helper
def discerning_move(memory: Memory, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Plan on its own kind's evidence, times what the other kind's says about the same cell."""
    record = memory.record
    has_tags = record.stop > record.start
    if not has_tags:
        return planner_move(memory, beliefs, last_move, view)
    _update_beliefs(memory, beliefs, last_move, view)

    ours, theirs = beliefs.cells[record.belief], beliefs.cells[record.belief + 1]
    same_cell = np.float32(beliefs.parameters[record.policy, _SAME_CELL])
    other_cell = np.float32(beliefs.parameters[record.policy, _OTHER_CELL])
    combined = beliefs.scratch
    for cell in range(len(combined)):
        elsewhere = max(np.float32(1) - theirs[cell], np.float32(0))
        likelihood = same_cell * theirs[cell] + other_cell * elsewhere
        combined[cell] = SCALE_UP * ours[cell] * likelihood
    normalise(memory, combined)
    return planned_move(memory, beliefs, combined, last_move)


DISCERNING = Script(
    discerning_move, Needs.BELIEF, _tables, reads="tags", n_beliefs=2, parameters=_parameters
)
