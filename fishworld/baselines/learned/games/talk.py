"""The learned map of a fish that talks, which also takes in messages.

Beside its map, the fish keeps the talk belief by the environment's own rule. That belief measures
how much news each message holds, so that nothing is counted twice. What news of each strength does
to the map is learned.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from fishworld.baselines.learned.features import compass_moves
from fishworld.baselines.learned.map_features import MAPS, MapFeatures
from fishworld.baselines.learned.map_kernels import (
    STAYED,
    Float32Array,
    LearnedMaps,
    MapLayout,
    Rows,
    add_evidence,
)
from fishworld.baselines.learned.map_tables import Int64Array, Sharing, Tables, Vicinity
from fishworld.baselines.talk.belief import (
    BLOCKS_ACROSS,
    N_TOPICS,
    SILENCE,
    TalkBelief,
    TalkBeliefs,
    belief_of,
    block_offset,
    masses,
    new_talk_beliefs,
    sense_view,
    set_share,
    share_meant,
)
from fishworld.grid.actions import action_space
from fishworld.grid.observation import BLANK, Observation, locate, next_nonzero
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES, NO_MOVE, sensed_side
from fishworld.kernels.compiler import Bound, as_int, inline, kernel

_STRENGTHS = 2.0 ** np.array([-30, -3, -2, -1.3, -0.8, -0.4, -0.15, 0.15, 0.4, 0.8, 1.5, 30])
"""The borders between strengths of news, as factors on a block's odds."""
_N_STRENGTHS = len(_STRENGTHS) + 1
_NO_NEWS = -1
_FADING = np.float32(0.7)
"""The share of an echo that outlasts a step."""
_BLOCKS = np.arange(N_TOPICS).reshape(BLOCKS_ACROSS, BLOCKS_ACROSS)
_TOPICS = np.array([[*np.rot90(_BLOCKS, heading).flat, SILENCE] for heading in range(N_MOVES)])
"""[heading, topic relative to that heading]: the topic."""


def compass_actions(relative: Rows, headings: Rows) -> Rows:
    """The environment's actions, for moves and topics that are relative to the fish's headings."""
    moves = compass_moves(relative[:, 0], headings)
    topics = _TOPICS[headings, relative[:, 1]]
    return np.column_stack([moves, topics, relative[:, 2:]])


class _Listening(NamedTuple):
    """The constants and memory of `_read_messages`."""

    first_entry: int
    """Where the plane of topics starts in an observation. That of values follows it."""
    trust: float
    starts: Int64Array
    """[strength, topic, speaker's cell]: where a message's evidence starts in the tables."""
    beliefs: TalkBeliefs
    echoes: Float32Array
    """[fish, topic]: 1 when it hears of that topic, and fading after that."""


@inline
def _measure_news(belief: TalkBelief, down: int, right: int, share: float) -> int:
    """Apply a message to the belief. Returns the strength of its news, or `_NO_NEWS`."""
    inside, outside = masses(belief, down, right)
    total_before = belief.record.total
    set_share(belief, down, right, share, True)
    if belief.record.total == total_before:
        return _NO_NEWS
    strength = 0
    for border in _STRENGTHS:
        strength += share * outside > border * (1 - share) * inside
    return strength


@kernel
def _read_messages(
    layout: MapLayout,
    maps: LearnedMaps,
    listening: _Listening,
    observations: Observation,
    rows: Rows,
    inputs: Float32Array,
) -> None:
    """List the evidence of each message, and write the echoes as the last inputs."""
    torus = layout.torus
    area = sensed_side(torus) * sensed_side(torus)
    for index in range(len(rows)):
        row, view = rows[index], observations[index]
        record, echo = maps.records[row], listening.echoes[row]
        belief = belief_of(torus, listening.beliefs, row)
        move = NO_MOVE if belief.record.total == 0 else as_int(record.move)
        sense_view(belief, BLANK if move == STAYED else move, view)
        for topic in range(N_TOPICS):
            lasts = (move != NO_MOVE) & (echo[topic] > 0.01)
            echo[topic] *= _FADING * np.float32(lasts)

        heard = view[listening.first_entry :]
        cell = next_nonzero(heard, 0, area)
        while cell < area:
            topic = as_int(heard[cell]) - 1
            if topic < N_TOPICS:
                _, down, right = locate(torus, cell)
                block_down, block_right = block_offset(torus, topic)
                share = share_meant(torus, as_int(heard[area + cell]), listening.trust, 0.0)
                strength = _measure_news(belief, down + block_down, right + block_right, share)
                if strength != _NO_NEWS:
                    add_evidence(maps, row, listening.starts[strength, topic, cell])
                echo[topic] = 1
            cell = next_nonzero(heard, cell + 1, area)

        first_echo = inputs.shape[1] - N_TOPICS
        for topic in range(N_TOPICS):
            inputs[index, first_echo + topic] = echo[_TOPICS[record.heading, topic]]


class TalkFeatures(MapFeatures):
    """`MapFeatures` for a fish that talks. Topics are turned with the fish, as its moves are."""

    last_inputs: ClassVar[Mapping[str, int]] = {"echoes": N_TOPICS}

    def __init__(
        self,
        settings: WorldSettings,
        kind: str,
        n_rows: int,
        weights: Mapping[str, Float32Array] | None = None,
    ) -> None:
        super().__init__(settings, kind, n_rows, weights)
        parts = layout_of(settings)
        self.action_space = action_space(settings)
        self.n_entries = parts["values"].stop

        side = sensed_side(self.shape.torus)
        down, right = np.indices((side, side)).reshape(2, -1) - settings.sensor_range
        tables = self.first_table("messages") + np.arange(_N_STRENGTHS * N_TOPICS)
        self._listening = _Listening(
            first_entry=parts["topics"].start,
            trust=settings.trust,
            starts=self.shape.start(tables.reshape(_N_STRENGTHS, N_TOPICS, 1), down, right),
            beliefs=new_talk_beliefs(self.shape.torus, n_rows),
            echoes=np.zeros((n_rows, N_TOPICS), np.float32),
        )
        self._read_messages = Bound(_read_messages)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_actions(relative, headings)

    def _more_tables(self) -> dict[str, Tables]:
        """A table for each strength and topic, with weights for the block, its rim and the rest."""
        torus = self.shape.torus
        vicinity = Vicinity.on(torus)
        strength, topic = np.divmod(np.arange(_N_STRENGTHS * N_TOPICS)[:, None], N_TOPICS)
        block = np.array(np.divmod(topic, BLOCKS_ACROSS)) - BLOCKS_ACROSS // 2
        down, right = vicinity.offsets(*block * sensed_side(torus))
        beyond_block = np.maximum(abs(down), abs(right)) - torus.sensor_range
        sharing = Sharing([(strength, _N_STRENGTHS), (beyond_block, 3)], rate=2.0)
        messages = Tables.cell_by_cell(self.shape, vicinity, [sharing])
        return super()._more_tables() | {"messages": messages}

    def _read_more(self, observations: Observation, rows: Rows, inputs: Float32Array) -> None:
        super()._read_more(observations, rows, inputs)
        self._read_messages.call(
            self.layout, self.maps, self._listening, observations, rows, inputs
        )


INPUTS = dict.fromkeys(MAPS, TalkFeatures)
