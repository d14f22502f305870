"""`fishworld.Mixture`: a mixed strategy, as a policy."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import real_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import branch, uniform
from fishworld.policies.named import Named
from fishworld.policies.resolve import companion, policy
from fishworld.protocols import Actor, Batch, Policy, PolicyLike, Streams

_LOTTERY = 2**32
"""The branch of an agent's stream that chooses its member."""


def normalised(shares: Mapping[Any, float]) -> dict[Any, float]:
    """The same shares, checked, and scaled to add up to one."""
    if not isinstance(shares, Mapping):
        raise BadTypeError(f"shares must be a dictionary of policies, not {shares!r:.80}")
    checked = {
        member: real_number(f"the share of {getattr(member, 'name', member)}", share, 0, 1e300)
        for member, share in shares.items()
    }
    if not (total := math.fsum(checked.values())):
        raise BadValueError("the shares are all zero; give some policy a share above zero")
    return {member: share / total for member, share in checked.items()}


class Mixture(Policy):
    """Each agent draws one of these policies for each episode, with chances in these proportions.

    The draw depends on the episode and the agent alone. On the command line, a mixture is written
    as its name is: `producer=40%,scrounger=60%`.
    """

    def __init__(self, shares: Mapping[PolicyLike, float]) -> None:
        self.shares: dict[Policy, float] = {}
        """They add up to one. None is zero, and no member is itself a mixture."""
        for source, share in normalised(shares).items():
            member = policy(source)
            parts = member.shares if isinstance(member, Mixture) else {member: 1.0}
            for each, part in parts.items() if share else ():
                self.shares[each] = self.shares.get(each, 0) + share * part
        self.name = ",".join(f"{each.name}={100 * p:.4g}%" for each, p in self.shares.items())
        self.thread_safe = all(isinstance(each, Named) or each.thread_safe for each in self.shares)
        self.uses_streams = all(each.uses_streams for each in self.shares)

    def __repr__(self) -> str:
        return f"Mixture({self.name})"

    def bytes_per_row(self, settings: Any) -> int:
        return sum(companion(each, settings).bytes_per_row(settings) for each in self.shares)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        rng = np.random.default_rng(seed)
        actors = [each.start(settings, n_rows, int(rng.integers(2**32))) for each in self.shares]
        return _MixtureActor(actors, np.cumsum(list(self.shares.values()))[:-1], n_rows, rng)


class _MixtureActor:
    """Every member has all the rows, and is active in those that drew it."""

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
        for number, actor in enumerate(self._actors):
            rows = self._drawn == number
            shown = batch._replace(first=batch.first & rows, active=batch.active & rows)
            choices.append(np.asarray(actor(shown)))
        return np.stack(choices)[self._drawn, np.arange(len(self._drawn))]  # type: ignore[no-any-return]


@kernel
def _fill_lots(streams: Streams, lots: NDArray[np.float64]) -> None:
    for row in range(len(streams)):
        lots[row] = uniform(branch(streams[row], _LOTTERY))
