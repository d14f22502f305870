"""Settings in a form that still means the same when it is read from another folder."""

import hashlib
import json
import math
import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import (
    COPIES,
    DESCRIPTION,
    RunFolder,
    RunFolderError,
    copies_in,
    read_bytes,
    read_description,
    shipped_names,
)
from fishworld.files import write_atomically

_MIXTURE = "mixture.json"
_MIXTURE_FORMAT, _MIXTURE_VERSION = "fishworld-mixture", 1

Files = dict[str, bytes]
"""By their paths within a folder."""


def is_baseline(name: object) -> bool:
    """Whether a shipped policy, or a scripted one of any game, has this name."""
    tables = (registry.game(env).scripted for env in registry.ids())
    return name in shipped_names() or any(name in table for table in tables)


def portable(text: str | os.PathLike[str]) -> str:
    """A path as a run folder may record it: from the current folder, or else its name alone.

    An absolute path means nothing on another machine, and can give away its author's name.
    """
    path = Path(text)
    if not path.is_absolute():
        return os.fspath(text)
    if path.is_relative_to(Path.cwd()):
        return os.path.join(os.curdir, path.relative_to(Path.cwd()))  # noqa: PTH118
    return os.path.join(os.curdir, path.name)  # noqa: PTH118


def absolute(policy: Any) -> Any:
    """A policy whose folder, if it is one, means the same from any current folder."""
    if isinstance(policy, str | os.PathLike) and not is_baseline(policy):
        folder = Path(policy).expanduser()
        if folder.exists():
            return str(folder.resolve())
    return policy


def copy_into(run: Path, policy: str | Mapping[str, float]) -> str:
    """The path of a copy inside `run`, of a folder or of a mixture's shares. A name stays."""
    if isinstance(policy, str) and (policy.startswith(copies_in(run)) or not Path(policy).anchor):
        return policy
    name, files = _copy_of(policy)
    copy = Path(copies_in(run), name)
    for file, content in files.items():
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(copy / file, content)
    return str(copy)


def _copy_of(policy: str | Mapping[str, float]) -> tuple[str, Files]:
    """The copy's name, which differs if its content does, and its files."""
    if not isinstance(policy, str):
        name, files = "mixture", _mixture_files(policy)
    elif shares := shares_in(policy):
        return _copy_of(shares)
    else:
        source = RunFolder.open(policy).path
        tensors = [file for file in source.glob("*.safetensors") if file.stem != "checkpoint"]
        paths = sorted([source / DESCRIPTION, *tensors])
        name, files = source.name, {path.name: read_bytes(path) for path in paths}
    suffix = "-" + hashlib.sha256(b"".join(files.values())).hexdigest()[:8]
    return name.removesuffix(suffix) + suffix, files


def _mixture_files(shares: Mapping[str, float]) -> Files:
    files: Files = {}
    stored: dict[str, float] = {}
    for member, share in shares.items():
        name = member
        if Path(member).anchor:
            folder, its_files = _copy_of(member)
            files |= {f"{folder}/{file}": content for file, content in its_files.items()}
            name = f"./{folder}"
        stored[name] = stored.get(name, 0) + share
    description = {"format": _MIXTURE_FORMAT, "version": _MIXTURE_VERSION, "shares": stored}
    return files | {_MIXTURE: (json.dumps(description, indent=2) + "\n").encode()}


def shares_in(policy: str) -> dict[str, float] | None:
    """If this is the path of a stored mixture, the share of each name or run folder in it."""
    path = Path(policy, _MIXTURE)
    if not (path.anchor and path.exists()):
        return None
    shares = read_description(path, _MIXTURE_FORMAT, _MIXTURE_VERSION).get("shares")
    if not (
        isinstance(shares, dict)
        and all(isinstance(share, int | float) and 0 < share <= 1 for share in shares.values())
        and math.isclose(sum(shares.values()), 1)
    ):
        raise RunFolderError(f"{path} is damaged: its shares do not add up to one")
    members = {str(path.parent / n) if n.startswith("./") else n: p for n, p in shares.items()}
    if any(Path(member, _MIXTURE).exists() for member in members if Path(member).anchor):
        raise RunFolderError(f"{path} is damaged: one of its members is a mixture")
    return members


def world_of_run(run: RunFolder, replaced: Container[str] = ()) -> dict[str, Any]:
    """A run's settings. The copies that they name must be there, unless a setting is `replaced`."""
    for name, value in run.settings.items():
        for held in value if isinstance(value, dict) else [value]:
            is_copy = isinstance(held, str) and held.startswith(copies_in(run.path))
            if is_copy and name not in replaced and not Path(held).exists():
                raise RunFolderError(
                    f"{run.path} lacks {COPIES}/{Path(held).name}, which it was trained among: "
                    f"share its {COPIES} folder with it, or give {name} anew"
                )
    return dict(run.settings)
