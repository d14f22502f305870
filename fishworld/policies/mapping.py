"""Sharing the rows of a batch among several policies: by a draw for each episode, or by slot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import branch, uniform
from fishworld.policies.own_shares import Identities, focal_share, identities_of
from fishworld.protocols import Actor, Batch, Policy, Streams
from fishworld.settings import Settings

_MIXTURE_BRANCH = 2**32
"""The branch of an agent's stream that draws its member of a mixture."""


class PolicyGroup(Policy):
    """A policy that leaves each of its agents to one of its `members`."""

    def __init__(self, members: Iterable[Policy]) -> None:
        self.members = list(members)
        self.thread_safe = all(member.thread_safe for member in self.members)


class MixtureSampler(PolicyGroup):
    """Each agent draws a member for each episode. `fishworld.Mixture` is its public form."""

    def __init__(self, shares: Mapping[Policy, float]) -> None:
        super().__init__(shares)
        self.shares = dict(shares)
        """They add up to one. None is zero, and no member is itself a mixture."""
        self.uses_streams = all(member.uses_streams for member in shares)

    def start(self, settings: Settings, n_rows: int, seed: int) -> Actor:
        return _MixtureActor(self, settings, n_rows, seed)

    def draw(self, streams: Streams) -> NDArray[np.int64]:
        """For each of these policy streams, the number of the member that its agent follows."""
        fractions = np.empty(streams.size)
        _fill_fractions(streams.flatten(), fractions)
        return self.members_at(fractions).reshape(streams.shape)

    def members_at(self, fractions: NDArray[np.float64]) -> NDArray[np.int64]:
        """With the shares laid end to end from 0 to 1, the number of the member at each point."""
        edges = np.cumsum(list(self.shares.values()))[:-1]
        return np.searchsorted(edges, fractions, "right")


@kernel
def _fill_fractions(streams: Streams, fractions: NDArray[np.float64]) -> None:
    for row in range(len(streams)):
        fractions[row] = uniform(branch(streams[row], _MIXTURE_BRANCH))


class _MixtureActor:
    """Each member's actor has all the rows, and is active in those that have drawn it."""

    def __init__(self, mixture: MixtureSampler, settings: Settings, n_rows: int, seed: int) -> None:
        self._mixture = mixture
        self._rng = np.random.default_rng(seed)
        self._actors = [
            member.start(settings, n_rows, int(self._rng.integers(2**32)))
            for member in mixture.members
        ]
        self._drawn = np.zeros(n_rows, np.int64)
        self._expected_shares = [
            np.full(n_rows, share * focal_share(settings)) for share in mixture.shares.values()
        ]

    def __call__(self, batch: Batch) -> NDArray[Any]:
        if batch.first.any():
            self._drawn[batch.first] = self._draw(batch)
        actions = [
            np.asarray(actor(self._shown_to(number, batch)))
            for number, actor in enumerate(self._actors)
        ]
        return _picked(actions, self._drawn)

    def _draw(self, batch: Batch) -> NDArray[np.int64]:
        if batch.streams is None:
            return self._mixture.members_at(self._rng.random(np.count_nonzero(batch.first)))
        return self._mixture.draw(batch.streams[batch.first])

    def _shown_to(self, number: int, batch: Batch) -> Batch:
        own_rows = self._drawn == number
        if batch.own_shares is None:
            batch = batch._replace(own_shares=self._expected_shares[number])
        return batch._replace(first=batch.first & own_rows, active=batch.active & own_rows)

    def see(self, batch: Batch) -> None:
        """Pass on a step's results to the members that want them at once."""
        for number, actor in enumerate(self._actors):
            if hasattr(actor, "see"):
                actor.see(self._shown_to(number, batch))

    def identities(self, streams: Streams) -> Identities:
        identities = [identities_of(actor, streams) for actor in self._actors]
        return _picked(identities, self._mixture.draw(streams))


def _picked(choices: list[NDArray[Any]], numbers: NDArray[np.int64]) -> NDArray[Any]:
    """For each row, its entry in the choice of that row's number."""
    return np.stack(choices)[numbers, np.arange(len(numbers))]


class PolicyMapping(PolicyGroup):
    """Each row follows the policy whose number its slot holds. The slots repeat for more rows."""

    def __init__(self, policies: Sequence[Policy], slots: NDArray[np.int64]) -> None:
        self._slots = slots
        self._numbers = np.unique(slots)
        super().__init__(policies[number] for number in self._numbers)
        self.name = ", ".join(member.name for member in self.members)

    def start(self, settings: Settings, n_rows: int, seed: int) -> Actor:
        slots = np.resize(self._slots, n_rows)
        groups = []
        for count, (number, member) in enumerate(zip(self._numbers, self.members, strict=True)):
            rows = np.flatnonzero(slots == number)
            groups.append((member.start(settings, len(rows), (seed + count) % 2**32), rows))
        return _MappingActor(groups)


class _MappingActor:
    """Each member's actor has only its own rows."""

    def __init__(self, groups: list[tuple[Actor, NDArray[np.int64]]]) -> None:
        self._groups = groups
        self._row_order = np.argsort(np.concatenate([rows for _, rows in groups]))

    def __call__(self, batch: Batch) -> NDArray[Any]:
        actions = [actor(rows_of(batch, rows)) for actor, rows in self._groups]
        return np.concatenate(actions)[self._row_order]

    def identities(self, streams: Streams) -> Identities:
        identities = [identities_of(actor, streams[rows]) for actor, rows in self._groups]
        return np.concatenate(identities)[self._row_order]


def rows_of(batch: Batch, rows: NDArray[np.int64]) -> Batch:
    """A batch of only these rows."""
    columns: Sequence[Any] = batch
    return Batch._make([None if column is None else column.take(rows, 0) for column in columns])
