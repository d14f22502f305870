"""What the module of a figure provides, and what it is given."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.results import Estimate
from fishworld.grid.settings import MAX_STEPS
from fishworld.papers.comparison import Comparison

Row = dict[str, object]
Tasks = Mapping[Any, Callable[[], Any]]


@dataclasses.dataclass(frozen=True)
class Sampling:
    seed: int
    scale: float
    """Every sample is this many times its usual size."""

    def episodes(self, usual: int) -> int:
        return max(round(self.scale * usual), N_GROUPS)

    def keywords(self, usual: int) -> dict[str, Any]:
        """For `evaluate` or `analyse`: one core, and no search cut short."""
        episodes = self.episodes(usual)
        return {"episodes": episodes, "seed": self.seed, "workers": 1, "max_steps": MAX_STEPS}


class Experiment(Protocol):
    """The last three functions take the tasks' outcomes, under the tasks' keys."""

    def tasks(self, sampling: Sampling, /) -> Tasks:
        """Independent, picklable pieces of work."""

    def table(self, outcomes: Any, /) -> list[Row]:
        """The plotted data."""

    def compare(self, outcomes: Any, /) -> list[Comparison]: ...

    def draw(self, outcomes: Any, figure: Any, /) -> None: ...


def columns(name: str, estimate: Estimate) -> Row:
    return {name: estimate.mean, f"{name}_stderr": estimate.stderr}
