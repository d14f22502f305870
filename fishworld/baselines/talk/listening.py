"""How a scripted fish listens, and moves on what it has heard.

It keeps two maps. Its *talk belief* is where it expects the food. Its *common map* is what it
takes its neighbours to know: all that was said nearby, which fades, since they come and go.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fishworld.baselines.belief import Beliefs, Cells, padded_width
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.belief import SCALE_UP, normalise
from fishworld.baselines.search.planner import planned_move
from fishworld.baselines.search.planner_tables import (
    N_PLANNER_PARAMETERS,
    planner_parameters,
    planner_tables,
)
from fishworld.baselines.talk.belief import (
    SILENCE,
    TalkBelief,
    TalkBeliefs,
    belief_of,
    block_offset,
    listen,
    new_talk_beliefs,
    rule_out_square,
    sense,
    sense_view,
    set_share,
    share_meant,
    value_of,
    write_centred,
)
from fishworld.grid.observation import (
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    next_nonzero,
    plane_start,
)
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import Torus, sensed_side
from fishworld.kernels.compiler import as_int, helper, inline, merged, vectorised
from fishworld.kernels.vectors import prefetch_all

MEMORY = 0.9
"""The share of common knowledge that outlasts a step."""
DOUBT = 1e-6
"""Nothing is commonly known for certain."""
N_DRAFTS = 5
_TRUST_IN_TALK = N_PLANNER_PARAMETERS
"""The place of the setting `trust` among a talker's parameters."""


class TalkMemory(NamedTuple):
    """`Beliefs.more`, in an environment whose scripted fish listen."""

    maps: TalkBeliefs
    """For each row of `Beliefs` in turn, its talk belief and its common map."""
    drafts: TalkBeliefs
    """Scratch space for choosing a topic."""


def _new_talk_memory(torus: Torus, n_rows: int) -> TalkMemory:
    return TalkMemory(new_talk_beliefs(torus, 2 * n_rows), new_talk_beliefs(torus, N_DRAFTS))


def _parameters(settings: GridSettings) -> list[float]:
    return [*planner_parameters(settings), settings.trust]


def talking(move: Callable[..., int]) -> Script:
    """The script of a fish that uses the functions of this module."""
    return Script(
        move,
        Needs.BELIEF,
        planner_tables,
        reads="topics",
        parameters=_parameters,
        more_memory=_new_talk_memory,
    )


@merged
def talk_belief_of(memory: PolicyState, beliefs: Beliefs) -> TalkBelief:
    return belief_of(memory.torus, beliefs.more.maps, 2 * memory.record.belief)


@merged
def common_map_of(memory: PolicyState, beliefs: Beliefs) -> TalkBelief:
    return belief_of(memory.torus, beliefs.more.maps, 2 * memory.record.belief + 1)


@inline
def _prefetch_next_fish(memory: PolicyState, maps: TalkBeliefs) -> None:
    """A batch's maps do not fit in the processor's cache, so ask for the next ones early."""
    start = 2 * (memory.record.belief + 1)
    for row in range(start, min(start + 2, len(maps.cells))):
        prefetch_all(maps.cells[row])


@inline
def _sees_neighbour(torus: Torus, view: Observation) -> bool:
    stop = plane_start(torus, N_PLANES)
    return next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop) < stop


@helper
def take_in(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> None:
    """Update the fish's talk belief and its common map from an observation."""
    torus = memory.torus
    belief = talk_belief_of(memory, beliefs)
    common = common_map_of(memory, beliefs)
    _prefetch_next_fish(memory, beliefs.more.maps)
    sense_view(belief, last_move, view)
    fade(common, last_move)

    # What it has just said itself is common knowledge, if anybody was there to hear it.
    topic = as_int(belief.record.topic)
    if topic != SILENCE and _sees_neighbour(torus, view):
        down, right = block_offset(torus, topic)
        share = share_meant(torus, value_of(belief, topic), 1.0, DOUBT)
        set_share(common, down, right, share, False)
    belief.record.topic = SILENCE

    heard = view[memory.record.start :]
    listen(belief, heard, beliefs.parameters[memory.record.policy, _TRUST_IN_TALK], 0.0)
    listen(common, heard, 1.0, DOUBT)


@vectorised
def _blend(cells: Cells, kept: np.float32, flat: np.float32) -> float:
    """Multiply each cell by `kept`, and add `flat`. Returns the new total."""
    mass: Any = 0.0
    for cell in range(len(cells)):
        cells[cell] = cells[cell] * kept + flat
        mass += cells[cell]
    return float(mass)


@helper
def fade(common: TalkBelief, move: int) -> None:
    """Move a common map with the fish, and blend it with a flat one."""
    sense(common, move, False, 0, 0)
    n_unsensed = len(common.cells) - sensed_side(common.torus) ** 2
    kept = np.float32(MEMORY / common.record.total)
    flat = np.float32((1 - MEMORY) / max(n_unsensed, 1))
    common.record.total = _blend(common.cells, kept, flat)
    if n_unsensed > 0:
        rule_out_square(common)


@helper
def move_on_talk_belief(
    memory: PolicyState, beliefs: Beliefs, last_move: int, with_cues: bool
) -> int:
    """The planner's move on the talk belief or, `with_cues`, on that times the planner's own."""
    combined = beliefs.scratch
    write_centred(talk_belief_of(memory, beliefs), combined, padded_width(memory.torus))
    if with_cues:
        cues = beliefs.cells[memory.record.belief]
        for cell in range(len(combined)):
            combined[cell] *= SCALE_UP * cues[cell]
        normalise(memory, combined)
    return planned_move(memory, beliefs, combined, last_move)
