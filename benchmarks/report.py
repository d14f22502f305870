"""Writing the tables as Markdown, in `results.md` and in the manual's page on speed."""

import datetime
import importlib.metadata
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from benchmarks.timing import ROOT
from fishworld.evaluation.execution import usable_cores

RESULTS = ROOT / "benchmarks/results.md"
PAGE = ROOT / "docs/speed.md"
_SHOWN = 2
"""The page on speed has only the first columns: what was measured, and its figure."""
_PACKAGES = ("numba", "numpy", "gymnasium", "pettingzoo", "torch", "minigrid", "mpe2", "scipy")


def machine() -> str:
    """A sentence that says when and on what the timings are taken."""
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in _PACKAGES)
    processor = f"{usable_cores()} cores of {get_host_cpu_name()} ({platform.machine()})"
    return (
        f"Measured on {datetime.date.today()}, on {processor}, with {platform.system()}, "
        f"Python {platform.python_version()}, {versions}."
    )


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(header: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> str:
    rule = "|---" + "|--:" * (len(header) - 1) + "|"
    return "\n".join([line(header), rule, *map(line, rows)])


def save(part: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Replace one part's table in the results, and on the page on speed if that shows it."""
    _fill(RESULTS, part, f"{table(header, rows)}\n\n{machine()}")
    n_shown = _SHOWN if "Least to most" in header else len(header)
    summary = table(header[:n_shown], [row[:n_shown] for row in rows])
    if _fill(PAGE, part, summary):
        _fill(PAGE, "machine", machine())


def _fill(page: Path, part: str, content: str) -> bool:
    """Put `content` between a part's two markers. Returns whether the page has them."""
    opening = f"<!-- benchmark: {part} -->"
    closing = "<!-- end -->"
    text, n_found = re.subn(
        f"{opening}.*?{closing}",
        lambda _: f"{opening}\n\n{content}\n\n{closing}",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(text, encoding="utf-8", newline="\n")
    return n_found > 0
