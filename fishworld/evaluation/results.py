"""What an evaluation returns."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.errors import BadValueError
from fishworld.protocols import SEARCH_TIME, Metric


class Estimate(NamedTuple):
    """A mean over independent samples. It prints as the mean ± one standard error."""

    mean: float
    stderr: float
    count: int  # type: ignore[assignment]

    @classmethod
    def of(cls, samples: ArrayLike) -> "Estimate":
        values = np.asarray(samples, np.float64)
        spread = values.std(ddof=1) if len(values) > 1 else math.nan
        return cls(float(values.mean()), float(spread / math.sqrt(len(values))), len(values))

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval, from Student's t."""
        from scipy.special import stdtrit  # Slow to import, and most evaluations do not need it.

        return float(stdtrit(self.count - 1, 0.975)) * self.stderr

    @property
    def interval_95(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    def __str__(self) -> str:
        return with_error(self.mean, self.stderr)

    def as_json(self) -> dict[str, Any]:
        return {"mean": self.mean, "stderr": json_number(self.stderr)}


class Figure(Estimate):
    """An estimate, and how truncated searches qualify it."""

    relation = "="
    """One of =, ≥ and ≤, or ≈ for a difference of two lower bounds."""

    @classmethod
    def bounded(cls, samples: ArrayLike, below: bool, above: bool = False) -> "Figure":
        """Truncation may have put the mean `below` the truth, or `above` it."""
        figure = cls(*Estimate.of(samples))
        figure.relation = [["=", "≤"], ["≥", "≈"]][below][above]
        return figure

    @property
    def estimate(self) -> Estimate:
        return Estimate(*self)

    def __str__(self) -> str:
        return f"{self.relation} {self.estimate}".removeprefix("= ")


def with_error(mean: float, error: float) -> str:
    """Two significant digits of the error, and as many places of the mean."""
    if not math.isfinite(error):
        return f"{mean:.4g} ± ?"
    places = min(max(1 - math.floor(math.log10(error)), 0), 6) if error else 2
    return f"{mean:z.{places}f} ± {error:.{places}f}"


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """A policy's mean search time, or its mean return."""

    policy: str
    env: str
    settings: dict[str, Any] = dataclasses.field(repr=False)
    seed: int
    actions: str | None
    """For a trained policy, "sampled" or "deterministic"."""
    metric: Metric = dataclasses.field(repr=False)
    scores: NDArray[Any] = dataclasses.field(repr=False)
    """[episode, focal agent]"""
    truncated: float
    """The share of searches that `max_steps` cut short."""
    worlds: dict[str, Any] = dataclasses.field(repr=False)
    """What two results must share to have met the same worlds."""
    groups: dict[str, "Result"] = dataclasses.field(default_factory=dict, repr=False)
    """With `groups=True`, the result of the "focal" fish and of each policy among the others."""
    episodes: int = dataclasses.field(init=False)
    mean: float = dataclasses.field(init=False)
    """A lower bound if any search was truncated."""
    stderr: float = dataclasses.field(init=False)
    """Over episodes, since the agents of one are not independent."""

    def __post_init__(self) -> None:
        for name, value in zip(
            ("mean", "stderr", "episodes"), Estimate.of(self.samples), strict=True
        ):
            object.__setattr__(self, name, value)

    @property
    def samples(self) -> NDArray[np.float64]:
        """The independent values whose mean is `mean`: one for each episode."""
        return self.scores.mean(axis=1)  # type: ignore[no-any-return]

    @property
    def search_times(self) -> Any:
        """[world, focal fish], if that is what the game measures."""
        return self.scores if self.metric == SEARCH_TIME else None

    @property
    def returns(self) -> Any:
        """[world, focal fish] in any other fish world, and [episode] in a game of one agent."""
        if self.metric == SEARCH_TIME:
            return None
        return (
            self.scores
            if "n_focal" in self.settings or self.scores.shape[1] > 1
            else self.scores[:, 0]
        )

    @property
    def figure(self) -> Figure:
        return Figure.bounded(self.samples, self.truncated > 0)

    @property
    def interval_95(self) -> tuple[float, float]:
        return self.figure.interval_95

    def __sub__(self, other: "Result") -> Figure:
        """The difference of the means, with its error from the differences world by world."""
        if not isinstance(other, Result):
            return NotImplemented
        for name, mine in self.worlds.items():
            if mine != (theirs := other.worlds.get(name)):
                raise BadValueError(
                    f"these results are from different worlds ({name} is {mine!r:.40} in one and "
                    f"{theirs!r:.40} in the other), so they cannot be subtracted in pairs"
                )
        is_cut = (each.truncated > 0 and other is not self for each in (self, other))
        return Figure.bounded(self.samples - other.samples, *is_cut)

    def __str__(self) -> str:
        return str(self.figure)

    def as_json(self) -> dict[str, Any]:
        names = "policy", "env", "settings", "seed", "episodes", "actions", "truncated"
        values = {name: getattr(self, name) for name in (*names, "search_times", "returns")}
        values["groups"] = {
            name: group.figure.as_json()
            | {"truncated": group.truncated, "n_agents": group.scores.shape[1]}
            for name, group in self.groups.items()
        } or None
        return self.figure.as_json() | {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in values.items()
            if value is not None
        }
