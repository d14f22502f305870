"""Settings in a form that still means the same when it is read from another folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fishworld.baselines.learned.run_folder import shipped_names
from fishworld.envs.signalling.settings import ALICES, BOBS
from fishworld.grid.settings import SCRIPTED

OTHER_AGENTS = ("others", "partner")


def with_absolute_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _absolute(value) if name in OTHER_AGENTS else value
        for name, value in settings.items()
    }


def _absolute(policy: Any) -> Any:
    if isinstance(policy, Mapping):
        return {_absolute(each): count for each, count in policy.items()}
    names = (*SCRIPTED, *ALICES, *BOBS, *shipped_names())
    if isinstance(policy, str | os.PathLike) and policy not in names:
        folder = Path(policy).expanduser()
        if folder.exists():
            return str(folder.resolve())
    return policy
