"""Fish by name or run folder, fed with observations from outside a world."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines import learned
from fishworld.baselines.allocation import new_memories
from fishworld.baselines.decide import decide_for_rows
from fishworld.baselines.learned.run_folder import shipped_names
from fishworld.baselines.observer import FishPolicy
from fishworld.baselines.scripted import codes_for
from fishworld.grid.observation import Observation
from fishworld.grid.settings import SCRIPTED, PolicyLike, WorldSettings, world_settings
from fishworld.kernels.compiler import Bound


def world_for(
    policy: PolicyLike, env: str | None, settings: Mapping[str, Any]
) -> tuple[str, WorldSettings]:
    """The world's id and settings. Without `env`, a run folder fills in those it trained with."""
    if env is None and not callable(policy) and policy not in (*SCRIPTED, *shipped_names()):
        run = learned.open_run(policy)
        env, settings = run.env, {**run.settings, **settings}
    env = env or "Fishworld-v0"
    return env, world_settings(env, **settings)


def make_fish(
    name: str | os.PathLike[str], world: WorldSettings, seed: int | None, deterministic: bool
) -> FishPolicy:
    if name in SCRIPTED:
        return ScriptedFish(str(name), world, seed)
    return learned.load(name, world, seed, deterministic=deterministic)


class ScriptedFish(FishPolicy):
    def __init__(self, name: str, settings: WorldSettings, seed: int | None) -> None:
        super().__init__(settings, seed)
        self.name = name
        self._decide = Bound(decide_for_rows)

    def _allocate(self, n_rows: int) -> NDArray[Any]:
        codes = codes_for([self.name])
        self.memories, self.beliefs = new_memories(self.settings, codes, n_rows)
        return self.memories.records

    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        moves = np.empty(len(observations), np.int64)
        self._decide.call(self.memories, self.beliefs, observations, moves)
        return moves
