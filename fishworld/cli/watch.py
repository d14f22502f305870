"""`fishworld watch`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from fishworld.cli.options import Playing, parse
from fishworld.evaluation.watch import watch
from fishworld.settings import Settled

_USUAL = Settled("social")


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Show a policy in a window, or save it as a video. Space pauses, and Escape quits."""

    policy: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="POLICY")] = _USUAL
    out: Path | None = None
    """a new .gif or .mp4 file to write, in place of the window"""
    fps: float | None = None
    """steps a second; by default 8 for fish and 1 for a signalling game"""
    belief: Literal["social", "talk", "unseen"] | None = None
    """the heat map: a belief, or the cells not yet sensed; by default what suits"""


def main(arguments: list[str]) -> None:
    options, settings = parse("watch", Options, arguments)
    watch(out=options.out, fps=options.fps, belief=options.belief, **options.keywords(), **settings)
    if options.out:
        print(f"Saved {options.out}")
