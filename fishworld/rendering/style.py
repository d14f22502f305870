"""The look that all of our Matplotlib figures share, and helpers to draw and save them."""

import contextlib
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from fishworld.checks import import_extra
from fishworld.files import write_atomically
from fishworld.rendering.palette import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION

COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
MARKERS = "os^DvP<X>*h"
REFERENCE = {"color": GREY, "linestyle": "--", "linewidth": 1}
"""The look of a line that is there for comparison, such as zero or a baseline's score."""
ERROR_NOTE = "Error bars: ± 1 standard error"

_MOST_DECADES = 12
"""A logarithmic axis labels every power of ten, if it spans no more than about this many."""
_SETTINGS = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "errorbar.capsize": 2,
    "figure.constrained_layout.use": True,
    "figure.figsize": (6, 3.8),
    "font.size": 9.5,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # Journals refuse the default Type 3 fonts.
    "savefig.dpi": 150,
    "text.parse_math": False,  # Otherwise, a $ in a user's name for a policy starts a formula.
}


@contextlib.contextmanager
def new_figure() -> Iterator[Any]:
    """A new figure in our style. Draw and save it inside the `with` block.

    It needs no display, and ignores the user's own Matplotlib settings.
    """
    styles = import_extra("matplotlib.style", "plot")
    figures = import_extra("matplotlib.figure", "plot")
    with styles.context(["default", _SETTINGS]):
        yield figures.Figure()


def save(figure: Any, path: Path) -> None:
    """Write a figure in the format that the path's suffix names, never leaving half a file."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:])
    write_atomically(path, picture.getvalue())


def look(number: int) -> dict[str, Any]:
    """The options of `errorbar` that give a series its own marker and its own colour."""
    colour = COLOURS[number % len(COLOURS)]
    marker = MARKERS[number % len(MARKERS)]
    return {"color": colour, "marker": marker, "elinewidth": 1}


def series(
    axes: Any, xs: ArrayLike, estimates: Iterable[Iterable[float]], number: int, **options: Any
) -> None:
    """Plot the means of some estimates with their error bars, in the look of series `number`."""
    means, errors, _ = zip(*estimates, strict=True)
    axes.errorbar(xs, means, errors, **look(number) | options)


def use_log_scale(axes: Any, axis: Literal["x", "y"], multiples: Sequence[float] = (1,)) -> None:
    """Make an axis logarithmic, with labels at these multiples of each power of ten.

    The labels are plain numbers. Matplotlib's own are formulas, which our style would print raw.
    """
    ticker = import_extra("matplotlib.ticker", "plot")
    axes.set(**{f"{axis}scale": "log"})
    getattr(axes, f"{axis}axis").set(
        major_locator=ticker.LogLocator(subs=multiples, numticks=_MOST_DECADES),
        major_formatter="{x:g}",
        minor_formatter=ticker.NullFormatter(),
    )


def footnote(figure: Any, text: str) -> None:
    """Write a small grey note in the figure's lower right corner."""
    figure.supxlabel(text, x=0.99, ha="right", fontsize=8, color=GREY)
