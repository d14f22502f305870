"""Working out, for each agent, the share of its co-players that follow its own policy.

Some trained fish are told this share, and act on it. It must not depend on an agent's slot: a
network is the same policy whether it is focal, among the `others`, or drawn from a mixture. So
each actor says which policy each of its rows follows, and the shares are counted over all actors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.protocols import Actor, BatchedEnv, Mask, Streams

Identities = NDArray[np.int64]
"""A number for each agent. Agents have the same number if they follow the same policy."""

_UNKNOWN = 0
"""The identity of agents whose actions come from outside Fishworld."""


def identities_of(actor: Actor, streams: Streams) -> Identities:
    """Which policy each of an actor's rows follows, in the episodes that have these streams.

    An actor without an `identities` method counts as one policy, which no other actor follows.
    """
    if hasattr(actor, "identities"):
        return np.asarray(actor.identities(streams), np.int64)
    return np.full(len(streams), id(actor), np.int64)


def focal_share(settings: Any) -> float:
    """The share of a focal agent's co-players that are focal too."""
    n_fish = getattr(settings, "n_fish", 1)
    return float((settings.n_focal - 1) / (n_fish - 1)) if n_fish > 1 else 0.0


class OwnShares:
    """Keeps `Batch.own_shares` for every agent of `env` that is moved from Python.

    Agents that the environment moves itself count as co-players that follow other policies.
    """

    def __init__(self, env: BatchedEnv) -> None:
        self._env = env
        n_everyone = getattr(env.settings, "n_fish", env.n_agents)
        self._n_co_players = max(n_everyone - 1, 1)
        self._groups: dict[bytes, tuple[NDArray[np.int64], Actor]] = {}
        self._shares: NDArray[np.float64] | None = None

    def assign(self, rows: NDArray[np.int64], actor: Actor) -> None:
        """Say that this actor moves these rows, in place of any that did before."""
        self._groups[rows.tobytes()] = rows, actor
        self._shares = None

    def update(self, first: Mask) -> NDArray[np.float64]:
        """[row]: the shares, now that the instances in `first` have begun new episodes."""
        may_change = any(hasattr(actor, "identities") for _, actor in self._groups.values())
        if self._shares is None or (may_change and first.any()):
            self._shares = (_count_alike(self._identities()).ravel() - 1) / self._n_co_players
        return self._shares

    def _identities(self) -> Identities:
        """[instance, agent]"""
        streams = self._env.policy_streams()
        identities = np.full(streams.size, _UNKNOWN, np.int64)
        for rows, actor in self._groups.values():
            identities[rows] = identities_of(actor, streams.take(rows))
        return identities.reshape(streams.shape)


def _count_alike(identities: Identities) -> NDArray[np.int64]:
    """[instance, agent]: how many agents of its instance have its identity, itself included."""
    counts = np.zeros(identities.shape, np.int64)
    uncounted = np.ones(identities.shape, np.bool_)
    while uncounted.any():  # Once for each policy, of which there are few.
        follows = identities == identities.flat[uncounted.argmax()]
        counts += follows * follows.sum(axis=1, keepdims=True)
        uncounted &= ~follows
    return counts
