"""Alices and Bobs by name or run folder, and the game that each plays unless told otherwise."""

import os
from typing import Any

from fishworld.baselines import learned
from fishworld.envs.signalling.player import Player
from fishworld.envs.signalling.scripted import ScriptedPlayer
from fishworld.envs.signalling.settings import (
    ALICES,
    BOBS,
    GAMES,
    ROLES,
    SignallingSettings,
    game_settings,
)
from fishworld.grid.settings import SCRIPTED, PolicyLike

NAMES = ALICES + BOBS


def plays_signalling(policy: PolicyLike, env: str | None) -> bool:
    if env is not None:
        return env in GAMES
    if callable(policy):
        return isinstance(policy, Player)
    if policy in SCRIPTED:
        return False
    return policy in NAMES or learned.open_run(policy, (*SCRIPTED, *NAMES)).env in GAMES


def game_for(
    policy: PolicyLike, env: str | None, settings: dict[str, Any]
) -> tuple[str, SignallingSettings]:
    """The game's id and settings, with the policy filling in what the user left out."""
    implied: dict[str, Any] = {}
    if isinstance(policy, Player):
        implied["role"] = policy.settings.role
    elif policy in BOBS:
        implied["role"] = "bob"
    elif not callable(policy) and policy not in ALICES:
        run = learned.open_game_run(policy, NAMES)
        if env is None:
            env, implied = run.env, dict(run.settings)
        implied["role"] = run.settings.get("role", "alice")
        if learned.roles_in(run) == ROLES:  # Two who learned together may have a code of their own.
            implied["partner"] = policy
        elif settings.get("role", implied["role"]) != implied["role"]:
            implied.pop("partner", None)
    env = env or "Signalling-v0"
    return env, game_settings(env, **implied | settings)


def make_player(
    name: str | os.PathLike[str], game: SignallingSettings, seed: int | None, deterministic: bool
) -> Player:
    if name in NAMES:
        return ScriptedPlayer(str(name), game, seed)
    return learned.load_player(name, game, seed, deterministic=deterministic)
