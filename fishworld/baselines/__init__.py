"""Scripted and trained policies, as functions from observations to actions."""

import os
from collections.abc import Callable
from typing import Any


def make(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    env: str | None = None,
    deterministic: bool = False,
    **settings: Any,
) -> Callable[..., Any]:
    """The policy of a baseline's name or a run folder, for `env` with these settings.

    It takes one observation or a batch. A trained policy samples its actions, or takes the
    likeliest if `deterministic`. Without `env`, a named fish is for `Fishworld-v0`, a scripted
    Alice or Bob for `Signalling-v0`, and a run folder for the environment that it learned.
    """
    from fishworld.baselines import fish, signalling
    from fishworld.checks import one_of
    from fishworld.envs.signalling.settings import GAMES
    from fishworld.grid.settings import WORLDS

    one_of("env", env, (*WORLDS, *GAMES, None))
    if signalling.plays_signalling(name, env):
        _, game = signalling.game_for(name, env, settings)
        return signalling.make_player(name, game, seed, deterministic)
    return fish.make_fish(name, fish.world_for(name, env, settings)[1], seed, deterministic)
