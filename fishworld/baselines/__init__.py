"""Scripted and trained policies, as functions from observations to actions."""

import os
from collections.abc import Callable
from typing import Any

from fishworld import learned
from fishworld.baselines import signalling
from fishworld.baselines.fish import ScriptedFish
from fishworld.settings.checks import one_of
from fishworld.settings.signalling import GAMES
from fishworld.settings.world import SCRIPTED, WORLDS, world_settings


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
    likeliest if `deterministic`. Without `env`, a fish is for `Fishworld-v0`, a scripted Alice or
    Bob for `Signalling-v0`, and a trained one for the game that it learned.
    """
    one_of("env", env, (*WORLDS, *GAMES, None))
    if signalling.plays_signalling(name, env):
        _, game = signalling.game_for(name, env, settings)
        return signalling.make_player(name, game, seed, deterministic)
    world = world_settings(env or "Fishworld-v0", **settings)
    if name in SCRIPTED:
        return ScriptedFish(str(name), world, seed)
    return learned.load(name, world, seed, deterministic=deterministic)
