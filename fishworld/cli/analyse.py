"""`fishworld analyse`."""

import contextlib
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fishworld.cli.options import Policy, RayAddress, WorkerCount, parse, resolve_policy
from fishworld.cli.output import print_json, print_table
from fishworld.evaluation.analyse import UndersampledWarning, analyse
from fishworld.evaluation.analysis import Analysis
from fishworld.files import new_file
from fishworld.grid.settings import WorldSettings


@dataclass(frozen=True)
class Options:
    """Measure how many bits a policy's moves tell about where the food is."""

    policy: Policy
    env: str | None = None
    """a world's id; by default Fishworld-v0, or the one that a run folder trained in"""
    episodes: int | None = None
    """how many worlds; by default as many as evaluate plays"""
    seed: int = 0
    """policies meet the same worlds for the same seed"""
    deterministic: bool = False
    """a trained policy takes its likeliest action, and does not sample"""
    save_likelihood: Path | None = None
    """a new .npy file for the policy's likelihood table, which --likelihood reads"""
    json: bool = False
    """print the whole result as JSON, with the trade-off between information and progress"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("analyse", Options, arguments, world=WorldSettings)
    path = options.save_likelihood
    with (
        new_file(path) if path else contextlib.nullcontext() as draft,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UndersampledWarning)
        analysis = analyse(
            resolve_policy(options.policy),
            env=options.env,
            episodes=options.episodes,
            seed=options.seed,
            deterministic=options.deterministic,
            workers=options.workers,
            ray=options.ray,
            progress=True,
            **settings,
        )
        if draft:
            with draft.open("wb") as file:
                np.save(file, analysis.likelihood())
    if options.json:
        print_json(analysis.as_json())
    else:
        _print(analysis)
    for warning in caught:
        print(f"fishworld: warning: {warning.message}", file=sys.stderr)


def _print(analysis: Analysis) -> None:
    bound = "≥ " if analysis.truncated else ""
    rows = [
        ("I(move; food offset after the move)", analysis.information, "bit"),
        ("I(move; food offset before the move)", analysis.information_before, "bit"),
        ("null, with the food shuffled", analysis.null, "bit"),
        ("I(one cell; food), exact", f"{analysis.cell_information:.4g}", "bit"),
        ("search time", f"{bound}{analysis.search_time}", "moves"),
        ("truncated", f"{100 * analysis.truncated:.3g}", "%"),
        ("progress towards the food", analysis.progress, "steps a move"),
        ("least information for that progress", f"{analysis.needed.bits:.4f}", "bit"),
        ("relevant information, for the best progress", f"{analysis.relevant.bits:.4f}", "bit"),
    ]
    title = (
        f"{analysis.policy} in {analysis.env}, seed {analysis.seed}: "
        f"{analysis.n_moves:,} moves in {analysis.episodes:,} worlds"
    )
    print_table(title, ["quantity", "value ± standard error", "unit"], rows)
