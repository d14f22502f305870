"""Running the figures, and writing their plots, their data and the comparison with the papers."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fishworld import __version__
from fishworld.checks import MAX_SEED, import_extra, one_of, real_number, whole_number
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.progress import progress_bar
from fishworld.files import new_file, write_csv, write_json
from fishworld.papers import (
    crowding,
    fig2,
    fig4,
    fig5,
    fig6,
    fig7,
    honesty,
    scrounging,
    similarity,
    topics,
)
from fishworld.papers.comparison import Comparison
from fishworld.papers.experiment import Experiment, Sampling
from fishworld.papers.gaussian_example import ATTENTIONS, BELIEFS
from fishworld.rendering.style import new_figure, save

FIGURES: dict[str, Experiment] = {
    "fig2": fig2,
    "fig4": fig4,
    "fig5": fig5,
    "fig6": fig6,
    "fig7": fig7,
    "crowding": crowding,
    "entropic1": BELIEFS,
    "entropic2": ATTENTIONS,
    "scrounging": scrounging,
    "topics": topics,
    "similarity": similarity,
    "honesty": honesty,
}

_FORMAT = 1
_PLOT_SUFFIXES = (".png", ".pdf")
_COMPARISON = "comparison.csv"
_MANIFEST = "manifest.json"


def reproduce(
    out: str | os.PathLike[str],
    figures: Iterable[str] = (),
    *,
    seed: int = 0,
    scale: float = 1.0,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> dict[str, list[Comparison]]:
    """Write the named `figures`, or all, into the folder `out`, and return their comparisons.

    `scale` multiplies every sample. No file is overwritten, and a failed run leaves none.
    """
    asked = [figures] if isinstance(figures, str) else figures
    known = [one_of("a figure", name, FIGURES) for name in asked]
    names = list(dict.fromkeys(known or FIGURES))
    seed = whole_number("seed", seed, 0, MAX_SEED)
    scale = real_number("scale", scale, 0.01, 100)
    pool = Workers(workers, ray)
    folder = Path(out).expanduser()
    import_extra("matplotlib", "plot")

    files = [name + suffix for name in names for suffix in (".csv", *_PLOT_SUFFIXES)]
    files += [_COMPARISON, _MANIFEST]
    with contextlib.ExitStack() as stack:
        # Every file is claimed before any work, so that a name in use is refused at once.
        drafts = {file: stack.enter_context(new_file(folder / file)) for file in files}
        outcomes = _run(names, Sampling(seed, scale), pool, progress)
        for name in names:
            _write_figure(name, outcomes[name], drafts)

        comparisons = {name: FIGURES[name].compare(outcomes[name]) for name in names}
        rows = [{"figure": name, **row._asdict()} for name in names for row in comparisons[name]]
        write_csv(drafts[_COMPARISON], rows)
        made_by = {"format": _FORMAT, "fishworld": __version__, "seed": seed, "scale": scale}
        write_json(drafts[_MANIFEST], made_by | {"figures": names})
    return comparisons


def _run(
    names: list[str], sampling: Sampling, pool: Workers, progress: bool
) -> dict[str, dict[Any, Any]]:
    """Run the tasks of all the figures in one pool. Returns each figure's outcomes, by key."""
    tasks = {}
    for name in names:
        for key, task in FIGURES[name].tasks(sampling).items():
            tasks[name, key] = task

    outcomes: dict[str, dict[Any, Any]] = {name: {} for name in names}
    with progress_bar("reproducing", len(tasks), progress) as show:
        finished = zip(tasks, pool.map(list(tasks.values())), strict=True)
        for n_finished, ((name, key), outcome) in enumerate(finished, start=1):
            outcomes[name][key] = outcome
            show(n_finished)
    return outcomes


def _write_figure(name: str, outcomes: dict[Any, Any], drafts: dict[str, Path]) -> None:
    """Write one figure's data and plots."""
    experiment = FIGURES[name]
    write_csv(drafts[f"{name}.csv"], experiment.table(outcomes))
    with new_figure() as figure:
        experiment.draw(outcomes, figure)
        for suffix in _PLOT_SUFFIXES:
            save(figure, drafts[name + suffix])
