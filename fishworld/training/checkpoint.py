"""Everything that a run has learned so far, and how it is kept in a run folder."""

import dataclasses
from typing import NamedTuple

import numpy as np

from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.training.learner import Tensors

_FILE = "checkpoint"
_CURVE = "curve"


class Point(NamedTuple):
    """A point of the learning curve: an evaluation on validation episodes."""

    steps: int
    seconds: float
    mean: float
    stderr: float
    episodes: int
    truncated: float


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    snapshots: dict[str, Tensors]
    """For each role, its networks and optimiser."""
    actors: dict[str, Tensors]
    """For each role, its policy alone."""
    curve: list[Point]

    @property
    def steps(self) -> int:
        return int(self.curve[-1].steps) if self.curve else 0

    @property
    def seconds(self) -> float:
        return self.curve[-1].seconds if self.curve else 0.0

    def write(self, run: RunFolder) -> None:
        """One atomic file holds all of it. The policies' own files are copies."""
        tensors = {_CURVE: np.array(self.curve, np.float64).reshape(-1, len(Point._fields))}
        for part in ("snapshots", "actors"):
            for role, group in getattr(self, part).items():
                tensors |= {f"{part}/{role}/{name}": value for name, value in group.items()}
        run.write_tensors(_FILE, tensors)
        for role, weights in self.actors.items():
            run.write_tensors(role, weights)

    @classmethod
    def read(cls, run: RunFolder) -> "Checkpoint":
        tensors = run.read_tensors(_FILE)
        parts: dict[str, dict[str, Tensors]] = {"snapshots": {}, "actors": {}}
        try:
            curve = [
                Point(int(steps), seconds, mean, stderr, int(episodes), truncated)
                for steps, seconds, mean, stderr, episodes, truncated in tensors.pop(
                    _CURVE
                ).tolist()
            ]
            for path, value in tensors.items():
                part, role, name = path.split("/", 2)
                parts[part].setdefault(role, {})[name] = value
        except (KeyError, ValueError) as error:
            raise RunFolderError(f"{run.path} has a foreign checkpoint: {error!r}") from error
        return cls(parts["snapshots"], parts["actors"], curve)
