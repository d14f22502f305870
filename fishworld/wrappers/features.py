"""The view behind `Features`: turned inputs, and actions relative to the fish's heading."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from fishworld.actions import ActionCheck
from fishworld.baselines.learned.features import Features, compass_moves
from fishworld.baselines.learned.map_features import MAPS
from fishworld.baselines.learned.policy import Learned
from fishworld.baselines.maps import Rows
from fishworld.checks import one_of
from fishworld.errors import BadValueError
from fishworld.grid.observation import FOOD_PLANE, Observation, observation_length
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import N_MOVES
from fishworld.policies.named import Named
from fishworld.wrappers.views import View, Viewed, as_grid


def _features(settings: Any, inputs: str | None, run: str | None, n_rows: int) -> Any:
    if run:
        trained = Named(run).playing(settings)
        if not isinstance(trained, Learned) or not trained.inputs:
            raise BadValueError(f"run must be a trained fish with inputs, and {run} is not")
        one_of(f"inputs, with run {run},", inputs or trained.inputs, [trained.inputs])
        return trained.features(n_rows)
    if inputs in MAPS:
        raise BadValueError('a map must be learned first: give its run, such as run="learned-map"')
    offered = {**dict.fromkeys(("belief", "unseen", "raw"), Features), **settings.game.inputs}
    inputs = one_of("inputs", inputs or "belief", offered)
    return offered[inputs](settings, inputs, n_rows)


class FeaturesView(View):
    """The game's own inputs of that name or, if it has none, the search world's.

    A longer observation adds to the latter its food plane, its further entries, and the heading.
    """

    def __init__(
        self,
        settings: GridSettings,
        space: "spaces.Box[Any]",
        n_rows: int,
        action_space: Space[Any],
        inputs: str | None,
        run: str | None,
    ) -> None:
        super().__init__(settings, space, n_rows)
        self._features = _features(settings, inputs, run, n_rows)
        self.action_space, self._check = action_space, ActionCheck(action_space)
        first_number = self._check.low.flat[0], min(self._check.high.flat[0] + 1, N_MOVES)
        if isinstance(action_space, spaces.Box) or first_number != (0, N_MOVES):
            raise BadValueError(
                f"Features needs actions that begin with a move, not {action_space}"
            )

        further = range(observation_length(settings.sensor_range), self.length)
        self._more = np.zeros((N_MOVES, 0), np.int64)
        if further and isinstance(self._features, Features):
            food = as_grid(np.arange(self.length), settings.sensor_range)[FOOD_PLANE]
            self._more = np.array(
                [[*np.rot90(food, turn).flat, *further] for turn in range(N_MOVES)]
            )
        length = self._features.length + self._more.shape[1] + N_MOVES * bool(self._more.size)
        low, high = self._features.bounds
        self.space = spaces.Box(low, high, (length,), np.float32)
        self._last = np.zeros((n_rows, length), np.float32)
        self._headings = np.zeros(n_rows, np.int64)

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        inputs, headings = self._features(observations, rows)
        if self._more.size:
            more = np.take_along_axis(observations, self._more[headings], axis=1)
            inputs = np.hstack([inputs, more, np.eye(N_MOVES, dtype=np.float32)[headings]])
        inputs[observations.max(axis=1) == 0] = 0
        self._last[rows], self._headings[rows] = inputs, headings
        return inputs  # type: ignore[no-any-return]

    def _again(self, observations: Observation, rows: Rows) -> Viewed:
        return self._last[rows]

    def actions(self, actions: Any, rows: Rows) -> Any:
        """Whatever is no move passes on, for the world to play or refuse."""
        played = self._check.many(actions, rows.shape).copy()
        if not isinstance(self._features, Features):  # A map's own, which may turn topics too.
            valid = ~self._check.outside(played)
            played[valid] = self._features.actions(
                played[valid], self._headings[rows.ravel()][valid]
            )
            return played.reshape(rows.shape + self._check.shape)
        moves = played.reshape(len(played), self._check.low.size)[:, 0]
        turned = compass_moves(moves, self._headings[rows.ravel()])
        np.copyto(moves, turned, where=(moves >= 0) & (moves < N_MOVES))
        return played.reshape(rows.shape + self._check.shape)

    def action(self, action: Any, row: int) -> Any:
        action = self._check.one(action)
        if not self._check.is_discrete:
            return self.actions([action], np.array([row]))[0]
        return (action + self._headings.item(row)) % N_MOVES if 0 <= action < N_MOVES else action
