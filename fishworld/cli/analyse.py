"""`fishworld analyse`."""

import contextlib
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fishworld.cli.options import Playing, RayAddress, WorkerCount, parse
from fishworld.cli.output import print_json, print_table
from fishworld.evaluation.analyse import UndersampledWarning, analyse
from fishworld.evaluation.analysis import Analysis
from fishworld.files import new_file


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Measure how many bits a policy's moves tell about where the food is."""

    save_likelihood: Path | None = None
    """a new .npy file for the policy's likelihood table, which --likelihood reads"""
    json: bool = False
    """print the whole result as JSON, with the trade-off between information and progress"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("analyse", Options, arguments)
    path = options.save_likelihood
    with (
        new_file(path) if path else contextlib.nullcontext() as draft,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UndersampledWarning)
        analysis = analyse(
            workers=options.workers,
            ray=options.ray,
            progress=True,
            **options.keywords(),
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
