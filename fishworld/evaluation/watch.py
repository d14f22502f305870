"""`fishworld.watch`: a policy's episodes in a notebook, in a window, or as a video."""

import base64
import contextlib
import html
import itertools
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.checks import real_number
from fishworld.evaluation.plan import MAX_EPISODES, Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.policies.named import Named
from fishworld.protocols import Frame, PolicyLike, Renderer
from fishworld.rendering.display import new_renderer
from fishworld.rendering.video import gif_bytes, save_video
from fishworld.rendering.window import Window

USUAL_POLICY = "social"
_LONGEST_NAME = 24


class Animation:
    """A policy's episodes. As the last value of a notebook's cell, it plays there.

    Elsewhere, call `show()` or `save()`. The episodes are played when their frames are needed.
    """

    def __init__(self, plan: Plan, fps: float, belief: str | None, endless: bool) -> None:
        self.fps = fps
        self._plan = plan
        self._belief = belief
        self._n_episodes_in_window = MAX_EPISODES if endless else plan.episodes
        self._begin(0)  # Refuse now whatever cannot be drawn.

    def frames(self) -> Iterator[Frame]:
        """Each frame as a [row, column, RGB] array. An episode's last is held for a second."""
        return self._frames(self._plan.episodes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new `.gif` or `.mp4` file."""
        save_video(Path(path).expanduser(), self.frames(), self.fps)

    def show(self) -> None:
        """Play in a window. Space pauses, and Escape quits."""
        with contextlib.closing(Window()) as window:
            window.open("save a video with watch(policy, out='FILE.gif')")
            self.play_in(window)

    def play_in(self, window: Window) -> None:
        """Play in a window that is open."""
        for frame in self._frames(self._n_episodes_in_window):
            paused = False
            while True:
                window.show(frame, self.fps)
                keys = window.pressed_keys()
                if "escape" in keys:
                    return
                paused ^= "space" in keys
                if not paused:
                    break

    def __repr__(self) -> str:
        return f"<Animation of {self._title}: call .show() for a window, or .save('FILE.gif')>"

    def _repr_html_(self) -> str:
        return f'<img src="data:image/gif;base64,{self._gif}" alt="{html.escape(self._title)}">'

    @cached_property
    def _gif(self) -> str:
        return base64.b64encode(gif_bytes(self.frames(), self.fps)).decode("ascii")

    @property
    def _title(self) -> str:
        return f"{self._plan.name} in {self._plan.settings.env}"

    def _begin(self, episode: int) -> tuple[Rollout, Renderer]:
        rollout = Rollout(self._plan, range(episode, episode + 1))
        renderer = new_renderer(rollout.env.unwrapped)
        renderer.suit(self._plan.name, self._belief)
        return rollout, renderer

    def _frames(self, n_episodes: int) -> Iterator[Frame]:
        return itertools.chain.from_iterable(map(self._frames_of, range(n_episodes)))

    def _frames_of(self, episode: int) -> Iterator[Frame]:
        rollout, renderer = self._begin(episode)
        title = f"{self._plan.name[-_LONGEST_NAME:]}, episode {episode}"

        def next_frame() -> Frame:
            moved = np.ones_like(rollout.first)
            renderer.follow(rollout.timestep.observations[:1], rollout.first, moved)
            return renderer.poster(0, title)

        for _ in rollout:
            yield next_frame()
        yield from itertools.repeat(next_frame(), max(round(self.fps), 1))


def watch(
    policy: PolicyLike = None,
    out: str | os.PathLike[str] | None = None,
    *,
    episodes: int | None = None,
    fps: float | None = None,
    belief: str | None = None,
    **arguments: Any,
) -> Animation | None:
    """An `Animation` of `policy`, which plays in a notebook and has `show()` for a window.

    With `out`, it is saved in that new `.gif` or `.mp4` file instead, and nothing is returned.
    Unless you give `episodes`, it has one episode, and a window goes on until Escape. The policy is
    "social" by default. `belief` chooses the heat map under the fish, such as "social", "talk" or
    "unseen". The other arguments are those of `evaluate`, and so are the episodes that are played.
    """
    policy = Named(USUAL_POLICY) if policy is None else policy
    plan = Plan.of(policy, episodes=1 if episodes is None else episodes, **arguments)
    fps = real_number("fps", plan.settings.game.fps if fps is None else fps, 0.1, 50)
    animation = Animation(plan, fps, belief, endless=episodes is None)
    if not out:
        return animation
    animation.save(out)
    return None
