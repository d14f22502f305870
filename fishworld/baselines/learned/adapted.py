"""A fish's inputs and actions in a world that has more of either than its features know of."""

from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.learned.features import compass_moves, first_bytes
from fishworld.baselines.learned.layers import Floats
from fishworld.baselines.learned.map_features import is_map
from fishworld.baselines.maps import Rows
from fishworld.errors import DoesNotFitError
from fishworld.grid.actions import action_sizes
from fishworld.grid.layout import TAGS, Entries
from fishworld.grid.observation import MAX_COUNT, Observation
from fishworld.grid.rules import layout_of, rules_of
from fishworld.kernels.compiler import Bound, kernel

_LEVELS = np.log2(1 + np.arange(MAX_COUNT + 1, dtype=np.float32))
"""Flags stay 0 and 1, and the largest byte is in the range of the other inputs."""


class Schooling(NamedTuple):
    """What the world that a network learns in gives it, besides the shared parts."""

    parts: tuple[Entries, ...]
    action_sizes: tuple[int, ...]

    @classmethod
    def of(cls, settings: Any) -> Self:
        return cls(layout_of(settings).plain, tuple(action_sizes(settings)))


@kernel
def _append_parts(
    turned: Rows, observations: Observation, headings: Rows, inputs: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        for entry in range(inputs.shape[1]):
            out[row, entry] = inputs[row, entry]
        for entry in range(turned.shape[1]):
            out[row, inputs.shape[1] + entry] = _LEVELS[
                observations[row, turned[headings[row], entry]]
            ]


class Adapted:
    """The inputs of `features`, then the world's plain parts, turned as the rest are.

    The network chooses among the actions that it learned, and says nothing that it did not learn.
    """

    def __init__(self, features: Any, settings: Any, schooling: Schooling) -> None:
        self._features, self._layout = features, layout_of(settings)
        self._turned, self._append = self._layout.turned(schooling.parts), Bound(_append_parts)
        self.length = features.length + self._turned.shape[1]
        sizes, self._sizes = schooling.action_sizes, action_sizes(settings)
        self.action_space = (
            spaces.MultiDiscrete([*sizes]) if sizes[1:] else spaces.Discrete(sizes[0])
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_features"), name)

    def __call__(self, observations: Observation, rows: Rows) -> tuple[Floats, Rows]:
        inputs, headings = self._features(observations, rows)
        out = np.empty((len(rows), self.length), np.float32)
        whole = first_bytes(observations, self._layout.length)
        self._append.call(self._turned, whole, headings, inputs, out)
        return out, headings

    def actions(self, chosen: Rows, headings: Rows) -> NDArray[Any]:
        if chosen.ndim > 1 and self._features.action_space.shape:  # It turns its own words.
            chosen = self._features.actions(chosen, headings)
        elif chosen.ndim > 1:
            chosen = np.column_stack([compass_moves(chosen[:, 0], headings), chosen[:, 1:]])
        else:
            chosen = compass_moves(chosen, headings)[:, None]
        if len(self._sizes) == 1:
            return chosen[:, 0]
        silence = [0, self._sizes[1] - 1, 0][chosen.shape[1] : len(self._sizes)]
        return np.column_stack([chosen, np.tile(np.array(silence, np.int64), (len(chosen), 1))])


def adapted(
    settings: Any, inputs: str, n_rows: int, weights: Any, schooling: Schooling | None
) -> Any:
    """The features of a network that learns in these settings, or has had that `schooling`."""
    make = settings.game.inputs[inputs]
    if rules_of(settings) is None:
        return make(settings, inputs, n_rows, weights)
    here = Schooling.of(settings)
    schooling = schooling or here
    if missing := [part.name for part in schooling.parts if part not in here.parts]:
        raise DoesNotFitError(f"it reads {missing[0]}, which this world does not show in that form")
    (n_moves, *words), (n_offered, *offered) = schooling.action_sizes, here.action_sizes
    if n_moves > n_offered or words != offered[: len(words)]:
        raise DoesNotFitError(f"its actions have sizes {schooling.action_sizes}, and these differ")
    reads_tags = is_map(inputs) and TAGS in schooling.parts
    features = make(settings, inputs + f"+{TAGS.name}" * reads_tags, n_rows, weights)
    read, space = getattr(features, "parts_read", ()), features.action_space
    schooling = schooling._replace(parts=tuple(p for p in schooling.parts if p not in read))
    known = tuple(space.nvec) if space.shape else (space.n,)
    is_same = not schooling.parts and known == schooling.action_sizes == here.action_sizes
    return features if is_same else Adapted(features, settings, schooling)
