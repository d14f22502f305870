"""A window that shows frames, for `render_mode="human"`, `watch` and `play`."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import import_extra
from fishworld.errors import UsageError

_KEY_REPEAT_MS = (300, 90)


class NoDisplayError(UsageError, RuntimeError):
    """A window was asked for on a machine with no screen."""


class Window:
    """A pygame window, which opens at the first frame. Copies and pickles start closed."""

    def __init__(self) -> None:
        self._pygame: Any = None
        self._clock: Any = None

    def __reduce__(self) -> tuple[type["Window"], tuple[()]]:
        return Window, ()

    def open(self, alternative: str = "use render_mode 'rgb_array' or 'ansi'") -> None:
        """Open it. If there is no display, the error suggests `alternative`."""
        if self._pygame is not None:
            return
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        pygame = import_extra("pygame", "render")
        advice = f"there is no display for a window; {alternative}"
        try:
            pygame.display.init()
        except pygame.error as error:
            raise NoDisplayError(advice) from error
        # With no screen, SDL silently draws to memory unless a driver was asked for.
        is_invisible = pygame.display.get_driver() in ("offscreen", "dummy")
        if is_invisible and not os.environ.get("SDL_VIDEODRIVER"):
            pygame.display.quit()
            raise NoDisplayError(advice)
        pygame.display.set_caption("Fishworld")
        pygame.key.set_repeat(*_KEY_REPEAT_MS)
        self._pygame = pygame
        self._clock = pygame.time.Clock()

    def show(self, frame: NDArray[np.uint8], fps: float) -> None:
        """Show a frame, and wait for as long as keeps the rate at `fps`."""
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

    def pressed_keys(self) -> list[str]:
        """The names of the keys pressed since the last call. Closing the window is "escape"."""
        pygame = self._pygame
        return [
            "escape" if event.type == pygame.QUIT else pygame.key.name(event.key)
            for event in pygame.event.get()
            if event.type in (pygame.QUIT, pygame.KEYDOWN)
        ]

    def close(self) -> None:
        if self._pygame is not None:
            self._pygame.display.quit()
            self._pygame = None
