"""The contract between a figure's module and `reproduce`, which runs it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.results import Estimate
from fishworld.grid.settings import MAX_STEPS
from fishworld.papers.comparison import Comparison

Row = dict[str, object]
"""A line of a figure's CSV file, by column. The column "worlds" holds a number of episodes."""
Tasks = Mapping[Any, Callable[[], Any]]


@dataclasses.dataclass(frozen=True)
class Sampling:
    """The seed and the size of the samples that the user asked for."""

    seed: int
    scale: float
    """Every sample is this many times its usual size."""

    def episodes(self, usual: int) -> int:
        """A figure's usual sample at this scale, but never too small for a standard error."""
        return max(round(self.scale * usual), N_GROUPS)

    def keywords(self, usual: int) -> dict[str, Any]:
        """The keywords for `evaluate` or `analyse`: one core, and no search cut short."""
        episodes = self.episodes(usual)
        return {"episodes": episodes, "seed": self.seed, "workers": 1, "max_steps": MAX_STEPS}


class Experiment(Protocol):
    """A figure. Its tasks run first, and the other three functions get their outcomes by key."""

    def tasks(self, sampling: Sampling, /) -> Tasks:
        """Independent, picklable pieces of work."""

    def table(self, outcomes: Any, /) -> list[Row]:
        """The plotted data."""

    def compare(self, outcomes: Any, /) -> list[Comparison]:
        """The paper's values and claims, each beside ours."""

    def draw(self, outcomes: Any, figure: Any, /) -> None:
        """Draw on an empty Matplotlib figure."""


def columns(name: str, estimate: Estimate) -> Row:
    """An estimate as two columns: its mean and its standard error."""
    return {name: estimate.mean, f"{name}_stderr": estimate.stderr}
