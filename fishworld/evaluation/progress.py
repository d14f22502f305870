"""The progress bar behind every `progress=True`."""

import contextlib
from collections.abc import Callable, Iterator

from tqdm import tqdm

_FORMAT = "{desc}: {percentage:3.0f}%|{bar:30}| {elapsed} elapsed, {remaining} left"
_SECONDS_BETWEEN_UPDATES = 0.5


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # Otherwise tqdm starts a thread that outlives the bar.


@contextlib.contextmanager
def progress_bar(label: str, total: float, shown: bool) -> Iterator[Callable[[float], None]]:
    """Show a bar on standard error, and yield a function that takes the amount done so far.

    The bar is one line of plain text, so it works alike in a terminal and in a notebook.
    """
    if not shown:
        yield lambda done: None
        return
    with _Bar(
        desc=label,
        total=total,
        bar_format=_FORMAT,
        mininterval=_SECONDS_BETWEEN_UPDATES,
        miniters=0,
    ) as bar:
        yield lambda done: bar.update(min(done, total) - bar.n)
