"""The render modes, for any game that has a renderer."""

from typing import Any

from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.errors import BadValueError
from fishworld.protocols import BatchedEnv, Mask, Renderer
from fishworld.rendering.window import Window

RENDER_MODES = ("ansi", "rgb_array", "human")


def render_metadata(settings: Any = None) -> dict[str, Any]:
    """Of a game with these settings, or of any."""
    modes = RENDER_MODES if settings is None or settings.game.renderer else ()
    return {"render_modes": list(modes), "render_fps": settings.game.fps if settings else 8}


def new_renderer(env: BatchedEnv) -> Renderer:
    if env.settings.game.renderer is None:
        raise BadValueError(f"{env.settings.env} cannot be drawn: give its Game a renderer")
    return env.settings.game.renderer(env)  # type: ignore[no-any-return]


class Display:
    def __init__(self, env: BatchedEnv, mode: str) -> None:
        self._mode = one_of("render_mode", mode, RENDER_MODES)
        self._renderer, self._window, self._fps = new_renderer(env), Window(), env.settings.game.fps

    def follow(self, observations: NDArray[Any], first: Mask, moved: Mask) -> None:
        self._renderer.follow(observations, first, moved)
        if self._mode == "human":
            self.render(0)

    def render(self, envs: int | range) -> Any:
        """One text or frame, or a tuple of them. A window shows the first environment only."""
        if self._mode == "human":
            return self._window.show(self._renderer.picture(0), self._fps)
        draw = self._renderer.text if self._mode == "ansi" else self._renderer.picture
        return draw(envs) if isinstance(envs, int) else tuple(map(draw, envs))

    def close(self) -> None:
        self._window.close()
