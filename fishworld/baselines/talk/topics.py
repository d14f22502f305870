"""How a scripted fish chooses its topic: it tells what its neighbours are least likely to know.

A message sets the share of one block in the listener's map. The best topic is the one whose message
would bring the speaker's common map nearest to its own belief.
"""

import math

import numpy as np

from fishworld.baselines.belief import Beliefs, Cells
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.talk.belief import (
    N_TOPICS,
    SILENCE,
    TalkBelief,
    belief_of,
    block_offset,
    mass_in,
    sense,
)
from fishworld.baselines.talk.listening import (
    DOUBT,
    N_DRAFTS,
    common_map_of,
    fade,
    talk_belief_of,
)
from fishworld.grid.observation import (
    BLANK,
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP, STAY, Torus
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import branch, uniform
from fishworld.kernels.vectors import copy, total

LEAST_NEWS = 1e-4
"""With fewer nats than this to tell, a fish is silent."""
_TIE = 1e-4
"""Topics whose news differs by less than this share are chosen between at random."""
ATTENTION_SPAN = 4
"""Attention falls by a factor of e for this many steps that a cell is from being sensed."""

_NEXT_BELIEF, _NEXT_COMMON, _ATTENTION, _ATTENDED_BELIEF, _ATTENDED_COMMON = range(N_DRAFTS)
"""The rows of `TalkMemory.drafts`."""


@inline
def _copy(source: TalkBelief, target: TalkBelief) -> None:
    copy(source.cells, target.cells)
    target.record.row = source.record.row
    target.record.column = source.record.column
    target.record.total = source.record.total


@helper
def _weigh(belief: TalkBelief, weights: Cells, out: TalkBelief) -> None:
    _copy(belief, out)
    for cell in range(len(weights)):
        out.cells[cell] *= weights[cell]
    out.record.total = total(out.cells)


@inline
def _share(belief: TalkBelief, down: int, right: int) -> float:
    """A block's share of a belief, kept away from 0 and 1 for the sake of its logarithms."""
    return min(max(mass_in(belief, down, right) / belief.record.total, 1e-9), 1 - DOUBT)


@helper
def best_topic(memory: PolicyState, beliefs: Beliefs, move: int, attends: bool) -> int:
    """The topic with the most news after this move, or SILENCE. The fish remembers choosing it.

    News is the fall in relative entropy (Eq. 1) or, if it `attends`, in attention entropy (Eq. 4)
    with the weights from `attend_to_neighbours`.
    """
    torus, drafts = memory.torus, beliefs.more.drafts
    own = talk_belief_of(memory, beliefs)

    # The message is sent after the move, so draft both maps as they will be then.
    belief = belief_of(torus, drafts, _NEXT_BELIEF)
    common = belief_of(torus, drafts, _NEXT_COMMON)
    _copy(own, belief)
    _copy(common_map_of(memory, beliefs), common)
    next_move = BLANK if move == STAY else move
    sense(belief, next_move, False, 0, 0)
    fade(common, next_move)

    attended_belief = belief_of(torus, drafts, _ATTENDED_BELIEF)
    attended_common = belief_of(torus, drafts, _ATTENDED_COMMON)
    if attends:
        _weigh(belief, drafts.cells[_ATTENTION], attended_belief)
        _weigh(common, drafts.cells[_ATTENTION], attended_common)

    most_news, best = LEAST_NEWS, as_int(SILENCE)
    for topic in range(N_TOPICS):
        down, right = block_offset(torus, topic)
        told = _share(belief, down, right)
        known = _share(common, down, right)
        # Chi-squared is never less than relative entropy, and spares most of the logarithms.
        if not attends and (told - known) ** 2 * (1 + 2 * _TIE) < most_news * known * (1 - known):
            continue

        # The factors by which the message would multiply the common map.
        inside = told / known
        outside = (1 - told) / (1 - known)
        if attends:
            told = _share(attended_belief, down, right)
            known = _share(attended_common, down, right)
        news = told * math.log(inside) + (1 - told) * math.log(outside)
        if attends:
            news -= math.log(known * inside + (1 - known) * outside)
        news *= 1 + _TIE * uniform(branch(memory.record.stream, topic))
        if news > most_news:
            most_news, best = news, topic
    own.record.topic = best
    return best


@helper
def attend_to_neighbours(
    memory: PolicyState, beliefs: Beliefs, move: int, view: Observation
) -> None:
    """Weigh each cell by how near it will be to the neighbours or, with none, to the fish."""
    torus, weights = memory.torus, beliefs.more.drafts.cells[_ATTENTION]
    here = talk_belief_of(memory, beliefs).record
    weights[:] = 1e-12  # So that attention never forgets a cell.
    stop = plane_start(torus, N_PLANES)
    entry = next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop)
    if entry == stop:
        row = here.row + ROW_STEP[move]
        column = here.column + COLUMN_STEP[move]
        _add_attention(torus, weights, beliefs.scratch, row, column, 1)
    while entry < stop:
        plane, down, right = locate(torus, entry)
        heading = plane - FIRST_MOVE_PLANE  # Each is expected to hold its course.
        row = here.row + down + ROW_STEP[heading]
        column = here.column + right + COLUMN_STEP[heading]
        _add_attention(torus, weights, beliefs.scratch, row, column, as_int(view[entry]))
        entry = next_nonzero(view, entry + 1, stop)


@inline
def _attention_along(offset: int, size: int, sensor_range: int) -> float:
    """The factor of attention for one axis. A cell's attention is the product of its two."""
    steps = min(offset % size, -offset % size) - sensor_range
    return math.exp(-min(max(steps, 0) / ATTENTION_SPAN, 30))


@helper
def _add_attention(
    torus: Torus, weights: Cells, by_column: Cells, row: int, column: int, count: int
) -> None:
    """Add the attention of `count` fish on one cell. `by_column` is scratch space."""
    for other in range(torus.columns):
        attention = _attention_along(other - column, torus.columns, torus.sensor_range)
        by_column[other] = count * attention
    for other in range(torus.rows):
        line = weights[other * torus.columns :]
        by_row = np.float32(_attention_along(other - row, torus.rows, torus.sensor_range))
        for cell in range(torus.columns):
            line[cell] += by_row * by_column[cell]
