"""The render modes, for any environment whose `Game` has a renderer."""

from typing import Any

from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.errors import BadValueError
from fishworld.protocols import BatchedEnv, Game, Mask, Renderer
from fishworld.rendering.window import Window
from fishworld.settings import Settings

RENDER_MODES = ("ansi", "rgb_array", "human")


def render_metadata(settings: Settings | None = None) -> dict[str, Any]:
    """Gymnasium's `metadata` for an environment with these settings or, without them, for any."""
    if settings is None:
        return {"render_modes": list(RENDER_MODES), "render_fps": Game.fps}
    modes = RENDER_MODES if settings.game.renderer else ()
    return {"render_modes": list(modes), "render_fps": settings.game.fps}


def new_renderer(env: BatchedEnv) -> Renderer:
    game: Game = env.settings.game
    if game.renderer is None:
        raise BadValueError(f"{env.settings.env} cannot be drawn: give its Game a renderer")
    return game.renderer(env)


class Display:
    """Renders a batch in one of the render modes, on behalf of an interface such as Gymnasium's."""

    def __init__(self, env: BatchedEnv, mode: str) -> None:
        self._mode = one_of("render_mode", mode, RENDER_MODES)
        self._renderer = new_renderer(env)
        self._window = Window()
        self._fps = env.settings.game.fps

    def follow(self, observations: NDArray[Any], first: Mask, moved: Mask) -> None:
        """Call this after every reset and step, with each instance's first observation."""
        self._renderer.follow(observations, first, moved)
        if self._mode == "human":
            self.render(0)

    def render(self, envs: int | range) -> Any:
        """One text or frame, or a tuple of them. A window shows the first instance only."""
        if self._mode == "human":
            return self._window.show(self._renderer.picture(0), self._fps)
        draw = self._renderer.text if self._mode == "ansi" else self._renderer.picture
        return draw(envs) if isinstance(envs, int) else tuple(map(draw, envs))

    def close(self) -> None:
        self._window.close()
