"""Python's handles on the kernels that read observations from outside a world."""

import numpy as np

from fishworld.baselines.allocation import new_memories, torus_of
from fishworld.baselines.belief import Cells
from fishworld.baselines.maps import Rows, append_maps, append_talk_maps, update_maps
from fishworld.baselines.scripted import SCRIPTS
from fishworld.checks import fits_in_memory
from fishworld.grid.observation import Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.talk import TalkSettings
from fishworld.grid.talk_belief import new_talk_beliefs
from fishworld.kernels.compiler import Bound


class Maps:
    """For each of `n_rows` fish, the cells that it has not sensed or, if `social`, its belief."""

    def __init__(self, settings: WorldSettings, n_rows: int, *, social: bool) -> None:
        self.social = social
        fish = [SCRIPTS["social"]]
        self.memories, beliefs = new_memories(settings, fish, n_rows, with_tables=social)
        assert beliefs is not None
        self.beliefs, self._n_cells = beliefs, settings.shape[0] * settings.shape[1]
        self._update, self._append = Bound(update_maps), Bound(append_maps)

    def update(self, observations: Observation, rows: Rows) -> Rows:
        """Show each row's fish its next observation. Returns their last moves."""
        moves = np.empty(len(rows), np.int64)
        self._update.call(self.memories, self.beliefs, self.social, observations, rows, moves)
        return moves

    def appended_to(self, observations: Observation, rows: Rows, *, update: bool = False) -> Cells:
        """Each observation followed by its row's map: centred on the fish, with a peak of 1."""
        out = np.empty((len(rows), observations.shape[1] + self._n_cells), np.float32)
        self._append.call(self.memories, self.beliefs, self.social, update, observations, rows, out)
        return out


class TalkMaps:
    """For each of `n_rows` fish, the talk belief that its world keeps for it."""

    def __init__(self, settings: TalkSettings, n_rows: int) -> None:
        torus, self._n_cells = torus_of(settings), settings.shape[0] * settings.shape[1]
        fits_in_memory(f"the talk beliefs of {n_rows:,} fish", 4 * self._n_cells * n_rows)
        first_heard = layout_of(settings)["topics"].start
        self.arguments = torus, new_talk_beliefs(torus, n_rows), settings.trust, first_heard
        """What `append_talk_maps` takes first."""
        self._append = Bound(append_talk_maps)

    def appended_to(self, observations: Observation, rows: Rows, *, update: bool = False) -> Cells:
        """As `Maps.appended_to`."""
        out = np.empty((len(rows), observations.shape[1] + self._n_cells), np.float32)
        self._append.call(*self.arguments, update, observations, rows, out)
        return out
