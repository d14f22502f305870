"""Settings in a form that still means the same when it is read from another folder."""

import os
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import shipped_names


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
