"""Rendering as the four adapters share it."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from fishworld import checks
from fishworld.envs.signalling import conversation
from fishworld.envs.signalling.batch import Simulator
from fishworld.envs.signalling.scene import Scene, scene_of
from fishworld.envs.signalling.state import BETWEEN
from fishworld.kernels.vectors import Integers
from fishworld.rendering.window import Window

RENDER_MODES = ("human", "rgb_array", "ansi")
FRAMES_PER_SECOND = 1


def render_metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}


class Display:
    def __init__(self, mode: str | None) -> None:
        self.mode = checks.one_of("render_mode", mode, (None, *RENDER_MODES))
        self._window = Window()
        self._endings: dict[int, Scene] = {}

    def remember_endings(self, simulator: Simulator) -> None:
        """Keep conversations that have just ended, or the next deal would hide Bob's action."""
        if self.mode is not None:
            rows = np.flatnonzero(simulator.turns == BETWEEN).tolist()
            self._endings = {row: scene_of(simulator, row) for row in rows}

    def forget(self, rows: Integers) -> None:
        if self._endings:
            for row in rows.tolist():
                self._endings.pop(row, None)

    def render(self, simulator: Simulator, row: int = 0) -> Any:
        if self.mode is None:
            return None
        if not simulator.has_begun:
            raise ResetNeeded("call reset() before render()")
        scene = self._endings.get(row) or scene_of(simulator, row)
        if self.mode == "ansi":
            return conversation.text(scene)
        if self.mode == "rgb_array":
            return conversation.picture(scene)
        self._window.show(conversation.picture(scene), FRAMES_PER_SECOND)
        return None

    def refresh(self, simulator: Simulator) -> None:
        """In human mode, show the first game without being asked."""
        if self.mode == "human":
            self.render(simulator)

    def close(self) -> None:
        self._window.close()
