"""`python -m benchmarks`."""

import contextlib
import sys
import time
from pathlib import Path
from typing import Literal, get_args

import tyro

from benchmarks import growth, release, report, rows, survey, targets, timing
from benchmarks.timing import elsewhere

Usual = Literal[
    "snake", "training", "own", "worlds", "threads", "start", "peers", "learning", "release"
]
Part = Literal[Usual, "survey", "growth", "memory"]


def main(
    pufferlib: tyro.conf.Positional[Path | None] = None,
    released: Path | None = None,
    parts: tuple[Part, ...] = get_args(Usual),
    save: bool = True,
    rehearse: bool = False,
) -> None:
    """Time Fishworld beside its peers. Keep the machine otherwise idle.

    Args:
        pufferlib: A Python that has PufferLib 3.0, with its `snake` built.
        released: A checkout of an earlier Fishworld, to compare with.
        parts: The tables to make.
        save: Whether to rewrite them in benchmarks/results.md and docs/speed.md.
        rehearse: Only run a little of every row, which compiles its kernels, and save nothing.
    """
    if pufferlib and not pufferlib.is_file():
        raise SystemExit(f"{pufferlib} is no program; give one such as VENV/bin/python")
    if released and not (released / "fishworld/__init__.py").is_file():
        raise SystemExit(f"{released} is no checkout of Fishworld")
    if rehearse:
        timing.ROUNDS, timing.SECONDS, timing.SCALE = timing.REHEARSAL
    print(report.machine())
    with contextlib.ExitStack() as workers:
        theirs = pufferlib and workers.enter_context(elsewhere(pufferlib))
        earlier = released and workers.enter_context(elsewhere(Path(sys.executable), released))
        tables = {
            "snake": (rows.HEADER, theirs and targets.against_snake(theirs)),
            "training": (rows.HEADER, targets.trainers(theirs)),
            "own": (rows.HEADER, targets.conveniences()),
            "worlds": (rows.HEADER, targets.worlds()),
            "threads": (rows.HEADER, targets.in_wall_time()),
            "start": (targets.START_HEADER, targets.start_up()),
            "peers": (rows.HEADER, targets.against_peers()),
            "learning": (release.LEARNING_HEADER, release.learning(earlier)),
            "release": (release.HEADER, earlier and release.rates(earlier, theirs)),
            "survey": (survey.HEADER, survey.rows()),
            "growth": (growth.HEADER, growth.rows()),
            "memory": (release.MEMORY_HEADER, earlier and release.memory(earlier)),
        }
        for part in parts:
            (header, measuring), start, found = tables[part], time.perf_counter(), []
            if measuring is None:
                print(f"\n{part}: left out, with nothing to compare with (see --help)")
                continue
            print(f"\n{part}:\n{report.table(header)}")
            for row in measuring:
                found.append(row)
                print(report.line(row), flush=True)
            print(f"({time.perf_counter() - start:.0f} s)")
            if save and not rehearse:
                report.save(part, header, found)
