"""A window that shows frames, for `render_mode="human"`."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.settings.checks import import_extra


class NoDisplayError(RuntimeError):
    """A window was asked for on a machine with no screen."""


class Window:
    """Opens at the first frame. Copies and pickles start closed."""

    def __init__(self) -> None:
        self._pygame: Any = None
        self._clock: Any = None

    def __reduce__(self) -> tuple[type["Window"], tuple[()]]:
        return Window, ()

    def open(self) -> None:
        if self._pygame is not None:
            return
        pygame = import_extra("pygame", "render")
        advice = "there is no display for a window; use render_mode 'rgb_array' or 'ansi'"
        try:
            pygame.display.init()
        except pygame.error as error:
            raise NoDisplayError(advice) from error
        # With no screen, SDL silently draws to memory unless a driver was asked for.
        if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get(
            "SDL_VIDEODRIVER"
        ):
            pygame.display.quit()
            raise NoDisplayError(advice)
        pygame.display.set_caption("Fishworld")
        self._pygame, self._clock = pygame, pygame.time.Clock()

    def show(self, frame: NDArray[np.uint8], fps: float) -> None:
        self.open()
        pygame = self._pygame
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.get_size():
            screen = pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(fps)

    def close(self) -> None:
        if self._pygame is not None:
            self._pygame.display.quit()
            self._pygame = None
