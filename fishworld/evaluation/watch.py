"""`fishworld.watch`: a policy's episodes in a window, or as a video."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fishworld.checks import real_number
from fishworld.evaluation.plan import MAX_EPISODES, Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.protocols import Frame, PolicyLike
from fishworld.rendering.display import new_renderer
from fishworld.rendering.video import save_video
from fishworld.rendering.window import Window
from fishworld.settings import Settled

_USUAL = Settled("social")


def watch(
    policy: PolicyLike = _USUAL,
    out: str | os.PathLike[str] | None = None,
    *,
    episodes: int | None = None,
    fps: float | None = None,
    belief: str | None = None,
    **world: Any,
) -> None:
    """Show `policy` in a window until Escape, or save one episode in a new `.gif` or `.mp4` file.

    `belief` chooses a fish world's heat map: "social", "talk" or "unseen". The other arguments
    are those of `evaluate`, and so are the worlds that are played.
    """
    count = (1 if out else MAX_EPISODES) if episodes is None else episodes
    plan = dataclasses.replace(Plan.of(policy, episodes=count, **world), plain=True)
    fps = real_number("fps", plan.settings.game.fps if fps is None else fps, 0.1, 50)
    frames = (
        frame for episode in range(plan.episodes) for frame in _frames(plan, episode, belief, fps)
    )
    if out:
        save_video(Path(out).expanduser(), frames, fps)
    else:
        _show(frames, fps)


def _frames(plan: Plan, episode: int, belief: str | None, fps: float) -> Iterator[Frame]:
    rollout, title = (
        Rollout(plan, range(episode, episode + 1)),
        f"{plan.name[-24:]}, world {episode}",
    )
    renderer = new_renderer(rollout.env.unwrapped)
    renderer.suit(plan.name, belief)

    def frame() -> Frame:
        renderer.follow(rollout.timestep.observations[:1], rollout.first, rollout.first | True)
        return renderer.poster(0, title)

    for _ in rollout:
        yield frame()
    yield from itertools.repeat(frame(), max(round(fps), 1))


def _show(frames: Iterator[Frame], fps: float) -> None:
    with contextlib.closing(Window()) as window:
        window.open("save a video with --out FILE.gif or --out FILE.mp4")
        for frame in frames:
            paused = False
            while True:
                window.show(frame, fps)
                keys = window.keys()
                if "escape" in keys:
                    return
                paused ^= "space" in keys
                if not paused:
                    break
