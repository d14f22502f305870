"""Letting SIGTERM, which Slurm, Docker and `timeout` send, clean up as Ctrl-C does."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class _Terminated(KeyboardInterrupt):
    """SIGTERM has come. Whatever stops workers on Ctrl-C stops them on this too."""


@contextlib.contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """On SIGTERM, run the `finally` blocks inside this one before the process ends.

    A program that handles or ignores SIGTERM itself is left to do so.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second one must not stop the saving.
        raise _Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        # The first process of a container is not ended by a signal that it does not handle.
        raise SystemExit(128 + signal.SIGTERM) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
