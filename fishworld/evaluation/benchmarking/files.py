"""A benchmark as JSON and CSV."""

from pathlib import Path
from typing import Any

import fishworld
from fishworld.checks import import_extra
from fishworld.evaluation.benchmarking.scores import Benchmark, Figure
from fishworld.files import write_csv, write_json

FORMAT = {"format": "fishworld-benchmark", "version": 1}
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
    for name in ("scores", "differences"):
        if content[name]:
            write_csv(folder / f"{name}.csv", content[name])
    if benchmark.scores:
        import_extra(_PLOT, "plot").draw(benchmark, folder / "benchmark.png")


def as_json(benchmark: Benchmark) -> dict[str, Any]:
    scores = [
        {
            "policy": policy,
            "scenario": scenario,
            "episodes": score.seen.episodes,
            **_columns("search_time", score.search_time),
            "truncated": score.seen.truncated,
            **_columns("hidden_search_time", Figure.of(score.hidden)),
            "hidden_truncated": score.hidden.truncated,
            **_columns("social_gain", score.social_gain),
        }
        for (policy, scenario), score in benchmark.scores.items()
    ]
    differences = [
        {"policy": policy, "minus": other, "scenario": scenario}
        | _columns("difference", benchmark.difference(policy, other, scenario))
        for scenario in benchmark.scenarios
        for policy, other in benchmark.pairs(scenario)
    ]
    problems = {
        kind: [
            {"policy": policy, "scenario": scenario, "cause": cause}
            for (policy, scenario), cause in getattr(benchmark, kind).items()
        ]
        for kind in ("failures", "misfits")
    }
    header = {**FORMAT, "fishworld": fishworld.__version__, "seed": benchmark.seed}
    return {**header, "scores": scores, "differences": differences, **problems}


def _columns(name: str, figure: Figure) -> dict[str, Any]:
    estimate = figure.estimate
    kinds = {"=": "estimate", "≥": "lower bound", "≤": "upper bound", "≈": "both truncated"}
    return {
        name: estimate.mean,
        f"{name}_stderr": estimate.stderr,
        f"{name}_margin_95": estimate.margin,
        f"{name}_is": kinds[figure.relation],
    }
