"""Printing a command's result as a table or as JSON, in any terminal or pipe."""

import codecs
import io
import json
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_IN_ASCII = str.maketrans({"±": "+/-", "≥": ">=", "≤": "<=", "≈": "~"})


def survive_any_encoding() -> None:
    """Spell out what a stream cannot encode, as in a pipe on Windows, rather than lose a result."""
    codecs.register_error("fishworld", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="fishworld")


def _spell_out(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace"), error.end


def print_json(content: object) -> None:
    print(json.dumps(content))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Its cells are plain text, never markup, and fold rather than lose digits."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for number, name in enumerate(header):
        table.add_column(Text(name), justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(Text(title, "bold"), table)
