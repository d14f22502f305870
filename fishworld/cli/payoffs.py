"""The command `fishworld payoffs`: equilibria, invasions and the best team of some policies."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import tyro

from fishworld.checks import import_extra
from fishworld.cli.options import PolicyOptions, RayAddress, WorkerCount, parse, read_policy
from fishworld.cli.output import print_json, print_table
from fishworld.evaluation.results import Estimate
from fishworld.files import write_json
from fishworld.populations.table import PayoffTable, payoffs


@dataclass(frozen=True, kw_only=True)
class Options(PolicyOptions):
    """Find where a population of these policies settles, or who can invade it."""

    policies: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="POLICY ...")]
    """each a baseline's name, a run folder, a model's .zip or module:attribute"""
    env: str | None = None
    """an id, or module:id; by default the one that the first policy is made for"""
    scenario: str | None = None
    """take the environment and its settings from this scenario"""
    residents: Annotated[str | None, tyro.conf.arg(metavar="NAME|NAME=P%,NAME=P%")] = None
    """in place of the equilibria, print what each policy gains among these"""
    best_team: bool = False
    """also seek the counts at which the agents do best on average"""
    episodes: int = 1_000
    """how many episodes measure one policy in one population"""
    seed: int = 0
    """the same seed gives the same episodes"""
    out: Path | None = None
    """a folder for the table, the results and a plot; a table that is there is continued"""
    json: bool = False
    """print JSON in place of the tables"""
    workers: WorkerCount = None
    ray: RayAddress = None


@dataclass
class _Answers:
    """What the command has found, in the forms in which it is printed."""

    as_json: dict[str, Any]
    gains: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """The columns of the printed table, by heading and then by policy."""
    sentences: list[str] = field(default_factory=list)


def main(arguments: list[str]) -> None:
    options, settings = parse("payoffs", Options, arguments)
    for name in ("env", "scenario", "episodes", "seed", "workers", "ray"):
        settings[name] = getattr(options, name)
    folder = _checked_folder(options.out) if options.out else None
    policies = [options.resolved(text) for text in options.policies]
    table_file = folder / "table.json" if folder else None
    table = payoffs(policies, out=table_file, progress=True, **settings)

    answers = _ask(table, options)
    if options.json:
        print_json(answers.as_json)
    else:
        title = f"{table.env}, seed {options.seed}: mean ± standard error"
        columns = answers.gains.values()
        rows = [(name, *(column.get(name, "") for column in columns)) for name in table.names]
        print_table(title, ["one agent switches to", *answers.gains], rows)
        print(*answers.sentences, sep="\n")

    if folder:
        write_json(folder / "results.json", answers.as_json)
        if not options.residents:
            (folder / "payoffs.png").unlink(missing_ok=True)
            table.plot(folder / "payoffs.png")


def _checked_folder(out: Path) -> Path:
    """Refuse a folder that cannot take the results, before any episode is played."""
    import_extra("matplotlib", "plot")
    folder = out.expanduser()
    if not (folder / "table.json").exists() and any(folder.glob("*")):
        raise FileExistsError(f"{folder} holds no table, and is not empty; choose another folder")
    return folder


def _ask(table: PayoffTable, options: Options) -> _Answers:
    """Put the options' questions to the table."""
    answers = _Answers({"env": table.env, "policies": table.names, "seed": options.seed})
    if options.residents:
        gains = table.invasions(read_policy(options.residents))
        answers.gains[f"gain among {options.residents}"] = gains
        answers.as_json["residents"] = options.residents
        answers.as_json["invasions"] = {name: gain.as_json() for name, gain in gains.items()}
    else:
        equilibria = table.equilibria()
        answers.as_json["equilibria"] = [each.as_json() for each in equilibria]
        for number, equilibrium in enumerate(equilibria, start=1):
            answers.gains[f"gain at equilibrium {number}"] = equilibrium.gains
            answers.sentences.append(f"Equilibrium {number} is {equilibrium}")
    if options.best_team:
        team = table.best_team()
        answers.as_json["best_team"] = team.as_json()
        answers.sentences.append(f"The best team found is {team}")
    return answers
