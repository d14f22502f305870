"""What the trainer can add to a fish's rewards and values, to make learning easier.

None of it changes a reported score.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import Torus, is_sensed
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Mask
from fishworld.training.env_batch import EnvBatch, Float32Array, Rows

_MAX_BITS = 4
"""The most by which one fish's knowledge counts as rising or falling in one step."""


def shared_values(batch: EnvBatch, rows: Rows, values: Float32Array) -> Float32Array:
    """Blend each agent's value with its instance's mean, as its reward is: value decomposition.

    A lone critic sees little of what earns a shared reward. So a move that only shows it more,
    such as staying to see a splash, would be credited with what the others earn anyway.
    """
    share = getattr(batch.env.settings, "shared_reward", 0)
    if not share or batch.training.algorithm == "ippo":  # Independent learners share nothing.
        return values
    instances = rows // batch.env.n_agents
    means = np.bincount(instances, values)[instances] / np.bincount(instances)[instances]
    return (values + share * (means - values)).astype(np.float32)


def luck(batch: EnvBatch, rows: Rows, moves: Rows, found: Mask) -> Float32Array:
    """Whether each move found the food, minus the probability that the fish's map gave to that.

    This has a mean of zero when the map is right, so it can take noise out of the advantages.
    """
    probabilities = batch.inputs.features.maps.records["chances"][rows, moves]
    return found - probabilities  # type: ignore[no-any-return]


class Informing:
    """Counts the bits that the fish in sight learn of the food after each fish's move."""

    def __init__(self, batch: EnvBatch) -> None:
        self._batch = batch
        self._knowledge = np.zeros(batch.n_rows, np.float32)
        self._places = np.zeros((batch.n_rows, 2), np.int64)

    def before_step(self, rows: Rows) -> None:
        self._knowledge[rows] = self._batch.log.knowledge(rows)
        self._places[rows] = self._batch.log.places[rows]

    def bits(self, stepped: Mask, continues: Mask) -> Float32Array:
        """[row]: call this once the fish that continue have been shown their next observations."""
        rows = np.flatnonzero(continues)
        learned = np.zeros(len(continues), np.float32)
        rise = self._batch.log.knowledge(rows) - self._knowledge[rows]
        learned[rows] = rise.clip(-_MAX_BITS, _MAX_BITS)
        bits = np.zeros_like(learned)
        torus, n_agents = self._batch.inputs.features.layout.torus, self._batch.env.n_agents
        _sum_in_sight(torus, n_agents, np.ascontiguousarray(stepped), self._places, learned, bits)
        return bits


@kernel
def _sum_in_sight(
    torus: Torus,
    n_agents: int,
    stepped: Mask,
    places: NDArray[np.int64],
    learned: Float32Array,
    sums: Float32Array,
) -> None:
    for row in range(len(stepped)):
        end_of_instance = (row // n_agents + 1) * n_agents
        for other in range(row + 1, end_of_instance):
            down = places[other, 0] - places[row, 0]
            right = places[other, 1] - places[row, 1]
            if stepped[row] and stepped[other] and is_sensed(torus, down, right):
                sums[row] += learned[other]
                sums[other] += learned[row]
