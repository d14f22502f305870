"""Claiming the folders that runs are written in, so that no run overwrites another."""

import contextlib
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import filelock

from fishworld.baselines.learned.run_folder import COPIES, DESCRIPTION, RunFolderError

_LOCK = ".lock"
_STARTING = ".starting"
"""This file stands in `out` while new runs are set up. A kill at that time leaves it behind."""


def default_folder(prefix: str = "") -> Path:
    """A new name under runs/. The tasks of a job array may all ask within one second."""
    return Path("runs", f"{prefix}{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def runs_in(out: Path) -> list[Path]:
    """The folder of each seed, or else `out` itself."""
    if _is_half_started(out):
        raise RunFolderError(f"{out} was stopped before it learned anything; train in it again")
    return sorted(each.parent for each in out.glob(f"seed-*/{DESCRIPTION}")) or [out]


def _is_half_started(out: Path) -> bool:
    return (out / _STARTING).exists() and not any(out.rglob("curve.csv"))


def check_unused(out: Path) -> None:
    if _is_half_started(out):
        return
    if out.is_file() or any(not _is_scaffolding(path) for path in out.rglob("*")):
        raise FileExistsError(
            f"{out} is not empty, and training never overwrites: choose another, or resume it"
        )


def _is_scaffolding(path: Path) -> bool:
    return path.is_dir() or path.name.startswith(_LOCK)


@contextlib.contextmanager
def locked(folders: Iterable[Path]) -> Iterator[None]:
    """Two trainers in one folder would overwrite each other's checkpoints."""
    with contextlib.ExitStack() as locks:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                locks.enter_context(_acquired_lock(folder))
            except filelock.Timeout as error:
                raise RunFolderError(
                    f"another process is training in {folder}, and holds {error.lock_file}"
                ) from None
        yield


def _acquired_lock(folder: Path) -> contextlib.AbstractContextManager[object]:
    try:
        return filelock.FileLock(folder / _LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise
    except OSError:  # Some network file systems have no locks. There, a file's existence is one.
        return filelock.SoftFileLock(folder / f"{_LOCK}-by-name").acquire(timeout=0)


@contextlib.contextmanager
def starting(out: Path, folders: Sequence[Path]) -> Iterator[None]:
    """While new runs are set up. If that is cut short, the same `train` can be run again."""
    check_unused(out)  # Another run may have begun there since the first look.
    if _is_half_started(out):
        _clear(out, {*folders, *out.glob("seed-*/")})
        check_unused(out)
    (out / _STARTING).touch()
    try:
        yield
    except BaseException:
        _clear(out, folders)
        raise
    (out / _STARTING).unlink()


def _clear(out: Path, folders: Iterable[Path]) -> None:
    """Remove what setting up has written, and nothing else."""
    for folder in folders:
        for part in (folder / COPIES, *folder.glob("team-*/")):
            shutil.rmtree(part, ignore_errors=True)
        for pattern in ("*.safetensors", "*.partial", DESCRIPTION):
            for file in folder.glob(pattern):
                file.unlink()
    (out / _STARTING).unlink()
