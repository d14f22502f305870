"""A learned map that also shows where a splash was, for a fish that forages."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fishworld.baselines.learned.map_features import MapFeatures
from fishworld.baselines.learned.map_kernels import (
    STAYED,
    LearnedMaps,
    MapLayout,
    Masses,
    Rows,
    cell_at,
)
from fishworld.baselines.learned.talk_features import TalkFeatures
from fishworld.grid.observation import MAX_COUNT, Observation, shown_way
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import NO_MOVE, STAY
from fishworld.kernels.compiler import Bound, kernel

_N_INPUTS = 3


@kernel
def _read_splashes(
    layout: MapLayout,
    maps: LearnedMaps,
    clocks: Masses,
    first: int,
    splash: int,
    observations: Observation,
    rows: Rows,
    inputs: Masses,
) -> None:
    """The inputs are whether it sees a splash, and the times since it stayed and first saw one."""
    for index in range(len(rows)):
        record, clock, out = maps.records[rows[index]], clocks[rows[index]], inputs[index, first:]
        down, right = shown_way(observations[index], splash)
        splashes = down != 0 or right != 0
        if splashes and max(abs(down), abs(right)) < MAX_COUNT:  # That says only "far".
            record.food = cell_at(layout, down, right)
        if record.move == NO_MOVE:
            clock[:] = 0
        clock[0] = 0 if record.move == STAYED else min(clock[0] + 1 / 4, 4)
        clock[1] = min(clock[1] + (splashes or clock[1] > 0) / 8, 4)
        out[0], out[1], out[2] = splashes, clock[0], clock[1]


class ForageFeatures(MapFeatures):
    n_more_inputs = _N_INPUTS

    def __init__(self, settings: Any, kind: str, n_rows: int, weights: Any = None) -> None:
        super().__init__(settings, kind, n_rows, weights)
        self.action_space = spaces.Discrete(STAY + 1)
        self._splash = layout_of(settings)["splash"]
        self.n_entries = self._splash.stop
        self._clocks, self._read_splashes = np.zeros((n_rows, 2), np.float32), Bound(_read_splashes)

    def _read_more(self, observations: Observation, rows: Rows, inputs: Masses) -> None:
        memory = self.layout, self.maps, self._clocks, self.first_more, self._splash.start
        self._read_splashes.call(*memory, observations, rows, inputs)


class ForageTalkFeatures(TalkFeatures, ForageFeatures):
    n_more_inputs = ForageFeatures.n_more_inputs + TalkFeatures.n_more_inputs
