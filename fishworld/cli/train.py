"""`fishworld train`, which is also `train.py`."""

import gc
import itertools
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from fishworld.checks import import_extra, whole_number
from fishworld.cli.options import RayAddress, Repeatable, WorkerCount, game_of, parse, read_vary
from fishworld.cli.output import print_table
from fishworld.errors import BadValueError
from fishworld.evaluation.plan import MAX_EPISODES
from fishworld.training.settings import TrainingSettings
from fishworld.training.task_distribution import NEXT_GRID

if TYPE_CHECKING:
    from fishworld.training.report import Report


@dataclass(frozen=True)
class Options:
    """Train, write a run folder, and print the learner beside its baselines on unseen episodes."""

    out: Path | None = None
    """a new folder for the run; by default one under runs/"""
    resume: Path | None = None
    """continue this run from its last checkpoint"""
    env: str | None = None
    """an environment's id, or module:id; by default Fishworld-v0"""
    scenario: str | None = None
    """take the environment and its settings from this scenario"""
    vary: Annotated[Repeatable, tyro.conf.arg(metavar="SETTING=A,B,C ... [or ...]")] = ()
    """learn in tasks drawn from the combinations of these values; "or" begins another grid"""
    seeds: tuple[int, ...] | None = None
    """train once for each of these seeds"""
    episodes: int | None = None
    """the sample of the final table; by default that of `evaluate`"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("train", Options, arguments, TrainingSettings)
    if options.resume and options.out:
        raise BadValueError("a resumed run stays in its folder: give --out or --resume, not both")
    if options.episodes is not None:
        whole_number("episodes", options.episodes, 2, MAX_EPISODES)
    for name in ("env", "scenario", "seeds"):
        if getattr(options, name) is not None:
            settings[name] = getattr(options, name)
    if options.vary:
        groups = TrainingSettings, game_of(arguments, plays=False)
        parts = itertools.groupby(itertools.chain(*options.vary), NEXT_GRID.__eq__)
        settings["vary"] = [read_vary(words, *groups) for is_or, words in parts if not is_or]
    where: dict[str, Any] = {"workers": options.workers, "ray": options.ray, "progress": True}

    runs = import_extra("fishworld.training.runs", "train")
    from fishworld.training.folders import default_folder, runs_in

    out = (options.resume or options.out or default_folder()).expanduser()
    try:
        (runs.resume if options.resume else runs.train)(out, **where, **settings)
    except KeyboardInterrupt:
        if any(out.glob("**/run.json")):
            module = ["--env", options.env] if options.env and ":" in options.env else []
            module += ["--network", settings["network"]] if settings.get("network") else []
            command = shlex.join(["fishworld", "train", "--resume", str(out), *module])
            print(f"The last checkpoint is kept. To continue: {command}", file=sys.stderr)
        gc.freeze()  # Python would spend a second on torch's objects before it left.
        raise
    from fishworld.training.report import report

    outcome = report(runs_in(out), episodes=options.episodes, **where)
    outcome.write(out)
    _print(outcome)
    print(f"The run is in {out}")


def _print(report: "Report") -> None:
    first = next(iter(report.results.values()))
    rows: list[Any] = [
        (label, each, f"{each.episodes:,}") for label, each in report.results.items()
    ]
    if report.bound is not None:
        rows.append(("non-social bound", f"{report.bound:.2f} exactly", ""))
    measure = first.metric.name
    title = "Unseen episodes, sampled actions: mean ± standard error"
    print_table(title, ["policy", measure, "episodes"], rows)
    if report.across_seeds:
        summary = [
            (label, estimate, "{:.4g} to {:.4g}".format(*estimate.interval_95), estimate.count)
            for label, estimate in report.across_seeds.items()
        ]
        header = ["policy", measure, "95% interval", "seeds"]
        print_table("Across seeds: mean ± standard error", header, summary)
