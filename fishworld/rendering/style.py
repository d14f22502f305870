"""The look that all Matplotlib figures share."""

import contextlib
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from fishworld.checks import import_extra
from fishworld.files import write_atomically
from fishworld.rendering.palette import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION

COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
MARKERS = "os^DvP<X>*h"
REFERENCE = {"color": GREY, "linestyle": "--", "linewidth": 1}
ERROR_NOTE = "Error bars: ± 1 standard error"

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
    "text.parse_math": False,  # Users' names stay text.
}


@contextlib.contextmanager
def new_figure() -> Iterator[Any]:
    """A figure that needs no display, whatever the user's own matplotlib settings are."""
    with import_extra("matplotlib.style", "plot").context(["default", _SETTINGS]):
        yield import_extra("matplotlib.figure", "plot").Figure()


def save(figure: Any, path: Path) -> None:
    """Write a figure whole, in the format that the path's suffix names."""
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


def footnote(figure: Any, text: str) -> None:
    figure.supxlabel(text, x=0.99, ha="right", fontsize=8, color=GREY)
