"""What `fishworld.analyse` returns: how much a policy's moves tell about the food, in bits."""

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.likelihood import likelihood_from_counts, pool_symmetries
from fishworld.baselines.tables import OffsetMap, offsets
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.results import Estimate, json_number
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, ROW_STEP, Torus, steps_to_sense
from fishworld.information.mutual import mutual_information
from fishworld.information.relevant import Strategy, relevant_information, trade_off

Counts = NDArray[np.int64]
"""[..., move, row, column] of the food, with the fish at `(rows // 2, columns // 2)`."""

_FORMAT = 1
_LEAST_MEAN_COUNT = 5
_NULL_ERRORS = 4


def after_moving(maps: NDArray[Any]) -> NDArray[Any]:
    """[..., move, row, column] maps, re-centred on the cell that each move leads to."""
    moved = [
        np.roll(maps[..., move, :, :], (-ROW_STEP[move], -COLUMN_STEP[move]), (-2, -1))
        for move in range(N_MOVES)
    ]
    return np.stack(moved, axis=-3)


def bits_in_moves(counts: NDArray[Any]) -> float:
    """I(move; offset) of one table of counts, with no correction."""
    return mutual_information(counts.reshape(N_MOVES, -1), base=2)


def distances_to_sense(torus: Torus) -> NDArray[np.int64]:
    """[row, column]: the fewest moves after which food at each offset is sensed."""
    return np.asarray(steps_to_sense(torus, *offsets(torus)))


def progress_of_moves(torus: Torus) -> OffsetMap:
    """[move, row, column]: by how many steps a move brings the food nearer to being sensed."""
    steps = distances_to_sense(torus)
    then = [np.roll(steps, (ROW_STEP[move], COLUMN_STEP[move]), (0, 1)) for move in range(N_MOVES)]
    return np.asarray(steps - np.array(then), np.float64)


@dataclasses.dataclass(frozen=True)
class Analysis:
    """Estimates of information are corrected for bias, and every error is over worlds."""

    policy: str
    env: str
    settings: dict[str, Any] = dataclasses.field(repr=False)
    seed: int
    episodes: int
    information: Estimate
    """I(move; the food's offset after the move): what a neighbour who sees the move learns."""
    information_before: Estimate
    """I(move; the food's offset before the move): what the fish knew when it chose."""
    null: Estimate
    """`information` for the same paths with the food shuffled, so 0 unless a bias is left."""
    search_time: Estimate
    """A lower bound if any search was truncated."""
    truncated: float
    torus: Torus = dataclasses.field(repr=False)
    counts: Counts = dataclasses.field(repr=False)
    """[group of worlds, move, row, column]: the food's offsets before each move."""

    def __post_init__(self) -> None:
        for name in ("information", "information_before"):  # The correction can overshoot zero.
            estimate = getattr(self, name)
            object.__setattr__(self, name, estimate._replace(mean=max(estimate.mean, 0.0)))

    @property
    def n_moves(self) -> int:
        return int(self.counts.sum())

    @property
    def undersampled(self) -> bool:
        """Whether there are too few moves, for a world of this size, to trust the correction."""
        too_few = self.n_moves < _LEAST_MEAN_COUNT * self.counts[0].size
        return too_few or abs(self.null.mean) > _NULL_ERRORS * self.null.stderr

    @property
    def cell_information(self) -> float:
        """I(whether one cell holds food; the food's position), exactly (4.14)."""
        n_cells = self.torus.rows * self.torus.columns
        # The cell's state follows from the position, so the other positions can be lumped.
        return mutual_information(np.diag([1, n_cells - 1]), base=2)

    def likelihood(self, *, symmetric: bool = False) -> OffsetMap:
        """P(move | the food's offset after it), for the `likelihood` setting of social fish.

        `symmetric` pools mirror images, which is right only if the policy has no favourite turn.
        """
        counts = after_moving(self.counts.sum(axis=0))
        return likelihood_from_counts(self.torus, pool_symmetries(counts) if symmetric else counts)

    @cached_property
    def progress(self) -> Estimate:
        """The policy's utility: how many steps nearer to the food a move brings it, on average."""
        return jackknife(lambda counts: np.average(self._utility, weights=counts), self.counts)

    @cached_property
    def relevant(self) -> Strategy:
        """The least information with which every move would be a best one (3.4)."""
        return relevant_information(*self._decision)

    @cached_property
    def needed(self) -> Strategy:
        """The least information with which any strategy matches this one's `progress` (3.6)."""
        level = min(self.progress.mean, self.relevant.utility)
        return relevant_information(*self._decision, level=level)

    def trade_off(self, n_points: int = 21) -> list[Strategy]:
        """The least information for each progress, from a blind strategy's to the best (3.6)."""
        return trade_off(*self._decision, n_points=n_points)

    @cached_property
    def _utility(self) -> OffsetMap:
        return progress_of_moves(self.torus)

    @property
    def _decision(self) -> tuple[OffsetMap, Counts]:
        """The utility of each offset and move, and how often the policy met each offset."""
        return self._utility.reshape(N_MOVES, -1).T, self.counts.sum(axis=(0, 1)).ravel()

    def __str__(self) -> str:
        return f"{self.information} bit"

    def as_json(self) -> dict[str, Any]:
        plain = ("policy", "env", "settings", "seed", "episodes", "n_moves", "truncated")
        values = {name: getattr(self, name) for name in (*plain, "undersampled")}
        for name in ("information", "information_before", "null", "search_time", "progress"):
            mean, stderr, _ = getattr(self, name)
            values[name] = {"mean": mean, "stderr": json_number(stderr)}
        return {
            "format": _FORMAT,
            **values,
            "cell_information": self.cell_information,
            "relevant_information": self.relevant.bits,
            "needed_information": self.needed.bits,
            "trade_off": [{"progress": at.utility, "bits": at.bits} for at in self.trade_off()],
        }
