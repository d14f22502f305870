"""Playing a fixed list of signalling episodes. Episode k depends on (seed, k) alone."""

import contextlib
import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fishworld.baselines.signalling import make_player
from fishworld.envs.signalling.observing import Observation
from fishworld.envs.signalling.player import Player
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.envs.signalling.solo import Policy, SoloGames
from fishworld.evaluation.searches import PolicyError
from fishworld.grid.settings import PolicyLike
from fishworld.kernels.streams import EVALUATION, streams_for
from fishworld.kernels.vectors import Floats

CHUNK = 256


def plan(
    policy: PolicyLike, game: SignallingSettings, deterministic: bool
) -> tuple[Callable[..., Floats], bool]:
    """How to play a chunk of episodes, and whether threads may share the chunks."""
    trial = SoloGames(game, 2)  # A fault in the partner is not the policy's.
    if not callable(policy):
        policy = make_player(policy, game, 0, deterministic)
    if isinstance(policy, Player):
        policy.check_fits(game)
        users_partner = callable(game.partner) and not isinstance(game.partner, Player)
        return partial(_play, policy, game, CHUNK), not users_partner
    if _takes_batches(policy, trial):
        return partial(_play_users_policy, policy, game, CHUNK), False
    return partial(_play_users_policy, partial(_ask_for_one, policy), game, 1), False


def _play(
    policy: Policy,
    game: SignallingSettings,
    batch: int,
    seed: int,
    episodes: range,
    new_games: Callable[[SignallingSettings, int], SoloGames] = SoloGames,
) -> Floats:
    if isinstance(policy, Player):
        policy = copy.deepcopy(policy)  # Threads must not share its scratch space or its memory.
    solo = new_games(game, min(batch, len(episodes)))
    returns = np.zeros(len(episodes))
    for start in range(0, len(episodes), batch):
        rows = solo.simulator.everyone
        solo.simulator.seed(rows, streams_for(EVALUATION, seed, episodes[start], len(rows)))
        solo.begin(rows)
        wanted = returns[start : start + batch]  # The last batch may hold games beyond the list.
        for _ in range(game.episode_length):
            wanted += solo.step(solo.ask(policy, solo.player, rows))[: len(wanted)]
    return returns


def _play_users_policy(
    policy: Policy, game: SignallingSettings, batch: int, seed: int, episodes: range, **how: Any
) -> Floats:
    try:
        return _play(policy, game, batch, seed, episodes, **how)
    except Exception as error:
        raise PolicyError(
            f"with seed {seed}, play failed in one of episodes {episodes[0]}-{episodes[-1]}: "
            f"{type(error).__name__}: {error}"
        ) from error


def _ask_for_one(policy: Policy, observations: Observation) -> list[Any]:
    return [policy(observations[0])]


def _takes_batches(policy: Policy, trial: SoloGames) -> bool:
    rows = trial.simulator.everyone
    trial.begin(rows)
    observations = trial.observe(rows)
    with contextlib.suppress(Exception):
        if np.shape(policy(observations.copy())) == (len(rows), *trial.form.shape):
            return True
    with contextlib.suppress(Exception):
        return np.shape(policy(observations[0])) != trial.form.shape
    return True  # It fails either way, and playing reports how.
