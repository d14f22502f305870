"""What the Gymnasium and PettingZoo environments share: one world, read a value at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.checks import seed_or_entropy
from fishworld.envs.background import new_engine
from fishworld.grid.settings import WorldSettings
from fishworld.kernels.streams import environment_streams
from fishworld.rendering.viewer import Viewer

_VIEWS = ("_moves", "_rows", "_rewards", "_terminated", "_truncated", "_search_times", "_step")


class OneWorld:
    def __init__(self, settings: WorldSettings, render_mode: str | None) -> None:
        self.settings = settings
        self.render_mode = render_mode
        self._viewer = None if render_mode is None else Viewer(settings, render_mode)
        self._engine = new_engine(settings, 1)
        self._report = self._engine.new_timestep()
        self._actions = np.zeros(settings.n_focal, np.int64)
        self._make_views()

    def _make_views(self) -> None:
        # A memoryview gives plain Python numbers, several times faster than NumPy's indexing.
        views: list[Any] = [array.data for array in (self._actions, *self._report[1:])]
        self._moves, self._rewards, self._terminated, self._truncated, self._search_times = views
        self._rows = list(self._report.observations)
        self._step: Callable[[], int] = self._first_step

    def _first_step(self) -> int:
        self._step = self._engine.stepper(self._actions, self._report)
        return self._step()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _VIEWS}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._make_views()

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        engine = self._engine
        # Entropy is taken at the first reset, so that copies of a new environment differ.
        keep_stream = seed is None and engine.started
        streams = None if keep_stream else environment_streams(seed_or_entropy(seed), 1)
        engine.begin(engine.everyone, options, streams)
        engine.write_report(engine.everyone, self._report)
        if self._viewer is not None:
            self._show()

    def _show(self) -> None:
        assert self._viewer is not None
        self._viewer.follow(self._rows[0])
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """The world and the first fish's belief, as `render_mode` asks."""
        return None if self._viewer is None else self._viewer.render(self._engine.scene(0))

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
