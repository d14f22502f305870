"""The view behind `Features`: turned inputs, and actions relative to the fish's heading."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from fishworld.actions import ActionCheck
from fishworld.baselines.learned.features import Features, compass_moves
from fishworld.baselines.learned.map_features import is_map
from fishworld.baselines.learned.policy import Learned
from fishworld.baselines.maps import Rows
from fishworld.checks import one_of
from fishworld.errors import BadValueError
from fishworld.grid.layout import SHARED
from fishworld.grid.observation import FOOD_PLANE, Observation, next_nonzero, observation_length
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import frozen_call, kernel
from fishworld.policies.named import Named
from fishworld.wrappers.views import Bindings, View, Viewed

_WHOLE: Any = (int, np.int64)


def _features(settings: Any, inputs: str | None, run: str | None, n_rows: int) -> Any:
    if run:
        trained = Named(run).playing(settings)
        if not isinstance(trained, Learned) or not trained.inputs:
            raise BadValueError(f"run must be a trained fish with inputs, and {run} is not")
        one_of(f"inputs, with run {run},", inputs or trained.inputs, [trained.inputs])
        return trained.features(n_rows)
    if is_map(inputs):
        raise BadValueError('a map must be learned first: give its run, such as run="learned-map"')
    offered = {**dict.fromkeys(("belief", "unseen", "raw"), Features), **settings.game.inputs}
    inputs = one_of("inputs", inputs or "belief", offered)
    return offered[inputs](settings, inputs, n_rows)


@kernel
def _complete(
    more: Rows,
    observations: Observation,
    rows: Rows,
    inputs: Viewed,
    headings: Rows,
    kept_headings: Rows,
    out: Viewed,
) -> int:
    """Write each row's inputs, any `more` of its entries, and its heading. Zeros stay zeros."""
    for index in range(len(rows)):
        if rows[index] < 0:
            return index
        seen, source, target = observations[index], inputs[index], out[index]
        heading = kept_headings[rows[index]] = headings[index]
        if next_nonzero(seen, 0, len(seen)) == len(seen):
            target[:] = 0
            continue
        for entry in range(len(source)):
            target[entry] = source[entry]
        further, rest = more[heading], target[len(source) :]
        for entry in range(len(rest)):
            rest[entry] = (
                seen[further[entry]] if entry < len(further) else entry - len(further) == heading
            )
    return len(rows)


class FeaturesView(View):
    """The game's own inputs of that name or, if it has none, the search world's.

    A longer observation adds to the latter its food plane, its further entries, and the heading.
    Of those entries, the planes and compasses that a world declares as `plain` are turned.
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
        super().__init__(space)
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
            layout = layout_of(settings)
            entries = np.tile(np.arange(self.length), (N_MOVES, 1))
            turned = layout.turned([SHARED[FOOD_PLANE], *layout.plain])
            entries[:, turned[0]] = turned
            self._more = np.hstack([entries[:, layout["food"]], entries[:, further]]).copy("C")
        length = self._features.length + self._more.shape[1] + N_MOVES * bool(self._more.size)
        low, high = self._features.bounds
        self.space = spaces.Box(low, high, (length,), np.float32)
        self._last = np.zeros((n_rows, length), np.float32)
        self._headings = np.zeros(n_rows, np.int64)

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        out = np.empty((len(rows), *self.space.shape), np.float32)
        inputs, headings = self._features(observations, rows)
        _complete(self._more, observations, rows, inputs, headings, self._headings, out)
        self._last[rows] = out
        return out

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        if not isinstance(self._features, Features):
            return super().bound_to(seen, rows)
        out = np.empty((len(seen), *self.space.shape), np.float32)
        see, *found = self._features.bound_to(seen, rows)
        complete = frozen_call(_complete, self._more, seen, rows, *found, self._headings, out)
        return lambda: (see(), complete()), [row.copy for row in out]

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

    def each_action(self, actions: Any, live: list[str], rows: Mapping[str, int]) -> Any:
        played, headings = dict(actions), self._headings.tolist()
        for agent in live:
            action: Any = played.get(agent)
            if type(action) in _WHOLE and 0 <= action < N_MOVES:  # `action()` costs a step's time.
                played[agent] = (action + headings[rows[agent]]) % N_MOVES
            elif action is not None:
                played[agent] = self.action(action, rows[agent])
        return played
