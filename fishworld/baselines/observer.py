"""The maps that wrappers, learners and pictures build from observations, outside any world."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from fishworld.baselines.allocation import new_memories, torus_of
from fishworld.baselines.belief import Cells
from fishworld.baselines.maps import Rows, append_maps, append_talk_maps
from fishworld.baselines.search.scripted import SCRIPTS
from fishworld.baselines.talk.belief import new_talk_beliefs
from fishworld.checks import fits_in_memory
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.kernels.compiler import Bound, frozen_call


class Maps:
    """For each of `n_rows` fish, its "unseen" cells, or its "social" or "talk" belief."""

    def __init__(self, settings: Any, n_rows: int, kind: str) -> None:
        self._shape, self._rows = settings.shape, np.arange(n_rows)
        self._is_talk = kind == "talk"
        self._append = Bound(self._kernel)
        self.state: tuple[Any, ...]
        """What the kernels take first."""
        if self._is_talk:
            torus, first_heard = torus_of(settings), layout_of(settings).starts.get("topics", 0)
            fits_in_memory(f"the talk beliefs of {n_rows:,} fish", 4 * prod(self._shape) * n_rows)
            self.state = torus, new_talk_beliefs(torus, n_rows), settings.trust, first_heard
        else:
            social, fish = kind == "social", [SCRIPTS["social"]]
            self.state = *new_memories(settings, fish, n_rows, with_tables=social), social

    @property
    def _kernel(self) -> Any:
        return append_talk_maps if self._is_talk else append_maps

    def appended_to(self, observations: Observation, rows: Rows, *, update: bool = False) -> Cells:
        """Each observation followed by its row's map: centred on the fish, with a peak of 1."""
        out = np.empty((len(rows), observations.shape[1] + prod(self._shape)), np.float32)
        self._append.call(*self.state, update, observations, rows, out)
        return out

    def bound_to(self, seen: Observation, rows: Rows, out: Cells) -> Callable[[], int]:
        """`appended_to`, with an update, for whatever these arrays will hold."""
        return frozen_call(self._kernel, *self.state, True, seen, rows, out)

    def update(self, observations: Observation) -> None:
        """Show every fish its next observation."""
        self.appended_to(observations, self._rows, update=True)

    def centred(self, row: int) -> Cells:
        return self.appended_to(np.empty((1, 0), np.uint8), self._rows[[row]]).reshape(self._shape)
