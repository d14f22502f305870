"""`fishworld evaluate`: the command line of `fishworld.evaluate`."""

from dataclasses import dataclass

from fishworld.cli.options import Playing, RayAddress, WorkerCount, parse
from fishworld.cli.output import print_json, print_table
from fishworld.evaluation.evaluate import FOCAL, evaluate
from fishworld.evaluation.results import Result

Row = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Run a fixed list of episodes to their end, and print the policy's mean with its error."""

    groups: bool = False
    """also score each policy among the other agents"""
    json: bool = False
    """print the whole result as JSON"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("evaluate", Options, arguments)
    result = evaluate(
        **options.keywords(),
        groups=options.groups,
        workers=options.workers,
        ray=options.ray,
        progress=True,
        **settings,
    )
    if options.json:
        print_json(result.as_json())
        return
    rows = _rows_of_groups(result) if result.groups else _rows_of_seeds(result)
    title = f"{result.env}, seed {result.seed}: mean ± standard error"
    print_table(title, list(rows[0]), [list(row.values()) for row in rows])


def _rows_of_seeds(result: Result) -> list[Row]:
    """A row for the policy and, if it has several training seeds, one more for each."""
    rows = []
    for run in (result, *result.seeds.values()):
        row: Row = {"policy": run.policy, run.metric.name: run}
        rows.append(row | _sample(run, result, fish_column="focal fish"))
    return rows


def _rows_of_groups(result: Result) -> list[Row]:
    """A row for the focal agents, and one for each policy among the others."""
    rows = []
    for name, group in result.groups.items():
        row: Row = {
            "group": FOCAL if name == FOCAL else "others",
            "policy": group.policy,
            group.metric.name: group,
            "minus focal": "" if name == FOCAL else group - result,
        }
        rows.append(row | _sample(group, result, fish_column="fish"))
    return rows


def _sample(part: Result, whole: Result, fish_column: str) -> Row:
    """The columns that say what one row was measured on. `whole` decides which there are."""
    row: Row = {}
    if part.search_times is not None:
        row["truncated"] = f"{100 * part.truncated:.3g}%"
    row["episodes"] = f"{part.episodes:,}"
    if whole.seeds:
        row["seeds"] = len(part.seeds) or ""
    if "n_fish" in part.settings:
        row[fish_column] = f"{part.scores.shape[1]} of {part.settings['n_fish']}"
    if whole.actions:
        row["actions"] = part.actions or ""
    return row
