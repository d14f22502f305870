"""A trained network as a policy, in any game."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld import registry
from fishworld.actions import ActionCheck
from fishworld.baselines.fish import OneFish
from fishworld.baselines.learned.adapted import Schooling, adapted
from fishworld.baselines.learned.layers import Floats
from fishworld.baselines.learned.network import ActorNetwork, Rows, check_weights
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.protocols import Actor, Batch, Policy

MAX_CHOICES = 2**16


class PlainFeatures:
    """For a game with no `inputs` of its own: the network is shown the observation.

    Whole-number actions of any shape are a row of choices to it, each counted from 0.
    """

    def __init__(self, settings: Any) -> None:
        env = settings.game.make_env(settings, 1)
        seen, space = env.observation_space, env.action_space
        self.length, self.bounds = math.prod(seen.shape), (seen.low.ravel(), seen.high.ravel())
        check = ActionCheck(space)
        self.action_space, self._shape = space, check.shape
        self._start: NDArray[Any] = np.zeros(())
        if check.dtype is np.int64:
            self._start = check.low.astype(np.int64)
            counts = check.high.astype(np.float64).ravel() - self._start.ravel() + 1
            if counts.sum() > MAX_CHOICES:
                raise BadValueError(
                    f"a network rates at most {MAX_CHOICES:,} whole-number choices, "
                    f"but the actions of {settings.env} are {space}"
                )
            self.action_space = (
                spaces.MultiDiscrete(counts) if check.shape else spaces.Discrete(int(counts[0]))
            )
        elif not space.is_bounded():
            raise BadValueError(f"a network needs bounds on the actions of {settings.env}, {space}")

    def __call__(self, observations: NDArray[Any], rows: Rows) -> tuple[Floats, Rows]:
        return observations.reshape(-1, self.length).astype(np.float32), np.zeros_like(rows)

    def actions(self, chosen: NDArray[Any], headings: Rows) -> Any:
        return chosen.reshape(-1, *self._shape) + self._start.astype(chosen.dtype)


def features_for(
    settings: Any,
    inputs: str | None,
    n_rows: int,
    weights: Any = None,
    schooling: Schooling | None = None,
) -> Any:
    """What turns observations into a network's inputs, and its choices into actions."""
    if inputs is None:
        return PlainFeatures(settings)
    return adapted(settings, inputs, n_rows, weights, schooling)


def load(run: RunFolder, settings: Any, deterministic: bool) -> "Learned":
    run.refuse_if_teams()
    game, its_game, name = settings.game, registry.game(run.env), run.path.name
    inputs = run.training.get("inputs") if its_game.inputs else None
    if inputs is not None and inputs not in tuple(its_game.inputs):
        raise RunFolderError(f"{run.path} is damaged: it has unknown inputs, {inputs!r}")
    if game.inputs.get(inputs) != its_game.inputs.get(inputs or "") or (
        inputs is None and run.env != settings.env
    ):
        raise DoesNotFitError(
            f"{name} was trained on {run.env}, and is no {game.agent_name} of {settings.env}"
        )
    if (reach := run.settings.get("sensor_range")) != getattr(settings, "sensor_range", None):
        raise DoesNotFitError(
            f"{name} was trained at sensor_range {reach}, "
            f"and does not fit a world with sensor_range {settings.sensor_range}"
        )
    if inputs == "belief" and "likelihood" in run.settings.keys() & vars(settings):
        try:  # Its belief must be made as it was in training.
            settings = dataclasses.replace(settings, likelihood=run.settings.get("likelihood"))
        except ValueError as error:
            raise DoesNotFitError(f"{name} was trained with a table of its own: {error}") from error
    weights = run.read_tensors(its_game.agent_name)
    try:
        schooling = None
        if inputs and its_game.rules:
            schooling = Schooling.of(registry.lookup(run.env).settings(run.settings))
        return Learned(weights, inputs, settings, deterministic, schooling)
    except DoesNotFitError as error:
        raise DoesNotFitError(f"{name} was trained on {run.env}: {error}") from None
    except ValueError as error:
        raise RunFolderError(f"{run.path} is damaged, or needs other settings: {error}") from error


@dataclasses.dataclass(eq=False)
class Learned(Policy):
    weights: Mapping[str, Floats]
    inputs: str | None
    settings: Any
    deterministic: bool = False
    schooling: Schooling | None = None
    """That of the world that it learned in, if this is another."""

    thread_safe = uses_streams = True

    def __post_init__(self) -> None:
        features = self.features(1)
        check_weights(self.weights, features.length, features.action_space)
        self.sampling = "deterministic" if self.deterministic else "sampled"
        self.remembers = self.inputs is not None or "lstm.bias" in self.weights

    def features(self, n_rows: int) -> Any:
        return features_for(self.settings, self.inputs, n_rows, self.weights, self.schooling)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        actor = LearnedActor(self, n_rows, seed)
        return OneFish(actor, settings) if self.inputs and n_rows == 1 else actor


class LearnedActor:
    def __init__(self, policy: Learned, n_rows: int, seed: int) -> None:
        self._features = policy.features(n_rows)
        self._network = ActorNetwork(policy.weights, n_rows, policy.deterministic)
        self._network.samplers["stream"] = streams_for(POLICY, seed, 0, n_rows)

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        """Go on with others of the same shapes, and keep all that the rows remember."""
        self._network.weights = weights
        if "map" in weights:
            self._features.set_weights(weights["map"])

    def __call__(self, batch: Batch) -> NDArray[Any]:
        features, network, rows = self._features, self._network, np.flatnonzero(batch.active)
        if batch.streams is not None:
            np.copyto(network.samplers["stream"], batch.streams, where=batch.first)
        inputs, headings = features(batch.observations[rows], rows)
        chosen = network.act(inputs, rows, batch.first[rows], features.action_space)
        chosen = features.actions(chosen, headings)
        actions = np.zeros((len(batch.active), *chosen.shape[1:]), chosen.dtype)
        actions[rows] = chosen
        return actions
