"""`fishworld evaluate`."""

from dataclasses import dataclass

from fishworld.cli.options import Playing, RayAddress, WorkerCount, parse
from fishworld.cli.output import print_json, print_table
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Result


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Run a fixed list of episodes to their end, and print the policy's mean with its error."""

    json: bool = False
    """print the whole result as JSON"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("evaluate", Options, arguments)
    result = evaluate(
        workers=options.workers, ray=options.ray, progress=True, **options.keywords(), **settings
    )
    if options.json:
        print_json(result.as_json())
    else:
        _print(result)


def _print(result: Result) -> None:
    cells: dict[str, object] = {"policy": result.policy, result.metric.name: result}
    if result.search_times is not None:
        cells["truncated"] = f"{100 * result.truncated:.3g}%"
    cells["episodes"] = f"{result.episodes:,}"
    if "n_focal" in result.settings:
        cells["focal fish"] = f"{result.settings['n_focal']} of {result.settings['n_fish']}"
    if result.actions:
        cells["actions"] = result.actions
    title = f"{result.env}, seed {result.seed}: mean ± standard error"
    print_table(title, list(cells), [list(cells.values())])
