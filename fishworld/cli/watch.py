"""`fishworld watch`."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fishworld.baselines.signalling import game_for, make_player, plays_signalling
from fishworld.checks import MAX_SEED, real_number, whole_number
from fishworld.cli.options import Policy, parse, resolve_policy
from fishworld.envs.signalling import SignallingEnv
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.evaluation.evaluate import MAX_EPISODES
from fishworld.evaluation.following import Follower
from fishworld.evaluation.subject import Subject, describe
from fishworld.grid.settings import PolicyLike, WorldSettings
from fishworld.rendering import legend
from fishworld.rendering.picture import Frame
from fishworld.rendering.video import save_video
from fishworld.rendering.viewer import RENDER_METADATA, Viewer
from fishworld.rendering.window import Window

_BLIND_TO_OTHERS = ("random", "infotaxis", "lookahead", "sweep")


@dataclass(frozen=True)
class Options:
    """Show a policy in a window, or save it as a video. Space pauses, and Escape quits."""

    policy: Policy = "social"
    out: Path | None = None
    """a new .gif or .mp4 file to write, in place of the window"""
    env: str | None = None
    """an environment's id; by default the one that the policy is made for"""
    episodes: int | None = None
    """how many to show; by default one in a file, and no end of them in the window"""
    seed: int = 0
    """a fish meets the worlds that evaluate plays with this seed"""
    fps: float | None = None
    """steps a second; by default 8 for fish and 1 for a signalling game"""
    belief: Literal["social", "unseen"] | None = None
    """the heat map: a social fish's belief, or the cells not yet sensed; by default what suits"""
    deterministic: bool = False
    """a trained policy takes its likeliest action, and does not sample"""


def main(arguments: list[str]) -> None:
    options, settings = parse(
        "watch", Options, arguments, world=WorldSettings, game=SignallingSettings
    )
    whole_number("seed", options.seed, 0, MAX_SEED)
    usual = 1 if options.out else MAX_EPISODES
    count = usual if options.episodes is None else options.episodes
    episodes = range(whole_number("episodes", count, 1, MAX_EPISODES))
    policy = resolve_policy(options.policy)
    is_game = plays_signalling(policy, options.env)
    usual_fps = (SignallingEnv.metadata if is_game else RENDER_METADATA)["render_fps"]
    fps = real_number("fps", usual_fps if options.fps is None else options.fps, 0.1, 50)
    if is_game:
        frames = _conversations(policy, options, settings, episodes)
    else:
        frames = _searches(policy, options, settings, episodes, n_last=round(fps))
    if options.out:
        save_video(options.out, frames, fps)
        print(f"Saved {options.out}")
    else:
        _show(frames, fps)


def _searches(
    policy: PolicyLike, options: Options, settings: dict[str, Any], episodes: range, n_last: int
) -> Iterator[Frame]:
    subject = Subject.of(policy, 1, options.env, options.deterministic, **settings)
    heat_map = options.belief or ("unseen" if policy in _BLIND_TO_OTHERS else "social")
    viewer = Viewer(subject.world, "rgb_array", social=heat_map == "social")
    key = legend.key("first fish", heat_map, subject.world.n_decoys > 0)
    follower = Follower(subject)

    def frame(episode: int) -> Frame:
        viewer.follow(follower.report.observations[0])
        scene = follower.engine.scene(0)
        caption = f"{describe(policy)[-24:]}, world {episode}: {scene.caption()}"
        return legend.with_legend(viewer.render(scene), caption, key)

    for episode in episodes:
        for _ in follower.choices(options.seed, episodes[episode : episode + 1]):
            yield frame(episode)
        yield from itertools.repeat(frame(episode), max(n_last, 1))


def _conversations(
    policy: PolicyLike, options: Options, settings: dict[str, Any], episodes: range
) -> Iterator[Frame]:
    env_id, game = game_for(policy, options.env, settings)
    if not callable(policy):
        policy = make_player(policy, game, options.seed, options.deterministic)
    env = SignallingEnv(env_id, "rgb_array", **game.as_keywords())
    for episode in episodes:
        observation, _ = env.reset(seed=None if episode else options.seed)
        yield env.render()
        over = False
        while not over:
            observation, _, over, _, _ = env.step(policy(observation))
            yield env.render()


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
