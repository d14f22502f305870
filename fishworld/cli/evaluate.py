"""`fishworld evaluate`."""

from dataclasses import dataclass
from typing import Any

from fishworld.cli.options import Playing, RayAddress, WorkerCount, parse
from fishworld.cli.output import print_json, print_table
from fishworld.evaluation.evaluate import FOCAL, evaluate
from fishworld.evaluation.results import Result


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Run a fixed list of episodes to their end, and print the policy's mean with its error."""

    groups: bool = False
    """also score each policy among the other fish"""
    json: bool = False
    """print the whole result as JSON"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("evaluate", Options, arguments)
    how: dict[str, Any] = {"workers": options.workers, "ray": options.ray, "progress": True}
    result = evaluate(groups=options.groups, **how, **options.keywords(), **settings)
    if options.json:
        print_json(result.as_json())
    else:
        _print(result)


def _print(result: Result) -> None:
    rows = [_cells(*group, result) for group in (result.groups or {FOCAL: result}).items()]
    if result.seeds and not result.groups:
        rows += [
            rows[0] | _cells(FOCAL, each, result) | {"seeds": ""} for each in result.seeds.values()
        ]
    title = f"{result.env}, seed {result.seed}: mean ± standard error"
    print_table(title, list(rows[0]), [list(row.values()) for row in rows])


def _cells(name: str, result: Result, focal: Result) -> dict[str, object]:
    cells: dict[str, object] = (
        {"group": FOCAL if name == FOCAL else "others"} if focal.groups else {}
    )
    cells |= {"policy": result.policy, result.metric.name: result}
    if focal.groups:
        cells["minus focal"] = "" if name == FOCAL else result - focal
    if result.search_times is not None:
        cells["truncated"] = f"{100 * result.truncated:.3g}%"
    cells["episodes"] = f"{result.episodes:,}"
    if focal.seeds:
        cells["seeds"] = len(focal.seeds)
    if "n_fish" in result.settings:
        count = f"{result.scores.shape[1]} of {result.settings['n_fish']}"
        cells["fish" if focal.groups else "focal fish"] = count
    if focal.actions:
        cells["actions"] = result.actions or ""
    return cells
