"""Scripted and trained policies, as functions from observations to actions."""

import os
from collections.abc import Callable
from typing import Any

from fishworld import learned
from fishworld.baselines.fish import ScriptedFish
from fishworld.settings.checks import one_of
from fishworld.settings.world import SCRIPTED, WORLDS, world_settings


def make(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    env: str = "Fishworld-v0",
    deterministic: bool = False,
    **settings: Any,
) -> Callable[..., Any]:
    """The policy of a baseline's name or a run folder, for `env` with these settings.

    It takes one observation or a batch. A trained policy samples its actions, or takes the likeliest
    if `deterministic`.
    """
    if name in SCRIPTED:
        return ScriptedFish(str(name), world_settings(env, **settings), seed)
    return learned.load(name, world_settings(env, **settings), seed, deterministic=deterministic)
