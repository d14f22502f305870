"""Everything that a run has learned so far, and how it is kept in a run folder."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.training.learner import Tensors

_FILE = "checkpoint"
_CURVE = "curve"

Logs = dict[int, dict[str, float]]
"""For each count of steps, the numbers that were logged there, by name."""


class Point(NamedTuple):
    """A point of the learning curve: an evaluation on validation episodes."""

    steps: int
    seconds: float
    mean: float
    stderr: float
    episodes: int
    truncated: float
    """The share of scores that the step limit cut short. If it is not 0, the mean is a bound."""

    @classmethod
    def of(cls, numbers: Iterable[float]) -> "Point":
        steps, seconds, mean, stderr, episodes, truncated = map(float, numbers)
        return cls(int(steps), seconds, mean, stderr, int(episodes), truncated)


class LoggedPoint(Point):
    """What a `callback` gets: the latest point, with all that was logged since the last call."""

    logs: Logs


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """All that a run needs in order to go on."""

    snapshots: dict[str, Tensors]
    """For each role, its networks and optimiser."""
    actors: dict[str, Tensors]
    """For each role, its policy alone."""
    curve: list[Point]
    team_curves: dict[str, list[Point]] = dataclasses.field(default_factory=dict)

    @property
    def steps(self) -> int:
        return int(self.curve[-1].steps) if self.curve else 0

    @property
    def seconds(self) -> float:
        return self.curve[-1].seconds if self.curve else 0.0

    def write(self, run: RunFolder) -> None:
        """One atomic file holds all of it. The policies' own files are copies."""
        curves = {_CURVE: self.curve} | {f"{_CURVE}/{k}": v for k, v in self.team_curves.items()}
        tensors = {
            name: np.array(curve, np.float64).reshape(-1, len(Point._fields))
            for name, curve in curves.items()
        }
        for part in ("snapshots", "actors"):
            for role, group in getattr(self, part).items():
                tensors |= {f"{part}/{role}/{name}": value for name, value in group.items()}
        run.write_tensors(_FILE, tensors)

    @classmethod
    def read(cls, run: RunFolder) -> "Checkpoint":
        if not run.has_tensors(_FILE):
            raise RunFolderError(
                f"{run.path} has no {_FILE}.safetensors, so it cannot be resumed: resume the run "
                "that it is a part of, or start a new one with it as init"
            )
        tensors = run.read_tensors(_FILE)
        parts: dict[str, dict[str, Tensors]] = {"snapshots": {}, "actors": {}}
        try:
            curve = _points(tensors.pop(_CURVE))
            team_curves = {}
            for path, value in sorted(tensors.items()):
                part, role, *name = path.split("/", 2)
                if part == _CURVE:
                    team_curves[role] = _points(value)
                else:
                    parts[part].setdefault(role, {})["".join(name)] = value
        except (KeyError, ValueError) as error:
            raise RunFolderError(f"{run.path} has a foreign checkpoint: {error!r}") from error
        return cls(parts["snapshots"], parts["actors"], curve, team_curves)


def _points(table: NDArray[Any]) -> list[Point]:
    return [Point.of(row) for row in table]
