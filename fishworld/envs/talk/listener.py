"""The heat map of what a listener believes, for pictures of environments with talk.

A picture can show where a fish should think the food is, whatever policy moves it. To find out, we
show that fish's observations to a scripted fish that listens, and read the script's belief.
"""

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
    """Keeps a script's belief for each of `n_rows` fish. It is the `Follower` of a `HeatMap`."""

    def __init__(self, settings: WorldSettings, n_rows: int, script: Script) -> None:
        self.script = script
        self._shape = settings.shape
        self._actor = ScriptedActor(script, settings, n_rows, seed=0)

    def update(self, observations: Observation) -> None:
        """Show the script each fish's next observation. A row of zeros is no observation."""
        has_observed = np.asarray(observations.any(axis=1))
        first = np.zeros_like(has_observed)  # A script reads a new episode from its observation.
        self._actor(Batch(observations, first, has_observed))  # The script's moves are not used.

    def centred(self, row: int) -> NDArray[np.float32]:
        """[row, column]: one fish's belief, with that fish in the centre and a peak of 1."""
        assert self._actor.beliefs is not None
        belief = np.zeros(self._shape, np.float32)
        _write_belief(self._actor.memories, self._actor.beliefs, row, belief.reshape(-1))
        return belief / belief.max() if belief.any() else belief

    def notes(self, row: int) -> NDArray[np.int16]:
        """The numbers that the script remembers for one fish, such as whom it trusts."""
        assert self._actor.beliefs is not None
        belief_number = self._actor.memories.records["belief"][row]
        return np.asarray(self._actor.beliefs.notes[belief_number])


@kernel
def _write_belief(
    memories: PolicyStates, beliefs: Beliefs, row: int, out: NDArray[np.float32]
) -> None:
    # Copy one fish's belief into the flat array `out`, with the fish in the centre.
    memory = memory_of(memories, row)
    belief = talk_belief_of(memory, beliefs)
    if belief.record.total:  # Otherwise it has observed nothing yet.
        write_centred(belief, out, memory.torus.columns)
