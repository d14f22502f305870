"""Trains the standard learners, stores leaderboard entries, and builds docs/leaderboard.md."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal

import tyro
from board import entries, scoring
from board.page import write_page
from board.protocol import ENGINEERED, LEARNERS, PROTOCOL, PROTOCOLS, ROOT, TRACKS

import fishworld
from fishworld.baselines.learned.user_networks import introduce
from fishworld.errors import BadValueError, PolicyError, UsageError
from fishworld.evaluation.seeds import policy_or_seeds, runs_of

PAGE = ROOT / "docs" / "leaderboard.md"
ENTRIES = ROOT / "docs" / "leaderboard-entries"
RUNS = Path("runs") / "leaderboard"

Env = Annotated[Literal[tuple(PROTOCOLS)], tyro.conf.arg(metavar="ENV")]
LearnerName = Literal[tuple(LEARNERS)]
Track = Literal[tuple(TRACKS)]


def train(
    learner: LearnerName,
    env: Env,
    /,
    seeds: tuple[int, ...] = (0, 1, 2),
    device: str = "cpu",
    precision: Literal["float32", "bfloat16"] = "float32",
    steps: int | None = None,
    network: str | None = None,
    runs: Path = RUNS,
) -> None:
    """Train a learner under the protocol, one seed after another.

    Args:
        seeds: commands for different seeds may run side by side
        device: torch's device
        precision: bfloat16 is quicker on processors that have it, and much slower on the rest
        steps: in place of the protocol's, for a trial
        network: module:Class, to train a network of your own in this way; give it its own --runs
        runs: each run goes into RUNS/ENV/LEARNER/seed-N
    """
    settings = PROTOCOLS[env].training_settings()
    settings["precision"] = precision
    if steps is not None:
        settings["steps"] = steps
    if network := network or LEARNERS[learner].network:
        settings["network"] = network
    for seed in seeds:
        folder = runs / env / learner / f"seed-{seed}"
        algorithm = LEARNERS[learner].algorithm
        fishworld.train(folder, algorithm=algorithm, seed=seed, device=device, **settings)
        print(f"Trained {folder}")


def score(
    learner: LearnerName,
    env: Env,
    /,
    scale: float | None = None,
    workers: int | None = None,
    runs: Path = RUNS,
    out: Path = ENTRIES,
) -> None:
    """Score all the seeds that `train` has made of a learner, and store its entry.

    Args:
        scale: the share of each scenario's episodes to play, in place of the protocol's
        workers: how many cores to use
        runs: as it was given to `train`
        out: the folder of entries
    """
    add(
        str(runs / env / learner),
        env,
        name=learner,
        track=LEARNERS[learner].track,
        description=LEARNERS[learner].description,
        trained_in=PROTOCOL,
        network=LEARNERS[learner].network,
        scale=scale,
        workers=workers,
        out=out,
        replace=True,
    )


def add(
    policy: str,
    env: Env,
    /,
    name: str,
    track: Track,
    description: str,
    trained_in: str | None = None,
    curves: tuple[Path, ...] = (),
    network: str | None = None,
    scale: float | None = None,
    workers: int | None = None,
    out: Path = ENTRIES,
    replace: bool = False,
) -> None:
    """Score any policy, and store it as an entry.

    Args:
        policy: a folder of seeds, a run folder, or module:attribute
        name: of the entry, in small letters, digits and hyphens
        track: what the policy was given
        description: a sentence or two
        trained_in: for a learner, "the protocol" or else its environments in a few words
        curves: a CSV file for each seed, if the policy is not a folder that has them
        network: module:Class, for runs that were trained with a network of your own
        scale: the share of each scenario's episodes to play, in place of the protocol's
        workers: how many cores to use
        out: the folder of entries
        replace: write over an entry of this name
    """
    path = entries.path_of(out, env, name)
    if path.exists() and not replace:
        raise BadValueError(f"{path} exists; choose another name, or add --replace")
    if network:
        introduce(network)
    played = policy_or_seeds(policy)

    folder = Path(policy)
    curve_files = curves or sorted(folder.glob("seed-*/curve.csv")) or [*folder.glob("curve.csv")]
    training = None
    if curve_files or trained_in or track != ENGINEERED:
        n_seeds = len(runs_of(played))
        if not trained_in or len(curve_files) != n_seeds:
            raise BadValueError(f"a learner needs --trained-in, and {n_seeds} files in --curves")
        training = scoring.training_of(curve_files, trained_in)

    entry = entries.Entry(name, env, track, description, fishworld.__version__, False, training)
    scale = scale or PROTOCOLS[env].scale
    entry = scoring.with_scores(entry, played, list(entries.suites_of(env)), scale, workers)
    entry = scoring.with_gains(entry, played, scale, workers)
    print(f"Wrote {entries.write_entry(entry, out)}, with the score {entry.overall[env]}")


def replay(
    envs: tuple[Env, ...] = tuple(PROTOCOLS),
    names: tuple[str, ...] = (),
    scale: float = 1.0,
    workers: int | None = None,
    out: Path = ENTRIES,
) -> None:
    """Score the package's own policies again, after a change that affects their results.

    Args:
        envs: only in these environments
        names: only these entries
        scale: multiply each scenario's number of episodes by this
        workers: how many cores to use
        out: the folder of entries
    """
    shipped = [each for each in entries.read_entries(out) if each.shipped and each.env in envs]
    if unknown := set(names) - {entry.name for entry in shipped}:
        raise BadValueError(f"no entry of a shipped policy is called {min(unknown)!r} there")
    for entry in shipped:
        if names and entry.name not in names:
            continue
        suites = list(entries.suites_of(entry.env))
        entry = scoring.with_scores(entry, entry.name, suites, scale, workers)
        if entry.gains:
            entry = scoring.with_gains(entry, entry.name, scale, workers)
        entry = dataclasses.replace(entry, fishworld=fishworld.__version__)
        print(f"Wrote {entries.write_entry(entry, out)}")


def page() -> None:
    """Check every stored entry, and build the page from them. Nothing is played."""
    write_page(entries.read_entries(ENTRIES), PAGE)


if __name__ == "__main__":
    commands = {command.__name__: command for command in (train, score, add, replay, page)}
    try:
        tyro.extras.subcommand_cli_from_dict(commands, description=__doc__)
    except (UsageError, PolicyError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
