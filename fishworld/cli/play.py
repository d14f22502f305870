"""`fishworld play`: a person steers one fish with the keyboard."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.actions import ActionCheck
from fishworld.checks import seed_or_entropy
from fishworld.cli.options import parse
from fishworld.envs.making import from_keywords
from fishworld.errors import BadValueError
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.scenarios import world_of
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import REFUSE, REFUSED, BatchedEnv, Frame, Player
from fishworld.rendering.window import Window

_FRAMES_PER_SECOND = 30
_ONLY_INSTANCE = np.ones(1, np.bool_)


@dataclass(frozen=True)
class Options:
    """Be a fish, seeing only what a fish sees. The window lists the keys, and Escape quits."""

    env: str | None = None
    """a fish environment's id"""
    scenario: str | None = None
    """take the settings from this scenario, which must have one focal fish"""
    seed: int | None = None
    """the same seed gives the same episodes; by default they are new each time"""
    memory: bool = False
    """also show which cells you have sensed or, where fish talk, your talk belief"""


class _Episodes:
    """One episode after another, which advance as keys are pressed."""

    def __init__(self, env: BatchedEnv, player: Player, seed: int) -> None:
        self.scores: list[float] = []
        """The person's score in each episode that has ended."""
        self.any_cut_short = False
        self._env = env
        self._player = player
        self._out = env.new_timestep()
        self._check = ActionCheck(env.action_space, env.action_help)
        env.seed(_ONLY_INSTANCE, environment_streams(seed, 1))
        self._begin()

    def _begin(self) -> None:
        self._env.reset(_ONLY_INSTANCE)
        self._env.observe(_ONLY_INSTANCE, self._out)
        self._player.see(self._out.observations[0].copy())
        self._caption = f"{self._player.instructions} Escape quits."

    def press(self, key: str) -> None:
        """Act, if the key is an action, or begin the next episode if this one is over."""
        action = self._player.press(key)
        if self._env.running()[0]:
            if action is not None:
                self._act(action)
        elif action is None and key in ("return", "space"):
            self._begin()

    def _act(self, action: Any) -> None:
        env = self._env
        actions = self._check.many([action], (1,))
        if env.step(actions, self._out, REFUSE, True) == REFUSED:
            self._check.explain(env, actions, REFUSE)
        self._player.see(self._out.observations[0].copy())
        while env.running()[0] and not env.active()[0, 0]:  # Let the other fish finish.
            env.step(actions, self._out, REFUSE, True)
        scores = env.scores()
        score = scores.values[0, 0].item()
        cut_short = bool(scores.cut_short[0, 0])
        self._caption = f"Your {env.settings.game.metric.name}: {round(score, 2):,.15g}."
        if not env.running()[0]:
            self.scores.append(score)
            self.any_cut_short |= cut_short
            self._caption += (
                f" {'Out of time' if cut_short else 'Done'}! Enter begins a new episode."
            )

    def frame(self) -> Frame:
        return self._player.picture(self._caption)


def main(arguments: list[str]) -> None:
    options, settings = parse("play", Options, arguments)
    env_id, settings = world_of(options.scenario, options.env, settings)
    env_id = env_id or registry.DEFAULT_ID
    game = registry.game(env_id)
    seed = seed_or_entropy(options.seed)
    if game.player is None:
        playable = ", ".join(env for env in registry.ids() if registry.game(env).player)
        raise BadValueError(f"{env_id} has no player, so it cannot be played; try {playable}")
    env = from_keywords(env_id, 1, settings, many=False)
    player = registry.load(game.player)(env.settings, options.memory)
    with contextlib.closing(Window()) as window:
        window.open("play needs one, but `fishworld watch --out FILE.gif` saves a video without")
        episodes = _Episodes(env, player, seed)
        _play_until_escape(episodes, window)
    if episodes.scores:
        listed = ", ".join(str(round(score, 2)) for score in episodes.scores)
        mean = Estimate.of(episodes.scores).bounded(below=episodes.any_cut_short)
        print(f"Your {game.metric.name}s: {listed}. Mean: {mean}.")
        if yardstick := player.yardstick():
            print(yardstick)


def _play_until_escape(episodes: _Episodes, window: Window) -> None:
    frame = episodes.frame()
    while True:
        window.show(frame, _FRAMES_PER_SECOND)
        for key in window.pressed_keys():
            if key == "escape":
                return
            episodes.press(key)
            frame = episodes.frame()
