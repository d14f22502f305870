"""`python -m benchmarks`."""

import contextlib
import sys
import time
from pathlib import Path
from typing import Literal, get_args

import tyro

from benchmarks import growth, report, rows, survey, targets
from benchmarks.timing import elsewhere

Part = Literal[
    "snake", "own", "threads", "training", "peers", "release", "start", "growth", "survey"
]


def main(
    pufferlib: tyro.conf.Positional[Path | None] = None,
    released: Path | None = None,
    parts: tuple[Part, ...] = get_args(Part),
    save: bool = True,
) -> None:
    """Time Fishworld beside its peers. Keep the machine otherwise idle.

    Args:
        pufferlib: A Python that has PufferLib 3.0, with its `snake` built.
        released: A checkout of an earlier Fishworld, to compare with.
        parts: The tables to make.
        save: Whether to rewrite them in benchmarks/results.md and docs/speed.md.
    """
    if pufferlib and not pufferlib.is_file():
        raise SystemExit(f"{pufferlib} is no program; give one such as VENV/bin/python")
    if released and not (released / "fishworld/__init__.py").is_file():
        raise SystemExit(f"{released} is no checkout of Fishworld")
    print(report.machine())
    with contextlib.ExitStack() as workers:
        theirs = pufferlib and workers.enter_context(elsewhere(pufferlib))
        earlier = released and workers.enter_context(elsewhere(Path(sys.executable), released))
        tables = {
            "snake": (rows.HEADER, theirs and targets.against_snake(theirs)),
            "own": (rows.HEADER, targets.against_ourselves()),
            "threads": (rows.HEADER, targets.in_wall_time()),
            "training": (rows.HEADER, targets.trainers(theirs)),
            "peers": (rows.HEADER, targets.against_peers()),
            "release": (rows.HEADER, earlier and targets.against_release(earlier)),
            "start": (rows.HEADER[:4], targets.start_up()),
            "growth": (growth.HEADER, growth.rows()),
            "survey": (survey.HEADER, survey.rows()),
        }
        for part in parts:
            (header, measuring), start, found = tables[part], time.perf_counter(), []
            if measuring is None:
                print(f"\n{part}: left out, with nothing to compare with (see --help)")
                continue
            print(f"\n{part}:\n{report.table(header)}")
            for row in measuring:
                found.append(row[: len(header)])
                print(report.line(found[-1]), flush=True)
            print(f"({time.perf_counter() - start:.0f} s)")
            if save:
                report.save(part, header, found)
