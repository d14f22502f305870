"""A trained Alice or Bob as an observation -> action policy."""

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.policy import (
    Learned,
    LearnedActor,
    MakeNetwork,
    Weights,
    users_network,
)
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.envs.signalling.layout import (
    difference,
)
from fishworld.envs.signalling.observing import Observation
from fishworld.envs.signalling.player import PlayerPolicy, RolePlayer
from fishworld.envs.signalling.settings import ROLES, SignallingSettings
from fishworld.errors import DoesNotFitError
from fishworld.kernels.vectors import Floats, Integers
from fishworld.protocols import Mask, Policy, Streams


def roles_in(run: RunFolder) -> tuple[str, ...]:
    return tuple(role for role in ROLES if run.has_tensors(role))


def load(run: RunFolder, settings: SignallingSettings, deterministic: bool) -> Policy:
    """The player of `settings.role` in a run folder."""
    role, name = settings.role, run.path.name
    if registry.game(run.env).trained != settings.game.trained:
        raise DoesNotFitError(f"{name} was trained on {run.env}, and is no Alice or Bob")
    if (held := roles_in(run)) and role not in held:
        raise DoesNotFitError(f"{name} holds a trained {held[0]}, but no {role}")
    try:
        trained = registry.settings_for(run.env, **run.settings | {"role": role, "partner": None})
        if cause := difference(trained, settings):
            raise DoesNotFitError(f"{name} was trained on another game, {run.env}: {cause}")
        weights = run.read_tensors(role)
        network = users_network(run, weights, trained)
        return learned_player(weights, run.inputs, settings, deterministic, network)
    except (DoesNotFitError, RunFolderError):
        raise
    except (TypeError, ValueError) as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error


def learned_player(
    weights: Weights,
    inputs: str | None,
    settings: SignallingSettings,
    deterministic: bool = False,
    network: MakeNetwork | None = None,
) -> Policy:
    """These weights as the player of `settings.role`."""
    alone = settings.replace(partner=None)  # Only the player's own spaces matter here.
    learned = Learned(weights, inputs, alone, deterministic, network=network)
    policy = PlayerPolicy(_LearnedPlayer, learned)
    policy.remembers = learned.remembers
    policy.sampling = learned.sampling
    policy.thread_safe = learned.thread_safe
    return policy


class _LearnedPlayer(RolePlayer):
    """A network that acts only on its own turns."""

    def __init__(
        self, settings: SignallingSettings, n_rows: int, seed: int, learned: Learned
    ) -> None:
        super().__init__(settings, seed)
        self._actor = LearnedActor(learned, n_rows, seed)
        self._yet_to_act = np.zeros(n_rows, np.bool_)

    def set_weights(self, weights: Weights) -> None:
        self._actor.set_weights(weights)

    def act(self, seen: Observation, streams: Streams, rows: Integers, first: Mask) -> Floats:
        # Out of turn, as on some ticks of a parallel game, the action is unused.
        is_alices_turn = seen[:, self._layout["rounds_gone"].start] < 1
        on_turn = is_alices_turn == (self.settings.role == "alice")
        acting = rows[on_turn]
        self._yet_to_act[rows[first]] = True
        self._actor.network.samplers["stream"][acting] = streams[on_turn]
        actions = self._actor.act(seen[on_turn], acting, self._yet_to_act[acting])
        self._yet_to_act[acting] = False

        entries = np.zeros((len(seen), self._form.width))
        entries[on_turn] = actions.reshape(-1, self._form.width)
        return entries
