"""Writing a benchmark to a folder, as JSON, CSV files and a plot."""

from pathlib import Path
from typing import Any

import fishworld
from fishworld.checks import import_extra
from fishworld.evaluation.benchmarking.rows import VIEWS, Row, rows
from fishworld.evaluation.benchmarking.scores import Benchmark, Cell
from fishworld.files import write_csv, write_json

FORMAT = {"format": "fishworld-benchmark", "version": 4}
"""Each version has every key of the one before it.

Version 3 changed the controls of all gains but the social one, and added `seeds`, `overall` and
`leads`. Version 4 adds `chance_of_beating_is` to `leads`, since a chance may be a bound.
"""
_PLOT = "fishworld.evaluation.benchmarking.plot"


def prepare_folder(folder: Path) -> Path:
    """Make sure that results can be written to `folder`, before any work is done."""
    import_extra(_PLOT, "plot")
    folder = folder.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty; choose another, so that nothing is lost")
    return folder


def write_results(benchmark: Benchmark, folder: Path) -> None:
    """Write `benchmark.json`, a CSV file for each view that has rows, and `benchmark.png`."""
    content = as_json(benchmark)
    write_json(folder / "benchmark.json", content)
    for view in VIEWS:
        if content[view]:
            write_csv(folder / f"{view}.csv", content[view])
    if benchmark.scores:
        import_extra(_PLOT, "plot").draw(benchmark, folder / "benchmark.png")


def as_json(benchmark: Benchmark) -> dict[str, Any]:
    """The content of `benchmark.json`."""
    return {
        **FORMAT,
        "fishworld": fishworld.__version__,
        "seed": benchmark.seed,
        **{view: rows(benchmark, view) for view in VIEWS},
        "failures": _problem_rows(benchmark, benchmark.failures),
        "misfits": _problem_rows(benchmark, benchmark.misfits),
    }


def _problem_rows(benchmark: Benchmark, problems: dict[Cell, str]) -> list[Row]:
    return [
        benchmark.points[scenario].row(policy, {"cause": cause})
        for (policy, scenario), cause in problems.items()
    ]
