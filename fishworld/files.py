"""Writing output files whole, so that nothing is lost, overwritten or computed in vain."""

import contextlib
import csv
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """A kill or a full disk at any moment leaves the old file or the new one, whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    write_atomically(path, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """The first row's keys are the header."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0] if rows else ()), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _as_text(value) for name, value in row.items()} for row in rows)
    write_atomically(path, table.getvalue().encode())


def _as_text(value: object) -> object:
    """A spreadsheet would run a policy's name that looks like a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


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
