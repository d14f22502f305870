"""What scripted and trained Alices and Bobs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.layout import action_form, observation_layout
from fishworld.envs.signalling.observing import Observation
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.errors import BadValueError
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.kernels.vectors import Floats, Integers
from fishworld.protocols import Actor, Batch, Mask, Policy, Streams


class RolePlayer(ABC):
    """An actor that plays `settings.role`, with one instance in each row."""

    def __init__(self, settings: SignallingSettings, seed: int) -> None:
        self.settings = settings
        self._seed = seed
        self._n_decisions = 0
        self._layout = observation_layout(settings, settings.role)
        self._form = action_form(settings, settings.role)

    @abstractmethod
    def act(self, seen: Observation, streams: Streams, rows: Integers, first: Mask) -> Floats:
        """A row of action entries for each of `rows`, with all randomness taken from `streams`."""

    def __call__(self, batch: Batch) -> NDArray[Any]:
        (rows,) = batch.active.nonzero()
        seen = batch.observations[rows]
        entries = np.zeros((len(batch.active), self._form.width))
        streams = batch.streams
        if streams is None:  # A user calls it, from outside any environment.
            if not seen[:, self._layout["weights"]].any(axis=1).all():
                raise BadValueError("an observation has weights that are not all 0")
            streams = streams_for(POLICY, self._seed, self._n_decisions, len(entries))
            self._n_decisions += len(entries)
        if len(rows):
            entries[rows] = self.act(seen, streams[rows], rows, batch.first[rows])
        return self._form.from_rows(entries)


class PlayerPolicy(Policy):
    """The `Policy` whose actors are `RolePlayer`s of one class, made with these `arguments`."""

    thread_safe = True
    uses_streams = True
    remembers = False

    def __init__(self, kind: Callable[..., RolePlayer], *arguments: Any) -> None:
        self._kind = kind
        self._arguments = arguments

    def start(self, settings: SignallingSettings, n_rows: int, seed: int) -> Actor:
        return self._kind(settings, n_rows, seed, *self._arguments)
