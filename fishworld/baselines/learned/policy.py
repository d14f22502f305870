"""A trained network as a policy, in any environment."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld import registry
from fishworld.baselines.fish import OneFish
from fishworld.baselines.learned.identity import identity_of_weights
from fishworld.baselines.learned.inputs import OBSERVATION, NetworkInputs
from fishworld.baselines.learned.layers import Float32Array
from fishworld.baselines.learned.network import ActorNetwork, check_weights, has_memory
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.errors import DoesNotFitError
from fishworld.grid.rules import rules_of
from fishworld.kernels.streams import POLICY, streams_for
from fishworld.protocols import Actor, Batch, Policy, Streams
from fishworld.settings import Settings

_USERS_NETWORK_OF = "fishworld.training.playing:network_of_run"

Weights = Mapping[str, Float32Array]
MakeNetwork = Callable[["Learned", NetworkInputs, int], ActorNetwork]
"""Runs a user's network, given its policy, its inputs and the number of rows."""


def load(run: RunFolder, settings: Settings, deterministic: bool) -> "Learned":
    """The policy in a run folder, ready to play in these settings."""
    run.refuse_if_teams()
    its_game = registry.game(run.env)
    inputs = run.inputs
    if inputs not in (None, OBSERVATION, *its_game.inputs):
        raise RunFolderError(f"{run.path} is damaged: it has unknown inputs, {inputs!r}")
    check_kind_of_environment(run, settings)
    if inputs == "belief":
        settings = _with_likelihood_of(run, settings)
    weights = run.read_tensors(its_game.agent_name)
    try:
        trained_in = None
        if inputs or run.training.get("network"):
            trained_in = registry.lookup(run.env).settings(run.settings)
        return Learned(
            weights,
            inputs,
            settings,
            deterministic,
            trained_in,
            network=users_network(run, weights, trained_in),
            identity=run.training.get("counts_as"),
        )
    except RunFolderError:
        raise
    except DoesNotFitError as error:
        raise DoesNotFitError(f"{run.path.name} was trained on {run.env}: {error}") from None
    except ValueError as error:
        raise RunFolderError(f"{run.path} is damaged, or needs other settings: {error}") from error


def users_network(
    run: RunFolder, weights: Weights, trained_in: Settings | None
) -> MakeNetwork | None:
    """What runs these weights, if they belong to a network of the user's own."""
    if not run.training.get("network"):
        return None
    network: MakeNetwork = registry.load(_USERS_NETWORK_OF)(run, weights, trained_in)
    return network


def check_kind_of_environment(run: RunFolder, settings: Settings) -> None:
    """Refuse an environment whose observations mean something else than the run's did."""
    game, its_game = settings.game, registry.game(run.env)
    if run.inputs in its_game.inputs:
        fits = game.inputs.get(run.inputs) == its_game.inputs[run.inputs]
    else:
        # The parts of a fish's observation have names, by which they are matched later.
        are_fish = run.inputs == OBSERVATION and game.rules and its_game.rules
        fits = bool(are_fish) or run.env == settings.env
    if not fits:
        raise DoesNotFitError(
            f"{run.path.name} was trained on {run.env}, "
            f"and is no {game.agent_name} of {settings.env}"
        )
    its_range, sensor_range = run.settings.get("sensor_range"), vars(settings).get("sensor_range")
    if its_range != sensor_range:
        raise DoesNotFitError(
            f"{run.path.name} was trained at sensor_range {its_range}, "
            f"and does not fit an environment with sensor_range {sensor_range}"
        )


def _with_likelihood_of(run: RunFolder, settings: Settings) -> Settings:
    """A network that is shown a belief needs it to be made as it was in training."""
    if "likelihood" not in run.settings.keys() & vars(settings):
        return settings
    try:
        return settings.replace(likelihood=run.settings["likelihood"])
    except ValueError as error:
        message = f"{run.path.name} was trained with a table of its own: {error}"
        raise DoesNotFitError(message) from error


@dataclasses.dataclass(eq=False)
class Learned(Policy):
    """A trained network's weights, with all that is needed to run them."""

    weights: Weights
    inputs: str | None
    settings: Settings
    deterministic: bool = False
    trained_in: Settings | None = None
    """The settings that it learned in, if they are not `settings`."""
    network: MakeNetwork | None = None
    """For a user's own network. Ours run without torch."""
    identity: int | None = None
    """Agents with the same identity are told that they follow the same policy."""

    uses_streams = True

    def __post_init__(self) -> None:
        inputs = self.new_inputs(1)
        if self.network is None:
            check_weights(self.weights, inputs.length, inputs.action_space)
        if self.identity is None:
            self.identity = identity_of_weights(self.weights)
        self.thread_safe = self.network is None
        self.sampling = "deterministic" if self.deterministic else "sampled"
        self.remembers = self.inputs is not None or has_memory(self.weights)

    def features(self, n_rows: int) -> Any:
        """What makes its inputs, for a wrapper that shows those to another learner."""
        return self.new_inputs(n_rows).features

    def new_inputs(self, n_rows: int) -> NetworkInputs:
        return NetworkInputs(self.settings, self.inputs, n_rows, self.weights, self.trained_in)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        actor = LearnedActor(self, n_rows, seed)
        is_one_fish = n_rows == 1 and self.inputs and rules_of(settings)
        return OneFish(actor, settings) if is_one_fish else actor


class LearnedActor:
    """Plays a `Learned` policy in `n_rows` rows, and holds what they remember."""

    def __init__(self, policy: Learned, n_rows: int, seed: int) -> None:
        self._identity = policy.identity
        self.inputs = policy.new_inputs(n_rows)
        if policy.network is None:
            self.network = ActorNetwork(policy.weights, n_rows, policy.deterministic)
        else:
            self.network = policy.network(policy, self.inputs, n_rows)
        self.network.samplers["stream"] = streams_for(POLICY, seed, 0, n_rows)

    def identities(self, streams: Streams) -> NDArray[np.int64]:
        return np.full(len(streams), self._identity, np.int64)

    def set_weights(self, weights: Weights) -> None:
        """Go on with other weights of the same shapes, and keep all that the rows remember."""
        self.network.set_weights(weights)
        if "map" in weights:
            self.inputs.features.set_weights(weights["map"])

    def __call__(self, batch: Batch) -> NDArray[Any]:
        if batch.streams is not None:
            np.copyto(self.network.samplers["stream"], batch.streams, where=batch.first)
        if batch.own_shares is not None and hasattr(self.inputs.features, "tell_own_shares"):
            begun = np.flatnonzero(batch.first)
            self.inputs.features.tell_own_shares(begun, batch.own_shares[begun])
        rows = np.flatnonzero(batch.active)
        chosen = self.act(batch.observations[rows], rows, batch.first[rows])
        actions = np.zeros((len(batch.active), *chosen.shape[1:]), chosen.dtype)
        actions[rows] = chosen
        return actions

    def act(
        self, observations: NDArray[Any], rows: NDArray[np.int64], first: NDArray[np.bool_]
    ) -> NDArray[Any]:
        """The actions of these rows alone."""
        inputs = self.inputs.observe(observations, rows, first)
        choices = self.network.act(inputs, rows, first, self.inputs.action_space)
        return self.inputs.actions(choices, rows)
