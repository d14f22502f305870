"""MAPPO's critic, which sees `state()` as well as what its agent remembers.

As in Yu et al. (2022), the state is shown from each agent's own point of view.
"""

import itertools
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fishworld.grid.settings import GridSettings
from fishworld.protocols import BatchedEnv
from fishworld.training.layers import Linear

_WAVES = np.array([k for k in itertools.product(range(-3, 4), repeat=2) if np.dot(k, k) <= 12])
"""The 37 lowest frequencies on a torus, as whole turns down and right."""
_N_DISTANCES = 8


class CentralCritic(torch.nn.Module):
    """Gives what the state adds to the value that an agent's own critic estimates."""

    def __init__(
        self, n_features: int, n_state_inputs: int, hidden: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.n_state_inputs = n_state_inputs
        self.first = Linear(n_features + n_state_inputs, hidden, generator, gain=0.6)
        self.second = Linear(hidden, hidden, generator, gain=0.6)
        self.head = Linear(hidden, 1, generator, gain=0.1)

    def forward(self, features: Tensor, state_inputs: Tensor) -> Tensor:
        hidden = self.first(torch.cat([features, state_inputs], dim=-1)).relu()
        hidden = self.second(hidden).relu()
        return self.head(hidden)[..., 0]  # type: ignore[no-any-return]


class StateInputs:
    """The critic's view in any environment: the whole state, and which agent this is."""

    def __init__(self, env: BatchedEnv) -> None:
        self._env = env

    @property
    def length(self) -> int:
        blank = np.zeros((1, math.prod(self._env.state_space.shape or ())))
        return int(self(blank, np.zeros(1, np.int64)).shape[1])

    def __call__(self, state: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """[row, input], from the state of every instance."""
        instances, agents = np.divmod(rows, self._env.n_agents)
        identities = agents[:, None] == np.arange(self._env.n_agents)
        return np.hstack([_log_scale(state)[instances], identities], dtype=np.float32)


class FishStateInputs(StateInputs):
    """The critic's view in a fish environment. Its length is the same for any torus and school.

    It holds the way to each food and landmark, the instance's fields, the fish's own fields and
    their means over the school, and the share of the school at each distance from the food.
    """

    def __init__(self, env: BatchedEnv) -> None:
        super().__init__(env)
        layout, world = env.state_layout, env.unwrapped
        self._places = ["food", *world.landmark_positions()]
        self._world_fields = [name for name in world.world_fields() if name in layout]
        self._fish_fields = [name for name in ("finished", *world.fish_fields()) if name in layout]
        self._shape = np.array(env.settings.shape)
        offsets = np.indices(env.settings.shape).reshape(2, -1).T
        angles = 2 * np.pi * (offsets / self._shape) @ _WAVES.T
        self._waves = (np.cos(angles) + np.sin(angles)).astype(np.float32)
        distances = np.minimum(offsets, self._shape - offsets).sum(axis=1)
        self._distance_bins = distances * _N_DISTANCES // (distances.max() + 1)

    def __call__(self, state: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[np.float32]:
        n_instances, n_fish = len(state), self._env.settings.n_fish
        instances, agents = np.divmod(rows, self._env.n_agents)
        positions = self._part(state, "positions").astype(np.int64).reshape(n_instances, n_fish, 2)
        places = np.hstack([self._part(state, name) for name in self._places])
        places = places.astype(np.int64).reshape(n_instances, -1, 2)

        ways = self._offset(positions[instances, agents][:, None], places[instances])
        inputs = [self._waves.take(ways, axis=0).reshape(len(rows), -1)]
        inputs += [_log_scale(self._part(state, name))[instances] for name in self._world_fields]
        for name in self._fish_fields:
            field = _log_scale(self._part(state, name)).reshape(n_instances, n_fish, -1)
            inputs += [field[instances, agents], field.mean(axis=1)[instances]]

        bins = self._distance_bins.take(self._offset(positions, places[:, :1]))
        bins += _N_DISTANCES * np.arange(n_instances)[:, None]
        counts = np.bincount(bins.ravel(), minlength=_N_DISTANCES * n_instances)
        inputs.append(counts.reshape(n_instances, -1)[instances] / n_fish)
        return np.hstack(inputs, dtype=np.float32)

    def _part(self, state: NDArray[Any], name: str) -> NDArray[Any]:
        return state[:, self._env.state_layout[name]]

    def _offset(self, start: NDArray[np.int64], end: NDArray[np.int64]) -> NDArray[np.int64]:
        """The way from one cell to another, as a row of the tables."""
        n_rows, n_columns = self._shape
        down = (end[..., 0] - start[..., 0]) % n_rows
        right = (end[..., 1] - start[..., 1]) % n_columns
        return down * n_columns + right  # type: ignore[no-any-return]


def state_inputs_for(env: BatchedEnv) -> StateInputs:
    has_places = {"food", "positions"} <= env.state_layout.keys()
    is_fish_world = has_places and isinstance(env.settings, GridSettings)
    return FishStateInputs(env) if is_fish_world else StateInputs(env)


def _log_scale(values: NDArray[Any]) -> NDArray[np.float32]:
    """Brings numbers of any size into the range that a network copes with."""
    floats = values.astype(np.float32)
    return np.sign(floats) * np.log1p(np.abs(floats))
