"""`fishworld reproduce`: plot the papers' figures, and compare our values with theirs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from fishworld.cli.options import RayAddress, WorkerCount, parse
from fishworld.cli.output import print_table
from fishworld.papers.reproduce import FIGURES, reproduce

_NAMES = f"any of {', '.join(FIGURES)}; all by default"


@dataclass(frozen=True)
class Options:
    """Plot the figures of both papers, save their data, and compare our values with theirs."""

    out: Path
    """the folder to write in; no file in it is overwritten"""
    figures: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(help=_NAMES)] = ()
    seed: int = 0
    """the same seed gives the same numbers, on any number of workers"""
    scale: float = 1.0
    """multiplies every number of episodes: 4 halves the errors"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, _ = parse("reproduce", Options, arguments, game=False)
    comparisons = reproduce(
        options.out,
        options.figures,
        seed=options.seed,
        scale=options.scale,
        workers=options.workers,
        ray=options.ray,
        progress=True,
    )
    rows = []
    for figure, its_comparisons in comparisons.items():
        for each in its_comparisons:
            agrees = "yes" if each.agrees else "no"
            rows.append((figure, each.quantity, each.paper, each.ours_as_text, each.sample, agrees))
    header = ["figure", "quantity", "paper", "ours ± standard error", "sample", "agrees"]
    print_table(f"The papers against us, seed {options.seed}", header, rows)
    print(f"The plots, their data and this table are in {options.out}")
