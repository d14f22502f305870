"""The learned map of a forager, which also takes in splashes.

A fish that stays can see a splash, which shows where others are feeding. The map is then certain
of that cell, just as when the fish senses the patch itself.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from fishworld.baselines.learned.games.talk import TalkFeatures
from fishworld.baselines.learned.map_features import MAPS, MapFeatures
from fishworld.baselines.learned.map_kernels import (
    STAYED,
    Float32Array,
    LearnedMaps,
    MapLayout,
    Rows,
    cell_at,
)
from fishworld.grid.observation import MAX_COUNT, Observation, shown_way
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE, STAY
from fishworld.kernels.compiler import Bound, kernel

_SINCE_STAY, _SINCE_SPLASH = range(2)
"""A fish's two clocks, which are scaled to the range of other inputs."""
_MAX_CLOCK = 4


@kernel
def _read_splashes(
    layout: MapLayout,
    maps: LearnedMaps,
    clocks: Float32Array,
    first_input: int,
    first_entry: int,
    observations: Observation,
    rows: Rows,
    inputs: Float32Array,
) -> None:
    """Place the food at any splash, and write `ForageFeatures.more_inputs`."""
    for index in range(len(rows)):
        record, clock = maps.records[rows[index]], clocks[rows[index]]
        down, right = shown_way(observations[index], first_entry)
        sees_splash = down != 0 or right != 0
        if sees_splash and max(abs(down), abs(right)) < MAX_COUNT:  # That says only "far".
            record.food = cell_at(layout, down, right)

        if record.move == NO_MOVE:
            clock[:] = 0
        if record.move == STAYED:
            clock[_SINCE_STAY] = 0
        else:
            clock[_SINCE_STAY] = min(clock[_SINCE_STAY] + 1 / 4, _MAX_CLOCK)
        if sees_splash or clock[_SINCE_SPLASH] > 0:
            clock[_SINCE_SPLASH] = min(clock[_SINCE_SPLASH] + 1 / 8, _MAX_CLOCK)

        out = inputs[index, first_input:]
        out[0] = sees_splash
        out[1] = clock[_SINCE_STAY]
        out[2] = clock[_SINCE_SPLASH]


class ForageFeatures(MapFeatures):
    """`MapFeatures` for a fish that can stay, and see splashes."""

    more_inputs: ClassVar[Mapping[str, int]] = {
        "sees_splash": 1,
        "time_since_stay": 1,
        "time_since_first_splash": 1,
    }

    def __init__(
        self,
        settings: WorldSettings,
        kind: str,
        n_rows: int,
        weights: Mapping[str, Float32Array] | None = None,
    ) -> None:
        super().__init__(settings, kind, n_rows, weights)
        self.action_space = spaces.Discrete(STAY + 1)
        self._splash = layout_of(settings)["splash"]
        self.n_entries = self._splash.stop
        self._clocks = np.zeros((n_rows, 2), np.float32)
        self._read_splashes = Bound(_read_splashes)

    def _read_more(self, observations: Observation, rows: Rows, inputs: Float32Array) -> None:
        starts = self.feature_layout["sees_splash"].start, self._splash.start
        self._read_splashes.call(
            self.layout, self.maps, self._clocks, *starts, observations, rows, inputs
        )


class ForageTalkFeatures(TalkFeatures, ForageFeatures):
    """`MapFeatures` for a forager that also talks."""


INPUTS = dict.fromkeys(MAPS, ForageFeatures)
TALK_INPUTS = dict.fromkeys(MAPS, ForageTalkFeatures)
