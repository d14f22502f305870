"""The look that all figures share."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fishworld.checks import import_extra
from fishworld.evaluation.results import Estimate
from fishworld.rendering import palette

COLOURS = (palette.BLUE, palette.VERMILION, palette.GREEN, palette.PURPLE, palette.ORANGE)
MARKERS = "os^Dv"
REFERENCE = {"color": palette.GREY, "linestyle": "--", "linewidth": 1}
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
}


@contextlib.contextmanager
def new_figure() -> Iterator[Any]:
    """A figure that needs no display, whatever the user's own matplotlib settings are."""
    with import_extra("matplotlib.style", "plot").context(["default", _SETTINGS]):
        yield import_extra("matplotlib.figure", "plot").Figure()


def series(
    axes: Any, xs: ArrayLike, estimates: Iterable[Estimate], number: int, **options: Any
) -> None:
    """Means with error bars. Each `number` has its own marker as well as its own colour."""
    means, errors, _ = np.array(list(estimates)).T
    look = {"color": COLOURS[number], "marker": MARKERS[number], "elinewidth": 1}
    axes.errorbar(xs, means, errors, **look | options)


def footnote(figure: Any, text: str) -> None:
    figure.supxlabel(text, x=0.99, ha="right", fontsize=8, color=palette.GREY)
