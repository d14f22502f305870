"""Sharing rows among several policies: by a draw for each episode, or by seat."""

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
        choices = []
        for number, actor in enumerate(self._actors):  # Each has all the rows, and acts in its own.
            rows = self._drawn == number
            shown = batch._replace(first=batch.first & rows, active=batch.active & rows)
            choices.append(np.asarray(actor(shown)))
        return np.stack(choices)[self._drawn, np.arange(len(self._drawn))]


@kernel
def _fill_lots(streams: Streams, lots: NDArray[np.float64]) -> None:
    for row in range(len(streams)):
        lots[row] = uniform(branch(streams[row], _LOTTERY))


class Lineup(Policy):
    """Each row follows the policy whose number its seat holds. The seats repeat for more rows."""

    def __init__(self, policies: Sequence[Policy], seats: NDArray[np.int64]) -> None:
        self._seats, self._policies = seats, {n: policies[n] for n in np.unique(seats)}
        self.name = ", ".join(each.name for each in self._policies.values())
        self.thread_safe = all(each.thread_safe for each in self._policies.values())

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        seats, actors = np.resize(self._seats, n_rows), []
        for count, (number, policy) in enumerate(self._policies.items()):
            rows = np.flatnonzero(seats == number)
            actors.append((policy.start(settings, len(rows), (seed + count) % 2**32), rows))
        order = np.argsort(np.concatenate([rows for _, rows in actors]))

        def act(batch: Batch) -> NDArray[Any]:
            parts: Sequence[Any] = batch
            chosen = [
                actor(Batch._make(part if part is None else part.take(rows, 0) for part in parts))
                for actor, rows in actors
            ]
            return np.concatenate(chosen)[order]

        return act
