"""The scripted fish, fed with observations from outside a world."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.core.compiler import Bound
from fishworld.core.decisions.decide import decide_for_rows
from fishworld.core.minds import new_minds
from fishworld.core.observation import Observation
from fishworld.core.observer import FishPolicy
from fishworld.settings.world import SCRIPTED, WorldSettings


class ScriptedFish(FishPolicy):
    def __init__(self, name: str, settings: WorldSettings, seed: int | None) -> None:
        super().__init__(settings, seed)
        self.name = name
        self._decide = Bound(decide_for_rows)

    def _allocate(self, n_rows: int) -> NDArray[Any]:
        codes = np.array([SCRIPTED.index(self.name)], np.uint8)
        self.minds, self.beliefs = new_minds(self.settings, codes, n_rows)
        return self.minds.records

    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        moves = np.empty(len(observations), np.int64)
        self._decide.call(self.minds, self.beliefs, observations, moves)
        return moves
