"""What a scripted fish with a talk belief would make of another fish's observations."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import Script
from fishworld.baselines.fish import ScriptedActor
from fishworld.baselines.memory import PolicyStates, memory_of
from fishworld.baselines.talk.belief import write_centred
from fishworld.baselines.talk.listening import talk_belief_of
from fishworld.grid.observation import Observation
from fishworld.grid.settings import WorldSettings
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Batch


class Listener:
    """The follower of a heat map that shows a script's belief. The script's moves are ignored."""

    def __init__(self, settings: WorldSettings, n_rows: int, script: Script) -> None:
        self.script = script
        self._shape = settings.shape
        self._actor = ScriptedActor(script, settings, n_rows, seed=0)

    def update(self, observations: Observation) -> None:
        has_observed = np.asarray(observations.any(axis=1))
        self._actor(Batch(observations, np.zeros_like(has_observed), has_observed))

    def centred(self, row: int) -> NDArray[np.float32]:
        belief = np.zeros(self._shape, np.float32)
        beliefs = cast(Beliefs, self._actor.beliefs)  # A script that listens always has them.
        _write_belief(self._actor.memories, beliefs, row, belief.reshape(-1))
        return belief / belief.max() if belief.any() else belief

    def notes(self, row: int) -> NDArray[np.int16]:
        """What the script has noted in this row's place."""
        assert self._actor.beliefs is not None
        return np.asarray(self._actor.beliefs.notes[self._actor.memories.records["belief"][row]])


@kernel
def _write_belief(
    memories: PolicyStates, beliefs: Beliefs, row: int, out: NDArray[np.float32]
) -> None:
    memory = memory_of(memories, row)
    belief = talk_belief_of(memory, beliefs)
    if belief.record.total:  # Otherwise it has observed nothing yet.
        write_centred(belief, out, memory.torus.columns)
