"""What scripted and trained Alices and Bobs have in common."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.checks import seed_or_entropy
from fishworld.envs.signalling.layout import (
    action_form,
    difference,
    observation_layout,
    observation_size,
)
from fishworld.envs.signalling.observing import Observation
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.errors import BadValueError
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.kernels.vectors import Floats, Integers

Streams = NDArray[np.uint64]


class Player(ABC):
    """Plays `settings.role`: maps one observation, or a batch with one game a row, to actions."""

    def __init__(self, settings: SignallingSettings, seed: int | None) -> None:
        self.settings = replace(settings, partner=None)
        self._layout = observation_layout(settings, settings.role)
        self._size = observation_size(self._layout)
        self._form = action_form(settings, settings.role)
        self._seed = None if seed is None else seed_or_entropy(seed)
        self._decisions = 0

    @abstractmethod
    def act(self, seen: Observation, streams: Streams, games: Integers, n_games: int) -> Floats:
        """A row of action entries for each of `games`, with chance taken from `streams` alone."""

    def __call__(self, observations: ArrayLike) -> Any:
        seen = np.array(observations, np.float32, order="C")
        if seen.ndim not in (1, 2) or seen.shape[-1] != self._size:
            raise BadValueError(
                f"this {self.settings.role}'s observations have {self._size} entries, not shape "
                f"{seen.shape}; give baselines.make the env and settings of the game"
            )
        rows = seen.reshape(-1, self._size)
        if not (np.abs(rows) <= 1).all() or not rows[:, self._layout["weights"]].any(axis=1).all():
            raise BadValueError(
                "an observation has entries from -1 to 1, and weights that are not all 0"
            )
        # Entropy is taken at the first call, so that copies of a new player differ.
        self._seed = seed_or_entropy(self._seed)
        streams = streams_for(POLICY, self._seed, self._decisions, len(rows))
        entries = self.act(rows, streams, np.arange(len(rows)), len(rows))
        self._decisions += len(rows)
        return self._form.from_rows(entries, seen.shape[:-1])

    def check_fits(self, game: SignallingSettings) -> None:
        """A player that was made for another game might act, and give a wrong number."""
        if cause := difference(self.settings, game):
            raise BadValueError(f"this policy was made for another game: {cause}")
