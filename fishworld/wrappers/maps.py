"""The view behind `UnseenMap`, `BeliefMap` and `TalkBelief`: an observation, and then a map."""

import math
from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from fishworld.baselines.maps import Rows
from fishworld.baselines.observer import Maps
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.wrappers.views import Bindings, View, Viewed


class MapView(View):
    """Appends the map that `kind` names: "unseen", "belief" or "talk"."""

    def __init__(
        self,
        settings: GridSettings,
        space: "spaces.Box[np.uint8]",
        layout: Mapping[str, slice],
        n_rows: int,
        kind: str,
    ) -> None:
        super().__init__(space)
        if kind == "talk" and "topics" not in layout_of(settings):
            raise BadValueError(
                f"TalkBelief needs an environment with talk, but {settings.env} has none"
            )
        self._maps = Maps(settings, n_rows, "social" if kind == "belief" else kind)
        n_cells = math.prod(settings.shape)
        highs = np.repeat([MAX_COUNT, 1], [self.length, n_cells])
        self.space = spaces.Box(0, highs, dtype=np.float32)
        self.layout = {**layout, f"{kind}_map": slice(self.length, self.length + n_cells)}

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        return self._maps.appended_to(observations, rows, update=True)

    def _again(self, observations: Observation, rows: Rows) -> Viewed:
        return self._maps.appended_to(observations, rows)

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        out = np.empty((len(seen), *self.space.shape), np.float32)
        return Bindings(self._maps.bound_to(seen, rows, out), [row.copy for row in out])
