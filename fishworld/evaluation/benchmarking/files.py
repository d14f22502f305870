"""A benchmark as JSON and CSV."""

from pathlib import Path
from typing import Any

import fishworld
from fishworld.checks import import_extra
from fishworld.evaluation.benchmarking.scores import Benchmark
from fishworld.files import write_csv, write_json

FORMAT = {"format": "fishworld-benchmark", "version": 3}
"""Version 2 had every key of version 1. Version 3 has other controls for all gains of fish but the
social one, and adds `seeds`, `overall` and `leads`."""
_TABLES = ("scores", "differences", "seeds", "overall", "leads")
_PLOT = "fishworld.evaluation.benchmarking.plot"


def prepare_folder(folder: Path) -> Path:
    import_extra(_PLOT, "plot")
    folder = folder.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty; choose another, so that nothing is lost")
    return folder


def write_results(benchmark: Benchmark, folder: Path) -> None:
    content = as_json(benchmark)
    write_json(folder / "benchmark.json", content)
    for name in _TABLES:
        if content[name]:
            write_csv(folder / f"{name}.csv", content[name])
    if benchmark.scores:
        import_extra(_PLOT, "plot").draw(benchmark, folder / "benchmark.png")


def as_json(benchmark: Benchmark) -> dict[str, Any]:
    problems = {
        kind: [
            benchmark.points[scenario].row(policy, {"cause": cause})
            for (policy, scenario), cause in getattr(benchmark, kind).items()
        ]
        for kind in ("failures", "misfits")
    }
    header = {**FORMAT, "fishworld": fishworld.__version__, "seed": benchmark.seed}
    return {
        **header,
        "scores": benchmark.rows,
        "differences": benchmark.difference_rows,
        "seeds": benchmark.seed_rows,
        "overall": benchmark.overall_rows,
        "leads": benchmark.lead_rows,
        **problems,
    }
