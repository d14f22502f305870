"""The command `python -m benchmarks`: which tables it makes, and in which order."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, get_args

import tyro

from benchmarks import comparisons, growth, report, rows, survey, targets, timing
from benchmarks.other_python import OtherPython, other_python

UsualPart = Literal["targets", "snake", "training", "own", "worlds", "threads", "peers"]
Part = Literal[UsualPart, "survey", "growth"]


def main(
    pufferlib: tyro.conf.Positional[Path | None] = None,
    jaxmarl: Path | None = None,
    parts: tuple[Part, ...] = get_args(UsualPart),
    save: bool = True,
    rehearse: bool = False,
) -> None:
    """Time Fishworld beside its peers. Keep the machine otherwise idle.

    Args:
        pufferlib: A Python that has PufferLib 3.0, with its `snake` built.
        jaxmarl: A Python that has JaxMARL, and all that Fishworld needs.
        parts: The tables to make.
        save: Whether to rewrite them in benchmarks/results.md and docs/speed.md.
        rehearse: Only run a little of every row, which compiles its kernels, and save nothing.
    """
    for python in (pufferlib, jaxmarl):
        if python and not python.is_file():
            raise SystemExit(f"{python} is no program; give one such as VENV/bin/python")
    if rehearse:
        timing.ROUNDS, timing.SECONDS, timing.SCALE = timing.REHEARSAL
        print("This is a rehearsal on tiny budgets, so its figures mean nothing.")
    print(report.machine())
    with contextlib.ExitStack() as workers:
        with_pufferlib = workers.enter_context(other_python(pufferlib)) if pufferlib else None
        with_jaxmarl = workers.enter_context(other_python(jaxmarl)) if jaxmarl else None
        for part in parts:
            if part == "snake" and with_pufferlib is None:
                print("\nsnake: left out, for it needs PufferLib (see --help)")
                continue
            header, measuring = _table(part, with_pufferlib, with_jaxmarl)
            found = _print_as_measured(part, header, measuring)
            if save and not rehearse:
                report.save(part, header, found)


def _table(
    part: Part, pufferlib: OtherPython | None, jaxmarl: OtherPython | None
) -> tuple[Sequence[str], Iterable[Sequence[str]]]:
    """A table's header, and a generator that measures each row when it is asked for it."""
    tables = {
        "targets": (targets.HEADER, targets.rows(pufferlib, jaxmarl)),
        "snake": (rows.HEADER, comparisons.against_snake(pufferlib)),
        "training": (rows.HEADER, comparisons.trainers(pufferlib)),
        "own": (rows.HEADER, comparisons.conveniences()),
        "worlds": (rows.HEADER, comparisons.environments()),
        "threads": (rows.HEADER, comparisons.second_core()),
        "peers": (rows.HEADER, comparisons.against_peers()),
        "survey": (survey.HEADER, survey.rows()),
        "growth": (growth.HEADER, growth.rows()),
    }
    return tables[part]


def _print_as_measured(
    part: Part, header: Sequence[str], measuring: Iterable[Sequence[str]]
) -> list[Sequence[str]]:
    print(f"\n{part}:\n{report.table(header)}")
    start = time.perf_counter()
    found = []
    for row in measuring:
        found.append(row)
        print(report.line(row), flush=True)
    print(f"({time.perf_counter() - start:.0f} s)")
    return found
