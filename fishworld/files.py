"""Writing output files whole, so that nothing is lost, overwritten or computed in vain."""

import contextlib
import csv
import io
import json
import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a kill or a full disk leaves the old one or the new one, whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    """Rename, with retries: Windows refuses while any program has `target` open."""
    for pause in (0.01, 0.1, 0.4):
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def write_json(path: Path, content: object) -> None:
    """Write strict JSON, which has no NaN or infinity."""
    text = json.dumps(content, indent=2, allow_nan=False) + "\n"
    write_atomically(path, text.encode())


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write a table, with the first row's keys as its header."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0] if rows else ()), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _as_text(value) for name, value in row.items()} for row in rows)
    write_atomically(path, table.getvalue().encode())


def _as_text(value: object) -> object:
    """Quote text that a spreadsheet would run as a formula, such as an odd policy name."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


@contextlib.contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Check that `path` can be made, and yield a draft that becomes it if the block succeeds.

    So a kill leaves nothing under that name, to be taken for a result or to block the next run.
    """
    if os.path.lexists(path):
        raise FileExistsError(f"{path} already exists; choose another place, or remove it first")
    draft = path.with_name(f"{path.stem}.draft-{secrets.token_hex(4)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        draft.unlink()
    except OSError as error:
        reason = "it is a file" if path.parent.is_file() else error.strerror
        raise type(error)(f"cannot write in the folder {path.parent}: {reason}") from error
    try:
        yield draft
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if os.path.lexists(path):
        raise FileExistsError(f"{path} has appeared meanwhile, so the result is in {draft}")
    draft.rename(path)
