"""Claiming the names of output files, so that nothing is overwritten or computed in vain."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def new_file(path: Path) -> Iterator[None]:
    """Create an empty file for the block to fill. It is removed again if the block fails."""
    if path.exists() or path.is_symlink():
        raise FileExistsError(f"{path} already exists; choose another place, or remove it first")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        reason = "it is a file" if path.parent.is_file() else error.strerror
        raise type(error)(f"cannot write in the folder {path.parent}: {reason}") from error
    try:
        yield
    except BaseException:
        path.unlink(missing_ok=True)
        raise
