"""A trained fish as a policy."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld import registry
from fishworld.baselines.fish import FishActor
from fishworld.baselines.learned.features import Features, compass_moves
from fishworld.baselines.learned.layers import Floats
from fishworld.baselines.learned.network import Actor, check_weights
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.checks import one_of
from fishworld.errors import DoesNotFitError
from fishworld.grid.observation import N_FLAGS, Observation
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES
from fishworld.protocols import Policy
from fishworld.training.settings import INPUTS


def load(run: RunFolder, settings: WorldSettings, deterministic: bool) -> "LearnedFish":
    if registry.game(run.env).trained != settings.game.trained:
        raise DoesNotFitError(f"{run.path.name} was trained on {run.env}, and is no fish")
    if run.settings.get("sensor_range") != settings.sensor_range:
        raise DoesNotFitError(
            f"{run.path.name} was trained at sensor_range {run.settings.get('sensor_range')}, "
            f"and does not fit a world with sensor_range {settings.sensor_range}"
        )
    try:  # Its belief map must be made as it was in training.
        view = WorldSettings(
            settings.size, settings.sensor_range, likelihood=run.settings.get("likelihood")
        )
    except ValueError as error:
        raise DoesNotFitError(f"{run.path} was trained with a table of its own: {error}") from error
    weights = run.read_tensors("fish")
    try:
        return LearnedFish(
            weights, one_of("inputs", run.training.get("inputs"), INPUTS), view, deterministic
        )
    except ValueError as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error


@dataclasses.dataclass(eq=False)
class LearnedFish(Policy):
    weights: Mapping[str, Floats]
    inputs: str
    settings: WorldSettings
    deterministic: bool = False

    thread_safe = uses_streams = True

    def __post_init__(self) -> None:
        check_weights(self.weights, Features(self.settings, self.inputs, 1).length, N_MOVES)
        self.sampling = "deterministic" if self.deterministic else "sampled"

    def start(self, settings: Any, n_rows: int, seed: int) -> FishActor:
        return _LearnedActor(self, n_rows, seed)


class _LearnedActor(FishActor):
    def __init__(self, policy: LearnedFish, n_rows: int, seed: int) -> None:
        self._features = Features(policy.settings, policy.inputs, n_rows)
        self._actor = Actor(policy.weights, n_rows, policy.deterministic)
        super().__init__(policy.settings, self._actor.samplers, seed)

    def _choose(self, observations: Observation) -> NDArray[np.int64]:
        rows = np.unique(observations[:, -N_FLAGS:].nonzero()[0])
        live = observations[rows]
        inputs, headings = self._features(live, rows)
        scores = self._actor.outputs(inputs, rows, beginning=live[:, -1] > 0)
        moves = np.zeros(len(observations), np.int64)
        moves[rows] = compass_moves(self._actor.choose(scores, rows), headings)
        return moves
