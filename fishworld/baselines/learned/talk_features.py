"""A learned map that also takes in messages, for a fish that talks.

The fish keeps its talk belief by the world's own rule. That says how much news each message holds,
so that nothing is counted twice. What news of each strength does to the map is learned.
"""

from typing import Any

import numpy as np

from fishworld.baselines.learned.features import compass_moves
from fishworld.baselines.learned.map_features import MapFeatures
from fishworld.baselines.learned.map_kernels import (
    STAYED,
    LearnedMaps,
    MapLayout,
    Masses,
    Rows,
    add_evidence,
)
from fishworld.baselines.learned.map_tables import Sharing, Tables, Vicinity
from fishworld.baselines.talk.belief import (
    BLOCKS_ACROSS,
    N_TOPICS,
    SILENCE,
    TalkBelief,
    TalkBeliefs,
    belief_of,
    block_offset,
    heed,
    masses,
    new_talk_beliefs,
    sense_view,
    share_meant,
)
from fishworld.grid.actions import action_space
from fishworld.grid.observation import BLANK, Observation, locate, next_nonzero
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import N_MOVES, NO_MOVE, sensed_side
from fishworld.kernels.compiler import Bound, as_int, inline, kernel

_STRENGTHS = 2.0 ** np.array([-30, -3, -2, -1.3, -0.8, -0.4, -0.15, 0.15, 0.4, 0.8, 1.5, 30])
"""The borders between strengths of news, as factors on a block's odds."""
_N_STRENGTHS = len(_STRENGTHS) + 1
_FADING = np.float32(0.7)
_BLOCKS = np.arange(N_TOPICS).reshape(BLOCKS_ACROSS, BLOCKS_ACROSS)
_TOPICS = np.array([[*np.rot90(_BLOCKS, heading).flat, SILENCE] for heading in range(N_MOVES)])
"""[heading, turned topic]: the topic."""


def compass_actions(relative: Rows, headings: Rows) -> Rows:
    moves, topics = compass_moves(relative[:, 0], headings), _TOPICS[headings, relative[:, 1]]
    return np.column_stack([moves, topics, relative[:, 2:]])


@inline
def _strength(belief: TalkBelief, down: int, right: int, share: float) -> int:
    """Heed a message, and return the strength of its news, or BLANK if it held none."""
    (inside, outside), total = masses(belief, down, right), belief.record.total
    heed(belief, down, right, share, True)
    if belief.record.total == total:
        return BLANK
    strength = 0
    for border in _STRENGTHS:
        strength += share * outside > border * (1 - share) * inside
    return strength


@kernel
def _read_messages(
    layout: MapLayout,
    maps: LearnedMaps,
    beliefs: TalkBeliefs,
    trust: float,
    first: int,
    starts: Rows,
    echoes: Masses,
    observations: Observation,
    rows: Rows,
    inputs: Masses,
) -> None:
    """The last inputs become the fading echoes of the topics that a fish has heard."""
    torus, area = layout.torus, sensed_side(layout.torus) * sensed_side(layout.torus)
    stop = first + area
    for index in range(len(rows)):
        row, view = rows[index], observations[index]
        record, belief, echo = maps.records[row], belief_of(torus, beliefs, row), echoes[row]
        move = NO_MOVE if belief.record.total == 0 else as_int(record.move)
        sense_view(belief, BLANK if move == STAYED else move, view)
        for topic in range(N_TOPICS):
            echo[topic] *= _FADING * np.float32((move != NO_MOVE) & (echo[topic] > 0.01))
        entry = next_nonzero(view, first, stop)
        while entry < stop:
            topic = as_int(view[entry]) - 1
            if topic < N_TOPICS:
                _, down, right = locate(torus, entry - first)
                block_down, block_right = block_offset(torus, topic)
                share = share_meant(torus, as_int(view[entry + area]), trust, 0.0)
                strength = _strength(belief, down + block_down, right + block_right, share)
                if strength != BLANK:
                    add_evidence(maps, row, starts[strength, topic, entry - first])
                echo[topic] = 1
            entry = next_nonzero(view, entry + 1, stop)
        for topic in range(N_TOPICS):
            inputs[index, inputs.shape[1] - N_TOPICS + topic] = echo[_TOPICS[record.heading, topic]]


class TalkFeatures(MapFeatures):
    """Topics are turned with the fish, as its moves are."""

    n_more_inputs = N_TOPICS

    def __init__(self, settings: Any, kind: str, n_rows: int, weights: Any = None) -> None:
        super().__init__(settings, kind, n_rows, weights)
        self.action_space = action_space(settings)
        parts = layout_of(settings)
        self.n_entries = parts["values"].stop
        torus, reach = self.shape.torus, settings.sensor_range
        down, right = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
        tables = self.first_table(self._news) + np.arange(self._news.count)
        starts = self.shape.start(tables.reshape(_N_STRENGTHS, N_TOPICS, 1), down, right)
        echoes = np.zeros((n_rows, N_TOPICS), np.float32)
        self._talk = (
            new_talk_beliefs(torus, n_rows),
            settings.trust,
            parts["topics"].start,
            starts,
            echoes,
        )
        self._read_messages = Bound(_read_messages)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_actions(relative, headings)

    def _more_tables(self) -> list[Tables]:
        reach, vicinity = self.shape.torus.sensor_range, Vicinity.on(self.shape.torus)
        strength, topic = np.divmod(np.arange(_N_STRENGTHS * N_TOPICS)[:, None], N_TOPICS)
        centre = np.array(np.divmod(topic, BLOCKS_ACROSS)) - BLOCKS_ACROSS // 2
        distance = np.maximum(*map(abs, vicinity.offsets(*centre * (2 * reach + 1))))
        keys = [(strength, _N_STRENGTHS), (distance - reach, 3)]
        self._news = Tables.cell_by_cell(self.shape, vicinity, [Sharing(keys, 2.0)])
        return [*super()._more_tables(), self._news]

    def _read_more(self, observations: Observation, rows: Rows, inputs: Masses) -> None:
        super()._read_more(observations, rows, inputs)
        self._read_messages.call(self.layout, self.maps, *self._talk, observations, rows, inputs)
