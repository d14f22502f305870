"""Playing a mixture whose members are policies already."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import branch, uniform
from fishworld.protocols import Actor, Batch, Policy, Streams

_LOTTERY = 2**32
"""The branch of an agent's stream that chooses its member."""


class Lottery(Policy):
    def __init__(self, shares: Mapping[Policy, float]) -> None:
        self.shares = dict(shares)
        """They add up to one. None is zero, and no member is itself a mixture."""
        self.thread_safe = all(each.thread_safe for each in shares)
        self.uses_streams = all(each.uses_streams for each in shares)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        rng = np.random.default_rng(seed)
        actors = [each.start(settings, n_rows, int(rng.integers(2**32))) for each in self.shares]
        return _MixtureActor(actors, np.cumsum(list(self.shares.values()))[:-1], n_rows, rng)


class _MixtureActor:
    def __init__(
        self, actors: list[Actor], edges: NDArray[Any], n_rows: int, rng: np.random.Generator
    ) -> None:
        self._actors, self._edges, self._rng = actors, edges, rng
        self._drawn = np.zeros(n_rows, np.int64)

    def __call__(self, batch: Batch) -> NDArray[Any]:
        if batch.first.any():
            lots = self._rng.random(np.count_nonzero(batch.first))
            if batch.streams is not None:
                _fill_lots(batch.streams[batch.first], lots)
            self._drawn[batch.first] = np.searchsorted(self._edges, lots, "right")
        return act_by_owner(self._actors, self._drawn, batch)


def act_by_owner(actors: Sequence[Actor], owners: NDArray[np.int64], batch: Batch) -> NDArray[Any]:
    """Every actor has all the rows, and is active in those that it owns."""
    choices = []
    for number, actor in enumerate(actors):
        rows = owners == number
        shown = batch._replace(first=batch.first & rows, active=batch.active & rows)
        choices.append(np.asarray(actor(shown)))
    return np.stack(choices)[owners, np.arange(len(owners))]


@kernel
def _fill_lots(streams: Streams, lots: NDArray[np.float64]) -> None:
    for row in range(len(streams)):
        lots[row] = uniform(branch(streams[row], _LOTTERY))
