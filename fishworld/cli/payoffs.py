"""`fishworld payoffs`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from fishworld.checks import import_extra
from fishworld.cli.options import PolicyOptions, RayAddress, WorkerCount, parse, read_policy
from fishworld.cli.output import print_json, print_table
from fishworld.files import write_json
from fishworld.populations.table import payoffs


@dataclass(frozen=True, kw_only=True)
class Options(PolicyOptions):
    """Find where a population of these policies settles, or who can invade it."""

    policies: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="POLICY ...")]
    """each a baseline's name, a run folder, a model's .zip or module:attribute"""
    env: str | None = None
    """an id, or module:id; by default the one that the first policy is made for"""
    scenario: str | None = None
    """take the world from this scenario"""
    residents: Annotated[str | None, tyro.conf.arg(metavar="NAME|NAME=P%,NAME=P%")] = None
    """in place of the equilibria, print what each policy gains among these"""
    best_team: bool = False
    """also seek the counts at which the agents do best on average"""
    episodes: int = 1_000
    """how many worlds measure one policy in one population"""
    seed: int = 0
    """the same seed gives the same worlds"""
    out: Path | None = None
    """a folder for the table, the results and a plot; a table that is there is continued"""
    json: bool = False
    """print JSON in place of the tables"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("payoffs", Options, arguments)
    for name in ("env", "scenario", "episodes", "seed", "workers", "ray"):
        settings[name] = getattr(options, name)
    out = options.out and options.out.expanduser()
    if out:
        import_extra("matplotlib", "plot")
        if not (out / "table.json").exists() and any(out.glob("*")):
            raise FileExistsError(f"{out} holds no table, and is not empty; choose another folder")
    policies = [options.resolved(text) for text in options.policies]
    table = payoffs(policies, out=out and out / "table.json", progress=True, **settings)

    results: dict[str, Any] = {"env": table.env, "policies": table.names, "seed": options.seed}
    if options.residents:
        gains = table.invasions(read_policy(options.residents))
        columns = {f"gain among {options.residents}": gains}
        results["residents"] = options.residents
        results["invasions"] = {name: gain.as_json() for name, gain in gains.items()}
        lines = []
    else:
        found = table.equilibria()
        columns = {f"gain at equilibrium {n}": each.gains for n, each in enumerate(found, 1)}
        results["equilibria"] = [each.as_json() for each in found]
        lines = [f"Equilibrium {n} is {each}" for n, each in enumerate(found, 1)]
    if options.best_team:
        team = table.best_team()
        results["best_team"] = team.as_json()
        lines.append(f"The best team found is {team}")

    if options.json:
        print_json(results)
    else:
        rows = [(name, *(each.get(name, "") for each in columns.values())) for name in table.names]
        title = f"{table.env}, seed {options.seed}: mean ± standard error"
        print_table(title, ["one agent switches to", *columns], rows)
        print(*lines, sep="\n")
    if out:
        write_json(out / "results.json", results)
        if not options.residents:
            (out / "payoffs.png").unlink(missing_ok=True)
            table.plot(out / "payoffs.png")
