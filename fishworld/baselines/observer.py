"""The maps that wrappers, learners and pictures build from a fish's observations."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.baselines.allocation import new_memories, torus_of
from fishworld.baselines.belief import Cells
from fishworld.baselines.maps import Rows
from fishworld.baselines.search.maps import append_maps
from fishworld.baselines.search.social import SOCIAL
from fishworld.baselines.talk.belief import new_talk_beliefs
from fishworld.baselines.talk.maps import append_talk_maps
from fishworld.checks import fits_in_memory
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.kernels.compiler import Bound, frozen_call


class Maps:
    """Keeps a map for each of `n_rows` fish: its "unseen" cells, or "social" or "talk" belief."""

    def __init__(self, settings: GridSettings, n_rows: int, kind: str) -> None:
        self._shape = settings.shape
        self._rows = np.arange(n_rows)
        self._is_talk = kind == "talk"
        self._append = Bound(self._kernel)
        self.state = (
            _talk_state(settings, n_rows)
            if self._is_talk
            else _search_state(settings, n_rows, kind == "social")
        )
        """The first arguments of its kernel."""

    @property
    def _kernel(self) -> Any:
        return append_talk_maps if self._is_talk else append_maps

    def appended_to(self, observations: Observation, rows: Rows, *, update: bool = False) -> Cells:
        """Each observation followed by its row's map, centred on the fish and with a peak of 1.

        With `update`, the fish are first shown these observations.
        """
        out = np.empty((len(rows), observations.shape[1] + math.prod(self._shape)), np.float32)
        self._append.call(*self.state, update, observations, rows, out)
        return out

    def bound_to(self, seen: Observation, rows: Rows, out: Cells) -> Callable[[], int]:
        """A quicker `appended_to`, with an update, for whatever these arrays will hold."""
        return frozen_call(self._kernel, *self.state, True, seen, rows, out)

    def update(self, observations: Observation) -> None:
        """Show every fish its next observation."""
        self.appended_to(observations, self._rows, update=True)

    def centred(self, row: int) -> Cells:
        """[row, column]: one fish's map."""
        no_observation = np.empty((1, 0), np.uint8)
        return self.appended_to(no_observation, self._rows[[row]]).reshape(self._shape)


def _search_state(settings: GridSettings, n_rows: int, social: bool) -> tuple[Any, ...]:
    script = SOCIAL if social else dataclasses.replace(SOCIAL, tables=None)
    memories, beliefs = new_memories(settings, [script], n_rows)
    return memories, beliefs, social


def _talk_state(settings: GridSettings, n_rows: int) -> tuple[Any, ...]:
    torus = torus_of(settings)
    fits_in_memory(f"the talk beliefs of {n_rows:,} fish", 4 * math.prod(settings.shape) * n_rows)
    first_heard = layout_of(settings).starts.get("topics", 0)
    return torus, new_talk_beliefs(torus, n_rows), settings.trust, first_heard
