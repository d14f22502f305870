"""A trained fish as an observation -> action policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.features import Features, compass_moves
from fishworld.baselines.learned.layers import Floats
from fishworld.baselines.learned.network import Actor, check_weights
from fishworld.baselines.observer import FishPolicy
from fishworld.grid.observation import N_FLAGS, Observation
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES


class LearnedFish(FishPolicy):
    def __init__(
        self,
        weights: Mapping[str, Floats],
        kind: str,
        settings: WorldSettings,
        seed: int | None = None,
        deterministic: bool = False,
    ) -> None:
        super().__init__(settings, seed)
        check_weights(weights, Features(settings, kind, 1).length, N_MOVES)
        self._weights, self._kind, self._deterministic = weights, kind, deterministic

    def _allocate(self, n_rows: int) -> NDArray[Any]:
        self._inputs = Features(self.settings, self._kind, n_rows)
        self._actor = Actor(self._weights, n_rows, self._deterministic)
        return self._actor.samplers

    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        rows = np.unique(observations[:, -N_FLAGS:].nonzero()[0])
        live = observations[rows]
        inputs, headings = self._inputs(live, rows)
        scores = self._actor.outputs(inputs, rows, beginning=live[:, -1] > 0)
        moves = np.zeros(len(observations), np.int64)
        moves[rows] = compass_moves(self._actor.choose(scores, rows), headings)
        return moves
