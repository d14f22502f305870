"""Settings in a form that still means the same when it is read from another folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import shipped_names

OTHER_AGENTS = ("others", "partner")


def with_absolute_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    return with_policies(settings, absolute)


def with_policies(settings: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    def each(held: Any) -> Any:
        if isinstance(held, Mapping):
            return {change(policy): count for policy, count in held.items()}
        return change(held)

    return {key: each(value) if key in OTHER_AGENTS else value for key, value in settings.items()}


def absolute(policy: Any) -> Any:
    names = [
        *shipped_names(),
        *(name for env in registry.ids() for name in registry.game(env).scripted),
    ]
    if isinstance(policy, str | os.PathLike) and policy not in names:
        folder = Path(policy).expanduser()
        if folder.exists():
            return str(folder.resolve())
    return policy
