"""Evaluating a training method as one policy, from runs that differ only in their seed."""

import csv
import uuid
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

from fishworld.baselines.learned.run_folder import DESCRIPTION, RunFolder
from fishworld.baselines.learned.stored_settings import is_baseline
from fishworld.errors import BadTypeError, BadValueError, DoesNotFitError
from fishworld.evaluation.results import Result
from fishworld.policies import resolve
from fishworld.policies.mixture import first_named
from fishworld.policies.named import as_named
from fishworld.protocols import Actor, Policy, PolicyLike


class Seeds(Policy):
    """Policies that one method gave for several seeds, in a list or by name.

    `evaluate` and `benchmark` play each one, and give their mean, with an error over both seeds
    and episodes. They treat the folder that `train(seeds=...)` writes in the same way.
    """

    def __init__(
        self, runs: Iterable[PolicyLike] | Mapping[Any, PolicyLike], name: str = "seeds"
    ) -> None:
        if isinstance(runs, str) or not isinstance(runs, Iterable):
            raise BadTypeError(f"Seeds takes a list of policies, not {runs!r:.80}")
        labelled = runs.items() if isinstance(runs, Mapping) else enumerate(runs)
        self.runs = {str(label): resolve.policy(each) for label, each in labelled}
        if len(self.runs) < 2:
            raise BadValueError(f"an error over seeds needs two policies, not {len(self.runs)}")
        self.name = name
        self.identity: Hashable = uuid.uuid4()
        """Results that share it are paired seed by seed."""

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        raise DoesNotFitError(f"{self.name} is several policies; give one of its runs here")


def policy_or_seeds(source: PolicyLike) -> Policy:
    """As `fishworld.policy`, but a folder of seeds becomes `Seeds`."""
    policy = resolve.policy(source)
    named = as_named(policy)
    if named is None or not named.source:
        return policy
    folder, team = Path(named.source).expanduser(), ""
    if folder.match("team-*") and not folder.exists():  # It stands for that team in every seed.
        folder, team = folder.parent, folder.name
    # Sorting by length first puts seed-10 after seed-9.
    run_folders = sorted(folder.glob("seed-*/"), key=lambda path: (len(path.name), path.name))
    if not run_folders or (folder / DESCRIPTION).exists():
        return policy
    if is_baseline(named.source):
        if not isinstance(source, str):
            return policy
        raise BadValueError(
            f"{source!r} is both a baseline's name and a folder of seeds here; write './{source}' "
            "for the folder, or rename it"
        )
    if not team:
        RunFolder.open(run_folders[0]).refuse_if_teams(within=folder)
    runs = {
        each.name.removeprefix("seed-"): resolve.policy(
            each / team, deterministic=named.deterministic
        )
        for each in run_folders
    }
    if len(runs) == 1:
        return next(iter(runs.values()))
    _refuse_unfinished(run_folders)
    seeds = Seeds(runs, policy.name)
    seeds.identity = identity_of(run_folders)  # So that rival teams are paired seed by seed.
    return seeds


def identity_of(folders: Iterable[Path]) -> Hashable:
    """What results from these run folders share, so that they are paired seed by seed."""
    return tuple(str(each.resolve()) for each in folders)


def runs_of(policy: Policy) -> dict[str, Policy]:
    """The runs of `Seeds`, by name. Any other policy is its own single run."""
    return policy.runs if isinstance(policy, Seeds) else {policy.name: policy}


def first_run(policy: Policy) -> Policy:
    """The member of seeds or of a mixture that decides in which environment they all play."""
    return first_named(runs_of(policy).values()) or policy


def pooled(policy: Policy, results: Mapping[str, Result]) -> Result:
    """The policy's result, from one for each of its `runs_of`."""
    if isinstance(policy, Seeds):
        return Result.of_seeds(results, policy.identity, policy.name)
    return results[policy.name]


def _refuse_unfinished(paths: list[Path]) -> None:
    """An interrupted training leaves some seeds behind, and their mean would be misleading."""
    for run in map(RunFolder.open, paths):
        budget = run.training.get("steps")
        curve = run.path / "curve.csv"
        if not budget or run.training.get("minutes") or not curve.exists():
            continue
        points = csv.DictReader(curve.read_text("utf-8-sig").splitlines())
        steps = max((int(point["steps"]) for point in points), default=0)
        if steps < budget:
            raise BadValueError(
                f"{run.path} has trained for {steps:,} of its {budget:,} steps; resume "
                f"{run.path.parent}, or give the folder of one seed"
            )
