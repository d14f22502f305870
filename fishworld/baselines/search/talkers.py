"""Fish that listen, and that tell their neighbours what those are least likely to know.

Besides the talk belief, each keeps a map of common knowledge: what was said nearby, fading.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs, normalise, padded_width
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.planner import planned_move, update_planner_belief
from fishworld.baselines.talk.belief import (
    N_TOPICS,
    SILENCE,
    TRUTH,
    TalkBelief,
    TalkBeliefs,
    belief_of,
    block_offset,
    listen,
    mass_in,
    new_talk_beliefs,
    rule_out_square,
    sense,
    sense_view,
    set_share,
    share_meant,
    value_of,
    write_centred,
)
from fishworld.grid.actions import choice
from fishworld.grid.observation import (
    BLANK,
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    plane_start,
)
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus, sensed_side
from fishworld.kernels.compiler import as_int, helper, inline, vectorised
from fishworld.kernels.streams import below, branch, uniform
from fishworld.kernels.vectors import copy, prefetch_all, total

MEMORY = 0.9
"""The share of common knowledge that outlasts a step."""
DOUBT = 1e-6
"""Nothing is commonly known for certain."""
LEAST_NEWS = 1e-4
"""In nats. With less to tell, a fish is silent."""
_TIE = 1e-4
"""Topics whose news differs by less than this share are chosen between at random."""
ATTENTION_SPAN = 4
"""Attention falls by a factor of e for this many steps that a cell is from being sensed."""

N_DRAFTS = 5
NEXT_BELIEF, NEXT_COMMON, WEIGHTS, WEIGHED_BELIEF, WEIGHED_COMMON = range(N_DRAFTS)
"""The first rows of `Beliefs.talk` are scratch space. Then come each fish's belief and its map."""


def talking(move: Callable[..., int]) -> Script:
    return Script(move, Needs.TALK, tables="planner", reads="topics")


def new_talk_memory(torus: Torus, n_fish: int) -> TalkBeliefs:
    return new_talk_beliefs(torus, N_DRAFTS + 2 * n_fish)


@inline
def own_row(memory: PolicyState) -> int:
    return N_DRAFTS + 2 * as_int(memory.record.belief)


@helper
def take_in(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> None:
    """Update the talk belief and the common map. `last_move` is as `talk_belief.sense` takes it."""
    torus = memory.torus
    belief = belief_of(torus, beliefs.talk, own_row(memory))
    common = belief_of(torus, beliefs.talk, own_row(memory) + 1)
    for row in range(own_row(memory) + 2, min(own_row(memory) + 4, len(beliefs.talk.cells))):
        prefetch_all(beliefs.talk.cells[row])  # The next fish's.
    sense_view(belief, last_move, view)
    _fade(common, last_move)
    topic, stop = as_int(belief.record.topic), plane_start(torus, N_PLANES)
    if topic != SILENCE and next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop) < stop:
        down, right = block_offset(torus, topic)
        set_share(
            common, down, right, share_meant(torus, value_of(belief, topic), 1.0, DOUBT), False
        )
    belief.record.topic = SILENCE
    heard = view[memory.record.start :]
    listen(belief, heard, beliefs.habits.trust_in_talk, 0.0)
    listen(common, heard, 1.0, DOUBT)


@vectorised
def _blend(cells: NDArray[np.float32], kept: np.float32, flat: np.float32) -> float:
    """Returns the new total."""
    mass: Any = 0.0
    for cell in range(len(cells)):
        cells[cell] = cells[cell] * kept + flat
        mass += cells[cell]
    return float(mass)


@helper
def _fade(common: TalkBelief, move: int) -> None:
    sense(common, move, False, 0, 0)
    cells, area = common.cells, sensed_side(common.torus) ** 2
    kept = np.float32(MEMORY / common.record.total)
    flat = np.float32((1 - MEMORY) / max(len(cells) - area, 1))
    common.record.total = _blend(cells, kept, flat)
    if len(cells) > area:
        rule_out_square(common)


@helper
def heeding_move(memory: PolicyState, beliefs: Beliefs, last_move: int, with_cues: bool) -> int:
    """The planner's move on the talk belief or, `with_cues`, on that times the planner's own."""
    torus, acting = memory.torus, beliefs.scratch
    write_centred(belief_of(torus, beliefs.talk, own_row(memory)), acting, padded_width(torus))
    if with_cues:
        cues = beliefs.cells[memory.record.belief]
        for cell in range(len(acting)):
            acting[cell] *= np.float32(1e15) * cues[cell]  # Scaled up, so as not to underflow.
        normalise(memory, acting)
    return planned_move(memory, beliefs, acting, last_move)


@inline
def _copy(source: TalkBelief, target: TalkBelief) -> None:
    copy(source.cells, target.cells)
    target.record.row, target.record.column = source.record.row, source.record.column
    target.record.total = source.record.total


@inline
def _share(belief: TalkBelief, down: int, right: int) -> float:
    return min(max(mass_in(belief, down, right) / belief.record.total, 1e-9), 1 - DOUBT)


@helper
def best_topic(memory: PolicyState, beliefs: Beliefs, move: int, attends: bool) -> int:
    """The topic that, after this move, would bring the common map nearest to the belief.

    Nearness is relative entropy (Eq. 1) or, if it `attends`, attention entropy (Eq. 4).
    """
    torus, talk = memory.torus, beliefs.talk
    belief, common = belief_of(torus, talk, NEXT_BELIEF), belief_of(torus, talk, NEXT_COMMON)
    weighed_belief = belief_of(torus, talk, WEIGHED_BELIEF)
    weighed_common = belief_of(torus, talk, WEIGHED_COMMON)
    _copy(belief_of(torus, talk, own_row(memory)), belief)
    _copy(belief_of(torus, talk, own_row(memory) + 1), common)
    sense(belief, BLANK if move == NO_MOVE else move, False, 0, 0)
    _fade(common, BLANK if move == NO_MOVE else move)
    if attends:
        _weigh(belief, talk.cells[WEIGHTS], weighed_belief)
        _weigh(common, talk.cells[WEIGHTS], weighed_common)
    most, best = LEAST_NEWS, as_int(SILENCE)
    for topic in range(N_TOPICS):
        down, right = block_offset(torus, topic)
        told, known = _share(belief, down, right), _share(common, down, right)
        # Chi-squared is never less than relative entropy, and spares most of the logarithms.
        if not attends and (told - known) ** 2 * (1 + 2 * _TIE) < most * known * (1 - known):
            continue
        inside, outside = told / known, (1 - told) / (1 - known)
        if attends:
            told, known = _share(weighed_belief, down, right), _share(weighed_common, down, right)
        news = told * math.log(inside) + (1 - told) * math.log(outside)
        if attends:
            news -= math.log(known * inside + (1 - known) * outside)
        news *= 1 + _TIE * uniform(branch(memory.record.stream, topic))
        if news > most:
            most, best = news, topic
    talk.records[own_row(memory)].topic = best
    return best


@helper
def _weigh(belief: TalkBelief, weights: NDArray[np.float32], weighed: TalkBelief) -> None:
    _copy(belief, weighed)
    for cell in range(len(weights)):
        weighed.cells[cell] *= weights[cell]
    weighed.record.total = total(weighed.cells)


@helper
def _attend_to_neighbours(
    memory: PolicyState, beliefs: Beliefs, move: int, view: Observation
) -> None:
    """Weigh cells by how near they will be to its neighbours, or with none, to the fish itself."""
    torus, weights = memory.torus, beliefs.talk.cells[WEIGHTS]
    here = beliefs.talk.records[own_row(memory)]
    weights[:] = 1e-12  # So that attention never forgets a cell.
    stop = plane_start(torus, N_PLANES)
    index = next_nonzero(view, plane_start(torus, FIRST_MOVE_PLANE), stop)
    if index == stop:
        row, column = here.row + ROW_STEP[move], here.column + COLUMN_STEP[move]
        _add_attention(torus, weights, beliefs.scratch, row, column, 1)
    while index < stop:
        plane, down, right = locate(torus, index)
        heading = plane - FIRST_MOVE_PLANE  # Each is expected to hold its course.
        row, column = (
            here.row + down + ROW_STEP[heading],
            here.column + right + COLUMN_STEP[heading],
        )
        _add_attention(torus, weights, beliefs.scratch, row, column, as_int(view[index]))
        index = next_nonzero(view, index + 1, stop)


@inline
def _attention_along(offset: int, size: int, sensor_range: int) -> float:
    steps = min(offset % size, -offset % size) - sensor_range
    return math.exp(-min(max(steps, 0) / ATTENTION_SPAN, 30))


@helper
def _add_attention(
    torus: Torus,
    weights: NDArray[np.float32],
    scratch: NDArray[np.float32],
    row: int,
    column: int,
    count: int,
) -> None:
    for other in range(torus.columns):
        scratch[other] = count * _attention_along(other - column, torus.columns, torus.sensor_range)
    for other in range(torus.rows):
        line = weights[other * torus.columns :]
        in_row = np.float32(_attention_along(other - row, torus.rows, torus.sensor_range))
        for cell in range(torus.columns):
            line[cell] += in_row * scratch[cell]


@helper
def mute_move(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Listen, and move as the planner would on its belief times the talk belief."""
    update_planner_belief(memory, beliefs, last_move, view)
    take_in(memory, beliefs, last_move, view)
    return heeding_move(memory, beliefs, last_move, True)


@inline
def talker_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    move = mute_move(memory, beliefs, last_move, view)
    return choice(move, best_topic(memory, beliefs, move, False), TRUTH)


@inline
def babbler_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    move = mute_move(memory, beliefs, last_move, view)
    return choice(move, below(branch(memory.record.stream, 0), N_TOPICS), TRUTH)


@inline
def attentive_choice(
    memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation
) -> int:
    move = mute_move(memory, beliefs, last_move, view)
    _attend_to_neighbours(memory, beliefs, move, view)
    return choice(move, best_topic(memory, beliefs, move, True), TRUTH)
