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

_INTEGER_TYPES: Any = (int, np.int64)


def _new_features(settings: GridSettings, inputs: str | None, run: str | None, n_rows: int) -> Any:
    """What computes a trained run's inputs, or else the inputs of this name."""
    if run:
        trained = Named(run).playing(settings)
        if not isinstance(trained, Learned) or not trained.inputs:
            raise BadValueError(f"run must be a trained fish with inputs, and {run} is not")
        one_of(f"inputs, with run {run},", inputs or trained.inputs, [trained.inputs])
        return trained.features(n_rows)
    if is_map(inputs):
        raise BadValueError('a map must be learned first: give its run, such as run="learned-map"')
    offered: dict[str, Any] = dict.fromkeys(("belief", "unseen", "raw"), Features)
    offered |= settings.game.inputs
    name = one_of("inputs", inputs or "belief", offered)
    return offered[name](settings, name, n_rows)


def _extra_entries(settings: GridSettings, length: int) -> Rows:
    """[heading, entry]: where an observation holds its food plane and its further parts, turned."""
    layout = layout_of(settings)
    sources = np.tile(np.arange(length), (N_MOVES, 1))
    turned = layout.turned([SHARED[FOOD_PLANE], *layout.plain])
    sources[:, turned[0]] = turned
    food = sources[:, layout["food"]]
    further = sources[:, observation_length(settings.sensor_range) :]
    return np.hstack([food, further]).copy("C")


@kernel
def _complete(
    extra_entries: Rows,
    observations: Observation,
    rows: Rows,
    inputs: Viewed,
    headings: Rows,
    kept_headings: Rows,
    out: Viewed,
) -> int:
    """Write each row's inputs, then any extra entries and its heading. Zeros stay zeros.

    Returns the number of rows before the first that is -1.
    """
    for index in range(len(rows)):
        if rows[index] < 0:
            return index
        observation = observations[index]
        target = out[index]
        heading = headings[index]
        kept_headings[rows[index]] = heading
        if next_nonzero(observation, 0, len(observation)) == len(observation):
            target[:] = 0
            continue

        source = inputs[index]
        for entry in range(len(source)):
            target[entry] = source[entry]
        extra = extra_entries[heading]
        rest = target[len(source) :]
        for entry in range(len(extra)):
            rest[entry] = observation[extra[entry]]
        one_hot = rest[len(extra) :]
        for move in range(len(one_hot)):
            one_hot[move] = move == heading
    return len(rows)


class FeaturesView(View):
    """A learner's inputs: the environment's own of that name or, if it has none, the usual ones.

    The usual inputs know only the parts that every fish observes. Where an observation is longer,
    its food plane, its further parts and the fish's heading follow them. Planes and compasses that
    the environment declares as `plain` are turned with the fish.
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
        self._features = _new_features(settings, inputs, run, n_rows)
        self.action_space = action_space
        self._check = ActionCheck(action_space)
        has_moves = self._check.low.flat[0] == 0 and self._check.high.flat[0] >= N_MOVES - 1
        if isinstance(action_space, spaces.Box) or not has_moves:
            raise BadValueError(
                f"Features needs actions that begin with a move, not {action_space}"
            )

        length = self._features.length
        self.layout = getattr(self._features, "feature_layout", {})
        self._extra_entries = np.zeros((N_MOVES, 0), np.int64)
        is_longer = self.length > observation_length(settings.sensor_range)
        if is_longer and isinstance(self._features, Features):
            self._extra_entries = _extra_entries(settings, self.length)
            length += self._extra_entries.shape[1] + N_MOVES
        low, high = self._features.bounds
        self.space = spaces.Box(low, high, (length,), np.float32)
        self._last = np.zeros((n_rows, length), np.float32)
        self._headings = np.zeros(n_rows, np.int64)

    def _next(self, observations: Observation, rows: Rows) -> Viewed:
        out = np.empty((len(rows), *self.space.shape), np.float32)
        inputs, headings = self._features(observations, rows)
        _complete(self._extra_entries, observations, rows, inputs, headings, self._headings, out)
        self._last[rows] = out
        return out

    def bound_to(self, seen: Observation, rows: Rows) -> Bindings:
        if not isinstance(self._features, Features):
            return super().bound_to(seen, rows)
        out = np.empty((len(seen), *self.space.shape), np.float32)
        see, inputs, headings = self._features.bound_to(seen, rows)
        complete = frozen_call(
            _complete, self._extra_entries, seen, rows, inputs, headings, self._headings, out
        )
        return Bindings(lambda: (see(), complete()), [row.copy for row in out])

    def _again(self, observations: Observation, rows: Rows) -> Viewed:
        return self._last[rows]

    def actions(self, actions: Any, rows: Rows) -> Any:
        """Compass moves from relative ones. Any other number is left for the environment."""
        played = self._check.many(actions, rows.shape).copy()
        headings = self._headings[rows.ravel()]
        if isinstance(self._features, Features):
            moves = played.reshape(len(played), self._check.low.size)[:, 0]
            is_move = (moves >= 0) & (moves < N_MOVES)
            np.copyto(moves, compass_moves(moves, headings), where=is_move)
        else:  # A learned map turns its own actions, which may have more parts that point.
            valid = ~self._check.outside(played)
            played[valid] = self._features.actions(played[valid], headings[valid])
        return played.reshape(rows.shape + self._check.shape)

    def action(self, action: Any, row: int) -> Any:
        action = self._check.one(action)
        if not self._check.is_discrete:
            return self.actions([action], np.array([row]))[0]
        return (action + self._headings.item(row)) % N_MOVES if 0 <= action < N_MOVES else action

    def each_action(self, actions: Any, live: list[str], rows: Mapping[str, int]) -> Any:
        played = dict(actions)
        headings = self._headings.tolist()
        for agent in live:
            action: Any = played.get(agent)
            # The usual case is done here, since calling `action()` takes as long as a step.
            if type(action) in _INTEGER_TYPES and 0 <= action < N_MOVES:
                played[agent] = (action + headings[rows[agent]]) % N_MOVES
            elif action is not None:
                played[agent] = self.action(action, rows[agent])
        return played
