"""`fishworld watch`: show a policy in a window, or save a video of it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from fishworld.cli.options import Playing, parse
from fishworld.evaluation.watch import USUAL_POLICY, watch
from fishworld.policies.named import Named
from fishworld.protocols import Policy
from fishworld.rendering.window import Window


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Show a policy in a window, or save it as a video. Space pauses, and Escape quits."""

    policy: Annotated[
        tyro.conf.Positional[str],
        tyro.conf.arg(metavar="POLICY", help_behavior_hint=f"(default: {USUAL_POLICY})"),
    ] = ""
    out: Path | None = None
    """a new .gif or .mp4 file to write, in place of the window"""
    fps: float | None = None
    """steps a second; by default 8 for fish and 1 for a signalling game"""
    belief: str | None = None
    """the heat map, such as social, talk or unseen; by default one that suits the policy"""

    def resolved(self, source: str) -> Policy:
        return super().resolved(source) if source else Named(USUAL_POLICY)


def main(arguments: list[str]) -> None:
    options, settings = parse("watch", Options, arguments)
    keywords = options.keywords() | settings
    animation = watch(out=options.out, fps=options.fps, belief=options.belief, **keywords)
    if animation is None:
        print(f"Saved {options.out}")
        return
    with contextlib.closing(Window()) as window:
        window.open("save a video with --out FILE.gif or --out FILE.mp4")
        animation.play_in(window)
