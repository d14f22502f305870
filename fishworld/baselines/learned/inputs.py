"""Turning observations into a network's inputs, and its choices into actions.

Training and playing both go through `NetworkInputs`, so a network always plays as it learned.
"""

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.baselines.learned.adapted import Interface, adapted
from fishworld.baselines.learned.layers import Float32Array
from fishworld.baselines.learned.network import Rows, choices_in
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.grid.layout import Entries
from fishworld.grid.rules import layout_of, rules_of
from fishworld.grid.settings import GridSettings
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Mask
from fishworld.settings import Settings

OBSERVATION = "observation"
"""The `inputs` that every environment has: the plain observation, and the last action."""
MAX_CHOICES = 2**16
_BYTE_LEVELS = np.log2(1 + np.arange(256, dtype=np.float32))
"""Flags stay 0 and 1, and the largest byte becomes 8."""


class PlainFeatures:
    """Shows a network the flattened observation, as it is.

    To the network, a whole-number action of any shape is a row of choices, each counted from 0.
    """

    def __init__(self, settings: Settings) -> None:
        env = settings.game.make_env(settings, 1)
        observation_space: Any = env.observation_space
        self.length = math.prod(observation_space.shape)
        self.bounds = observation_space.low.ravel(), observation_space.high.ravel()
        self.parts = dict(env.layout) or {OBSERVATION: slice(0, self.length)}
        self._check = ActionCheck(env.action_space)
        self.action_space = self._space_of_choices(env.action_space, settings.env)

    def _space_of_choices(self, space: Any, env_id: str) -> Any:
        check = self._check
        if check.dtype is not np.int64:
            if not space.is_bounded():
                raise BadValueError(f"a network needs bounds on the actions of {env_id}, {space}")
            return space
        counts = (check.high.astype(np.float64) - check.low).ravel() + 1
        if counts.sum() > MAX_CHOICES:
            raise BadValueError(
                f"a network rates at most {MAX_CHOICES:,} whole-number choices, "
                f"but the actions of {env_id} are {space}"
            )
        sizes = [int(count) for count in counts]
        return spaces.MultiDiscrete(sizes) if check.shape else spaces.Discrete(sizes[0])

    def __call__(self, observations: NDArray[Any], rows: Rows) -> tuple[Float32Array, Rows]:
        inputs = observations.reshape(-1, self.length).astype(np.float32)
        return inputs, np.zeros_like(rows)

    def actions(self, choices: NDArray[Any], headings: Rows) -> NDArray[Any]:
        actions = choices.reshape(-1, *self._check.shape)
        if self._check.dtype is np.int64:
            return actions + self._check.low.astype(np.int64)  # type: ignore[no-any-return]
        return actions


@kernel
def _write_levels(observations: NDArray[np.uint8], columns: Rows, inputs: Float32Array) -> None:
    for row in range(len(inputs)):
        for entry in range(len(columns)):
            inputs[row, entry] = _BYTE_LEVELS[observations[row, np.uint64(columns[entry])]]


class ObservationFeatures(PlainFeatures):
    """Shows a network the observation, with bytes on a log scale, and then its last action.

    A discrete action is one-hot, and a continuous one is as it was. Both are zeros at first.
    """

    def __init__(self, settings: Settings, n_rows: int, trained_in: Settings) -> None:
        super().__init__(settings)
        trained = self if trained_in is settings else PlainFeatures(trained_in)
        if trained.action_space != self.action_space:
            raise DoesNotFitError(
                f"its actions are {trained.action_space}, and these are {self.action_space}"
            )
        self._n_entries = self.length
        self._columns = _matching_columns(trained, self)
        self._is_continuous = isinstance(self.action_space, spaces.Box)
        if self._is_continuous:
            n_entries = self.action_space.low.size
        else:
            counts = choices_in(self.action_space)
            self._first_choices = np.cumsum(counts) - counts
            n_entries = int(counts.sum())
        self._last_actions = np.zeros((n_rows, n_entries), np.float32)
        self.length = len(self._columns) + n_entries
        self.parts = trained.parts | {"last_action": slice(len(self._columns), self.length)}
        self.bounds = -np.inf, np.inf

    def forget(self, rows: Rows) -> None:
        self._last_actions[rows] = 0

    def remember(self, rows: Rows, choices: NDArray[Any]) -> None:
        choices = choices.reshape(len(rows), math.prod(self.action_space.shape))
        if self._is_continuous:
            self._last_actions[rows] = choices
        else:
            self._last_actions[rows] = 0
            self._last_actions[rows[:, None], self._first_choices + choices] = 1

    def __call__(self, observations: NDArray[Any], rows: Rows) -> tuple[Float32Array, Rows]:
        observations = observations.reshape(len(rows), self._n_entries)
        inputs = np.empty((len(rows), self.length), np.float32)
        n_columns = len(self._columns)
        if observations.dtype == np.uint8:
            _write_levels(np.ascontiguousarray(observations), self._columns, inputs)
        else:
            inputs[:, :n_columns] = observations.take(self._columns, axis=1)
        inputs[:, n_columns:] = self._last_actions.take(rows, axis=0)
        return inputs, np.zeros_like(rows)


def _matching_columns(trained: PlainFeatures, here: PlainFeatures) -> Rows:
    """For each entry of the observation that a network learned from, its place in this one."""
    columns = np.arange(trained.length)
    if trained.parts == here.parts and trained.length == here.length:
        return columns
    unmatched = np.ones(trained.length, np.bool_)
    for name, part in trained.parts.items():
        found = np.arange(here.length)[here.parts.get(name, slice(0))]
        if len(found) != len(columns[part]):
            raise DoesNotFitError(
                f"it reads {len(columns[part])} entries of {name}, but here there are {len(found)}"
            )
        columns[part] = found
        unmatched[part] = False
    if unmatched.any():
        raise DoesNotFitError("its observation has entries without a name, and this one differs")
    return columns


class NetworkInputs:
    """The inputs of `n_rows` agents, with all that those remember outside the network.

    `kind` is one of the environment's `inputs`, or "observation", or None for the observation as
    it is. `trained_in` gives the settings that the network learned in, if those are not `settings`.
    """

    def __init__(
        self,
        settings: Settings,
        kind: str | None,
        n_rows: int,
        weights: Mapping[str, Float32Array] | None = None,
        trained_in: Settings | None = None,
    ) -> None:
        self.features = features_for(settings, kind, n_rows, weights, trained_in)
        self.length: int = self.features.length
        self.action_space = self.features.action_space
        """Of the network's choices, which `actions` turns into the environment's actions."""
        self._headings = np.zeros(n_rows, np.int64)
        self._own_parts = own_parts(settings)

    @property
    def layout(self) -> dict[str, slice]:
        """The slice of the inputs that each named part takes."""
        if isinstance(self.features, PlainFeatures):
            return self.features.parts
        return dict(getattr(self.features, "feature_layout", {}))

    def meanings(self) -> list[Any]:
        """Equal for two networks' inputs only if each input means the same to both."""
        return [self.length, list(self.layout.items()), self._own_parts]

    def observe(self, observations: NDArray[Any], rows: Rows, first: Mask) -> Float32Array:
        """The inputs of these rows. Each row must be shown each of its observations once."""
        if isinstance(self.features, ObservationFeatures):
            self.features.forget(rows[first])
        inputs, self._headings[rows] = self.features(observations, rows)
        return inputs  # type: ignore[no-any-return]

    def actions(self, choices: NDArray[Any], rows: Rows) -> NDArray[Any]:
        """The environment's actions for the network's choices."""
        if isinstance(self.features, ObservationFeatures):
            self.features.remember(rows, choices)
        return self.features.actions(choices, self._headings[rows])  # type: ignore[no-any-return]


def features_for(
    settings: Settings,
    kind: str | None,
    n_rows: int,
    weights: Mapping[str, Float32Array] | None = None,
    trained_in: Settings | None = None,
) -> Any:
    """The maker of one kind of inputs."""
    trained_in = trained_in or settings
    if kind is None:
        return PlainFeatures(settings)
    if kind == OBSERVATION:
        return ObservationFeatures(settings, n_rows, trained_in)
    here, there = cast(GridSettings, settings), cast(GridSettings, trained_in)
    return adapted(here, kind, n_rows, weights, Interface.of(there) if rules_of(there) else None)


def own_parts(settings: Settings) -> tuple[Entries, ...]:
    """The parts of a fish's observation that no hand-written code reads for a learner."""
    return layout_of(cast(GridSettings, settings)).plain if rules_of(settings) else ()
