"""Finished runs beside their baselines and controls, on episodes that training never saw."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Estimate, Result, json_number
from fishworld.evaluation.seeds import identity_of
from fishworld.files import write_json
from fishworld.policies.named import Named
from fishworld.training.assignment import job_in

FORMAT = {"format": "fishworld-training-report", "version": 3}
"""All versions have the same keys. The errors across seeds left out the episodes in version 1, and
counted the noise of each seed in each episode twice in version 2."""


@dataclasses.dataclass(frozen=True)
class Report:
    """The table that `fishworld train` ends with."""

    results: dict[str, Result]
    across_seeds: dict[str, Estimate]
    """Means of several runs, with errors over the seeds and the episodes that they share."""
    bound: float | None
    """In Fishworld, the best search time without social information."""

    def write(self, folder: Path) -> None:
        results = {
            label: {
                "mean": result.mean,
                "stderr": json_number(result.stderr),
                "truncated": result.truncated,
                "episodes": result.episodes,
                "seed": result.seed,
            }
            for label, result in self.results.items()
        }
        summaries = {
            label: {**_figures(estimate), "margin_95": estimate.margin}
            for label, estimate in self.across_seeds.items()
        }
        content = {"results": results, "across_seeds": summaries, "non_social_bound": self.bound}
        write_json(folder / "report.json", FORMAT | content)


def _figures(estimate: Estimate) -> dict[str, Any]:
    bound = {} if estimate.relation == "=" else {"relation": estimate.relation}
    return {"mean": estimate.mean, "stderr": estimate.stderr, "count": estimate.count, **bound}


def discard_report(run: Path) -> None:
    """Before a run's weights change. The report of several seeds stands beside their folders."""
    is_a_seed = run.resolve().name.startswith("seed-")
    for folder in [run, run.resolve().parent] if is_a_seed else [run]:
        with contextlib.suppress(FileNotFoundError):
            if str(FORMAT["format"]).encode() in (folder / "report.json").read_bytes():
                (folder / "report.json").unlink()


def report(folders: Sequence[Path], **evaluation: Any) -> Report:
    """Evaluate runs that differ in their seed alone. `evaluation` is passed to `evaluate`."""
    runs = [RunFolder.open(folder) for folder in folders]
    job = job_in(runs[0])

    def score(policy: Any, **changes: Any) -> Result:
        values = job.settings.as_keywords() | changes
        return evaluate(policy, env=job.settings.env, **evaluation, **values)

    groups = job.trials({f"seed {run.training['seed']}": run.path for run in runs}, score)
    results = {
        f"{group}: {name}": result
        for group, members in groups.items()
        for name, result in members.items()
    }
    results |= {name: score(Named(name)) for name in job.baselines}
    # Only a group with one result for each run is an independent sample.
    across_seeds = {
        group: Result.of_seeds(members, identity_of(folders), group).figure
        for group, members in groups.items()
        if len(runs) > 1 and all(name.startswith("seed ") for name in members)
    }
    return Report(results, across_seeds, job.bound)
