"""The batched `[world, fish]` simulator, for those who write their own multi-agent trainers."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from fishworld.checks import one_of, seed_or_entropy
from fishworld.envs.background import new_engine
from fishworld.envs.search.batch import RESTART, SKIP, Mask
from fishworld.envs.search.checks import checked_moves
from fishworld.envs.search.state import Timestep
from fishworld.errors import BadValueError
from fishworld.grid.observation import Observation
from fishworld.grid.settings import all_focal_settings
from fishworld.kernels.streams import environment_streams


class Simulator:
    """Steps many worlds of many focal fish at once. Every array begins `[world, fish]`.

    A fish that has finished has zeros for its observation, reward and flags, and its action is
    ignored. A world whose focal fish have all finished waits for `reset`, or with `autoreset`
    spends its next step beginning a new episode.

    With `copy=False`, results are views that the next call overwrites, and must not be changed.
    """

    def __init__(
        self, n_worlds: int, *, autoreset: bool = False, copy: bool = True, **settings: Any
    ) -> None:
        self.settings = all_focal_settings(**settings)
        self._when_over = RESTART if one_of("autoreset", autoreset, (False, True)) else SKIP
        self._copy = one_of("copy", copy, (False, True))
        self._engine = new_engine(self.settings, n_worlds)
        self._report = self._engine.new_timestep()
        self._views: Timestep | None = None
        self.shape = (self._engine.n_worlds, self.settings.n_focal)

    @property
    def searching(self) -> Mask:
        """Which fish need an action at the next step."""
        return self._engine.active(self.settings.n_focal)

    def reset(
        self,
        *,
        seed: int | None = None,
        mask: ArrayLike | None = None,
        options: dict[str, Any] | None = None,
    ) -> Observation:
        """Reset every world, or those in `mask`. World i is seeded with `seed + i`."""
        engine = self._engine
        chosen = engine.everyone if mask is None else np.array(mask)
        if chosen.dtype != np.bool_ or chosen.shape != engine.everyone.shape:
            raise BadValueError(
                f"mask must hold {engine.n_worlds} booleans, "
                f"not {chosen.dtype} values of shape {chosen.shape}"
            )
        streams = None
        if seed is not None or not engine.started:
            streams = environment_streams(seed_or_entropy(seed), engine.n_worlds)
        engine.begin(chosen, options, streams, chosen if engine.started else engine.everyone)
        engine.write_report(chosen, self._report)
        return self._results().observations

    def step(self, actions: ArrayLike) -> Timestep:
        """Returns `observations, rewards, terminated, truncated, search_times`."""
        if not self._engine.started:
            raise ResetNeeded("call reset() before step()")
        self._engine.step(checked_moves(actions, self.shape), self._report, self._when_over, True)
        return self._results()

    def _results(self) -> Timestep:
        if self._views is None:
            views: list[Any] = [rows.reshape(self.shape + rows.shape[1:]) for rows in self._report]
            for view in views:
                view.flags.writeable = False  # The next step erases only what the last one wrote.
            self._views = Timestep(*views)
        arrays: Any = self._views
        return Timestep._make(map(np.copy, arrays)) if self._copy else self._views

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_views": None}  # A copy of a view would not follow its array.
