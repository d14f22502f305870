"""Fitting a fish's inputs and actions to an environment that has more of either.

An input maker such as `MapFeatures` knows the observation and the moves of one of our environments.
A variant may add parts to the observation, or words to the action. `adapted` appends those parts to
the inputs, and lets a network that learned elsewhere play there, silent where it has no words.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.learned.feature_layout import consecutive_slices
from fishworld.baselines.learned.features import compass_moves, first_bytes
from fishworld.baselines.learned.map_features import is_map
from fishworld.baselines.learned.map_kernels import Float32Array, Rows
from fishworld.errors import DoesNotFitError
from fishworld.grid.actions import action_sizes
from fishworld.grid.layout import TAGS, Entries
from fishworld.grid.observation import MAX_COUNT, Observation
from fishworld.grid.rules import layout_of, rules_of
from fishworld.grid.settings import GridSettings
from fishworld.kernels.compiler import Bound, kernel

_LEVELS = np.log2(1 + np.arange(MAX_COUNT + 1, dtype=np.float32))
"""[byte]: its input. Flags stay 0 and 1, and the largest byte is in the range of other inputs."""


class Interface(NamedTuple):
    """What an environment offers a network: its own parts of the observation, and its actions."""

    parts: tuple[Entries, ...]
    action_sizes: tuple[int, ...]

    @classmethod
    def of(cls, settings: GridSettings) -> Self:
        return cls(layout_of(settings).plain, tuple(action_sizes(settings)))


@kernel
def _append_parts(
    turned: Rows, observations: Observation, headings: Rows, inputs: Float32Array, out: Float32Array
) -> None:
    """Write each row's inputs, followed by the entries `turned[heading]` of its observation."""
    n_inputs = inputs.shape[1]
    for row in range(len(out)):
        for number in range(n_inputs):
            out[row, number] = inputs[row, number]
        for number in range(turned.shape[1]):
            byte = observations[row, turned[headings[row], number]]
            out[row, n_inputs + number] = _LEVELS[byte]


class Adapted:
    """The inputs of `features`, followed by the parts of `trained_on`, rotated as the rest are.

    The network chooses among the actions that it learned. Other attributes are those of `features`.
    """

    def __init__(self, features: Any, settings: GridSettings, trained_on: Interface) -> None:
        self._features = features
        self._layout = layout_of(settings)
        self._turned = self._layout.turned(trained_on.parts)
        self._append = Bound(_append_parts)
        self._sizes = action_sizes(settings)
        self.length = features.length + self._turned.shape[1]

        side = self._layout.side
        lengths = {f"parts.{part.name}": len(part.entries(side)) for part in trained_on.parts}
        appended = consecutive_slices(lengths, start=features.length)
        self.feature_layout = features.feature_layout | appended
        """By name, the slice that each group of inputs takes."""

        sizes = trained_on.action_sizes
        self.action_space = (
            spaces.MultiDiscrete(list(sizes)) if len(sizes) > 1 else spaces.Discrete(sizes[0])
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_features"), name)

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Float32Array, Rows]:
        """Show the fish of `rows` their next observations. Returns their inputs and headings."""
        inputs, headings = self._features(observations, rows)
        out = np.empty((len(rows), self.length), np.float32)
        views = first_bytes(observations, self._layout.length)
        self._append.call(self._turned, views, headings, inputs, out)
        return out, headings

    def actions(self, chosen: Rows, headings: Rows) -> NDArray[Any]:
        """The environment's actions for the network's choices. Those that it lacks are silent."""
        turned = self._turned_back(chosen, headings)
        if len(self._sizes) == 1:
            return turned[:, 0]
        actions = np.zeros((len(turned), len(self._sizes)), np.int64)
        actions[:, 1] = self._sizes[1] - 1  # The last word is silence.
        actions[:, : turned.shape[1]] = turned
        return actions

    def _turned_back(self, chosen: Rows, headings: Rows) -> NDArray[Any]:
        """[row, part of an action]: the choices, no longer relative to the fish's headings."""
        if chosen.ndim == 1:
            return compass_moves(chosen, headings)[:, None]
        if self._features.action_space.shape:  # Its words name places, and it turns them itself.
            return np.asarray(self._features.actions(chosen, headings))
        return np.column_stack([compass_moves(chosen[:, 0], headings), chosen[:, 1:]])


def adapted(
    settings: GridSettings, inputs: str, n_rows: int, weights: Any, trained_on: Interface | None
) -> Any:
    """The input maker for a network that plays in these settings.

    `trained_on` is the interface with which the network learned, or None if that is the one here.
    """
    make = settings.game.inputs[inputs]
    if rules_of(settings) is None:
        return make(settings, inputs, n_rows, weights)
    here = Interface.of(settings)
    trained_on = trained_on or here
    _check_fits(trained_on, here)

    if is_map(inputs) and TAGS in trained_on.parts:
        inputs = f"{inputs}+{TAGS.name}"
    features = make(settings, inputs, n_rows, weights)
    already_read = getattr(features, "parts_read", ())
    unread = tuple(part for part in trained_on.parts if part not in already_read)

    space = features.action_space
    known_sizes = tuple(space.nvec) if space.shape else (space.n,)
    if not unread and known_sizes == trained_on.action_sizes == here.action_sizes:
        return features
    return Adapted(features, settings, trained_on._replace(parts=unread))


def _check_fits(trained_on: Interface, here: Interface) -> None:
    """Refuse a network that reads a part, or takes an action, that this environment lacks."""
    for part in trained_on.parts:
        if part not in here.parts:
            raise DoesNotFitError(
                f"it reads {part.name}, which this environment does not show in that form"
            )
    n_moves, *words = trained_on.action_sizes
    n_moves_here, *words_here = here.action_sizes
    if n_moves > n_moves_here or words != words_here[: len(words)]:
        raise DoesNotFitError(f"its actions have sizes {trained_on.action_sizes}, and these differ")
