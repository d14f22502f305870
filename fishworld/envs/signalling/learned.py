"""A trained Alice or Bob as an observation -> action policy."""

from collections.abc import Mapping

import numpy as np

from fishworld import registry
from fishworld.baselines.learned.layers import Floats as Tensor
from fishworld.baselines.learned.network import ActorNetwork, check_weights
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.envs.signalling.layout import (
    action_form,
    difference,
    observation_layout,
    observation_size,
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
        if not (cause := difference(trained, settings)):
            return learned_player(run.read_tensors(role), settings, deterministic)
    except (TypeError, ValueError) as error:
        raise RunFolderError(f"{run.path} is damaged: {error}") from error
    raise DoesNotFitError(f"{name} was trained on another game, {run.env}: {cause}")


def learned_player(
    weights: Mapping[str, Tensor], settings: SignallingSettings, deterministic: bool = False
) -> Policy:
    size = observation_size(observation_layout(settings, settings.role))
    check_weights(weights, size, action_form(settings, settings.role).space())
    policy = PlayerPolicy(_LearnedPlayer, weights, deterministic)
    policy.remembers = "lstm.bias" in weights
    policy.sampling = "deterministic" if deterministic else "sampled"
    return policy


class _LearnedPlayer(RolePlayer):
    def __init__(
        self,
        settings: SignallingSettings,
        n_rows: int,
        seed: int,
        weights: Mapping[str, Tensor],
        deterministic: bool,
    ) -> None:
        super().__init__(settings, seed)
        self._actor, self._space = ActorNetwork(weights, n_rows, deterministic), self._form.space()

    def act(self, seen: Observation, streams: Streams, rows: Integers, first: Mask) -> Floats:
        # Out of turn, as on some ticks of a parallel game, the action is unused and no LSTM steps.
        active = (seen[:, self._layout["rounds_gone"].start] < 1) == (self.settings.role == "alice")
        games = rows[active]
        self._actor.samplers["stream"][games] = streams[active]
        entries = np.zeros((len(seen), self._form.width))
        actions = self._actor.act(seen[active], games, first[active], self._space)
        entries[active] = actions.reshape(-1, self._form.width)
        return entries
