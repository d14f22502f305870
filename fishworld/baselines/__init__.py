"""Scripted and trained policies."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fishworld.policies.baseline import Baseline

_WHO_IS_MOVED = ("n_focal", "others", "partner")


def make(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    env: str | None = None,
    deterministic: bool = False,
    **settings: Any,
) -> "Baseline":
    """A baseline or run folder as a function from observations to actions, for these settings.

    A trained policy samples its actions, or takes the likeliest if `deterministic`. Without `env`,
    a name plays in the first environment that has it, and a run folder in the one that it learned.
    """
    from fishworld.errors import BadTypeError
    from fishworld.policies.baseline import Baseline
    from fishworld.policies.named import Named
    from fishworld.policies.resolve import checked_settings, policy

    named = policy(name)
    if not isinstance(named, Named):
        raise BadTypeError(f"baselines.make takes a name or a run folder, not {name!r}")
    registration, implied = named.home(env, settings)
    world = checked_settings(registration, settings, implied)
    given = {key: value for key, value in world.as_keywords().items() if key in settings}
    made_with = {key: value for key, value in given.items() if key not in _WHO_IS_MOVED}
    return Baseline(Named(named.source, deterministic, env, made_with), world, seed)
