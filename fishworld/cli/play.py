"""`fishworld play`."""

import contextlib
from dataclasses import dataclass

from fishworld.checks import seed_or_entropy
from fishworld.cli.options import parse
from fishworld.envs.single import FishworldEnv
from fishworld.evaluation.bounds import non_social_bound
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.scenarios import world_of
from fishworld.registry import DEFAULT_ID
from fishworld.rendering.first_person import FirstPerson
from fishworld.rendering.window import Window

_ARROWS = ("up", "right", "down", "left")
"""In the order of the actions."""
_FRAMES_PER_SECOND = 30


@dataclass(frozen=True)
class Options:
    """Search for the food with the arrow keys, seeing only what a fish sees. Escape quits."""

    env: str | None = None
    """a fish world's id"""
    scenario: str | None = None
    """take the world from this scenario, which must have one focal fish"""
    seed: int | None = None
    """the same seed gives the same worlds; by default they are new each time"""
    memory: bool = False
    """also show which cells you have sensed, as an infotaxis fish remembers them"""


class _Game:
    def __init__(self, env: FishworldEnv, seed: int, memory: bool) -> None:
        self._env, self._view = env, FirstPerson(env.settings, memory)
        self.search_times: list[int] = []
        self.n_truncated = 0
        self._begin(seed)

    def _begin(self, seed: int | None) -> None:
        observation, _ = self._env.reset(seed=seed)
        self._over = False
        self.frame = self._view.see(observation, "Find the food with the arrow keys. Escape quits.")

    def press(self, key: str) -> None:
        if self._over and key == "space":
            self._begin(None)
        elif not self._over and key in _ARROWS:
            observation, _, found, truncated, info = self._env.step(_ARROWS.index(key))
            caption = f"Moves: {info['search_time']}."
            self._over = found or truncated
            if self._over:
                self.search_times.append(info["search_time"])
                self.n_truncated += truncated
                ending = "You found the food!" if found else "Out of time."
                caption += f" {ending} Space begins a new world."
            self.frame = self._view.see(observation, caption)


def main(arguments: list[str]) -> None:
    options, settings = parse("play", Options, arguments)
    env_id, settings = world_of(options.scenario, options.env, settings)
    env, seed = FishworldEnv(env=env_id or DEFAULT_ID, **settings), seed_or_entropy(options.seed)
    with contextlib.closing(Window()) as window:
        window.open("play needs one, but `fishworld watch --out FILE.gif` saves a video without")
        game, keys = _Game(env, seed, options.memory), list[str]()
        while "escape" not in keys:
            window.show(game.frame, _FRAMES_PER_SECOND)
            keys = window.keys()
            for key in keys:
                game.press(key)
    if game.search_times:
        mean = f"{'≥ ' if game.n_truncated else ''}{Estimate.of(game.search_times)}"
        print(f"Your search times: {', '.join(map(str, game.search_times))}. Mean: {mean}.")
        print(f"Without social information, the best mean is {non_social_bound(env.settings):.2f}.")
