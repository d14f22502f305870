"""What `fishworld.analyse` returns for fish: how much their moves and words tell, in bits.

The numbers in brackets are those of equations in Salge and Polani's paper on digested information.
"""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.search.likelihood import likelihood_from_counts, pool_symmetries
from fishworld.baselines.tables import OffsetMap, offsets
from fishworld.evaluation.collective import Collective
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.speech import Speech
from fishworld.evaluation.tables import Table, Tabular
from fishworld.evaluation.word_information import WordsAbout
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, ROW_STEP, Torus, steps_to_sense
from fishworld.information.divergences import mutual_information
from fishworld.information.relevant import Strategy, relevant_information, trade_off
from fishworld.protocols import SEARCH_TIME, Metric

Counts = NDArray[np.int64]
"""[..., move, row, column] of the food, with the fish at `(rows // 2, columns // 2)`.

If any fish stayed where it was, that is a fifth move.
"""

Row = tuple[str, object, str]
"""A quantity's name, its value and its unit."""

ACTIVITIES = ("feeding", "searching")
"""The keys of `Analysis.speech`: for steps with the food in the fish's square, and for the rest."""

_FORMAT = 4
"""Of `as_json`. It has every key of format 3, `words_about`, and the `relation` of a bound."""

# The limits of `undersampled`.
_LEAST_MEAN_COUNT = 5
_NULL_ERRORS = 4
_LARGE_NULL = 0.1
_ROUNDING_ERROR = 1e-10


def after_moving(maps: NDArray[Any]) -> NDArray[Any]:
    """[..., move, row, column] maps, re-centred on the cell that each move leads to."""
    moved = [
        np.roll(maps[..., move, :, :], (-ROW_STEP[move], -COLUMN_STEP[move]), (-2, -1))
        for move in range(maps.shape[-3])
    ]
    return np.stack(moved, axis=-3)


def bits_in_moves(counts: NDArray[Any]) -> float:
    """I(move; offset) of one table of counts, with no correction."""
    return mutual_information(counts.reshape(len(counts), -1), base=2)


def distances_to_sense(torus: Torus) -> NDArray[np.int64]:
    """[row, column]: the fewest moves after which food at each offset is sensed."""
    return np.asarray(steps_to_sense(torus, *offsets(torus)))


def progress_of_moves(torus: Torus, n_moves: int = N_MOVES) -> OffsetMap:
    """[move, row, column]: by how many steps a move brings the food nearer to being sensed."""
    steps = distances_to_sense(torus)
    steps_after = [
        np.roll(steps, (ROW_STEP[move], COLUMN_STEP[move]), (0, 1)) for move in range(n_moves)
    ]
    return np.asarray(steps - np.array(steps_after), np.float64)


@dataclasses.dataclass(frozen=True, repr=False)
class Analysis(Tabular):
    """What a policy's moves and words tell, and how its fish swim together.

    An offset is the food's position relative to the fish. Estimates of information are corrected
    for bias, and every error is over episodes.
    """

    policy: str
    env: str
    settings: dict[str, Any]
    seed: int
    episodes: int
    information: Estimate
    """I(move; the food's offset after the move): what a neighbour who sees the move learns."""
    information_before: Estimate
    """I(move; the food's offset before the move): what the fish knew when it chose."""
    null: Estimate
    """`information` for the same paths with the food shuffled, so 0 unless a bias is left."""
    metric: Metric
    score: Estimate
    """The mean search time or return, as `evaluate` gives it."""
    truncated: float
    collective: dict[str, Collective | None]
    """The three below, by name. Each is None if the focal fish were always alone."""
    speech: dict[str, Speech | None]
    """What is said while "feeding" and while "searching". Each is None without words."""
    words_about: dict[str, WordsAbout]
    """What a word tells about each part of the observation that `analyse` was asked about."""
    torus: Torus
    counts: Counts
    """[group of episodes, move, row, column]: the food's offsets before each move."""

    def __post_init__(self) -> None:
        for name in ("information", "information_before"):  # The correction can overshoot zero.
            estimate = getattr(self, name)
            object.__setattr__(self, name, estimate.mapped(max(estimate.mean, 0.0), slope=1))

    @property
    def search_time(self) -> Estimate | None:
        return self.score if self.metric == SEARCH_TIME else None

    @property
    def alignment(self) -> Collective | None:
        """The cosine between a focal fish's move and that of each fish that moves in its square."""
        return self.collective["alignment"]

    @property
    def nearest_neighbour_distance(self) -> Collective | None:
        """In moves, from a focal fish to the nearest other, while any is left."""
        return self.collective["nearest_neighbour_distance"]

    @property
    def local_density(self) -> Collective | None:
        """How many other fish are in a focal fish's square."""
        return self.collective["local_density"]

    @property
    def n_moves(self) -> int:
        return int(self.counts.sum())

    @property
    def undersampled(self) -> bool:
        """Whether there are too few moves, for a grid of this size, to trust the correction."""
        too_few = self.n_moves < _LEAST_MEAN_COUNT * self.counts[0].size
        # A few fish that are stuck in loops inflate the null's error along with the null.
        is_large = abs(self.null.mean) > _LARGE_NULL * self.information.mean
        n_errors = _NULL_ERRORS / 2 if is_large else _NULL_ERRORS
        return too_few or abs(self.null.mean) > n_errors * self.null.stderr + _ROUNDING_ERROR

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
        counts = after_moving(self.counts.sum(axis=0)[:N_MOVES])
        return likelihood_from_counts(self.torus, pool_symmetries(counts) if symmetric else counts)

    @cached_property
    def progress(self) -> Estimate:
        """The policy's utility: how many steps nearer to the food a move brings it, on average."""

        def mean_progress(counts: Counts) -> float:
            return float(np.average(self._utility, weights=counts))

        return jackknife(mean_progress, self.counts, self.score.worlds)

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
        return progress_of_moves(self.torus, self.counts.shape[1])

    @property
    def _decision(self) -> tuple[OffsetMap, Counts]:
        """The utility of each offset and move, and how often the policy met each offset."""
        utilities = self._utility.reshape(len(self._utility), -1).T
        frequencies = self.counts.sum(axis=(0, 1)).ravel()
        return utilities, frequencies

    def __str__(self) -> str:
        return f"{self.information} bit"

    def __repr__(self) -> str:
        return repr(self.table())

    @property
    def title(self) -> str:
        sample = f"{self.n_moves:,} moves in {self.episodes:,} episodes"
        return f"{self.policy} in {self.env}, seed {self.seed}: {sample}"

    def table(self) -> Table:
        """The figures that `fishworld analyse` prints."""
        return Table(self.title, ["quantity", "value", "unit"], self.rows())

    def rows(self) -> list[Row]:
        """The quantity, value and unit of each line that `fishworld analyse` prints."""
        rows = [*self._rows_of_moves(), *self._rows_of_the_school(), *self._rows_of_words()]
        return [(name, value, unit) for name, value, unit in rows if value is not None]

    def _rows_of_moves(self) -> Iterator[Row]:
        yield "I(move; food offset after the move)", self.information, "bit"
        yield "I(move; food offset before the move)", self.information_before, "bit"
        yield "null, with the food shuffled", self.null, "bit"
        yield "I(one cell; food), exact", float(f"{self.cell_information:.4g}"), "bit"
        yield self.metric.name, self.score, "moves" if self.search_time else ""
        if self.search_time:
            yield "truncated", float(f"{100 * self.truncated:.3g}"), "%"
        yield "progress towards the food", self.progress, "steps a move"
        yield "least information for that progress", round(self.needed.bits, 4), "bit"
        yield "relevant information, for the best progress", round(self.relevant.bits, 4), "bit"

    def _rows_of_the_school(self) -> Iterator[Row]:
        for name, measure, unit in (
            ("alignment", self.alignment, "cosine"),
            ("nearest-neighbour distance", self.nearest_neighbour_distance, "moves"),
            ("local density", self.local_density, "fish a square"),
        ):
            if measure is not None:
                yield name, measure.observed, unit
                yield "  for independent fish", measure.independent, unit
                yield "  excess", measure.excess, unit

    def _rows_of_words(self) -> Iterator[Row]:
        for activity, speech in self.speech.items():
            if speech is not None:
                yield f"speaks while {activity}", speech.speaks, "of steps"
                yield "  and says what is true", speech.true, "of words"
        for part, words in self.words_about.items():
            yield f"I(word; {part})", words.information, "bit"
            yield f"I(word; whether {part} is shown)", words.presence_information, "bit"
            yield f"speaks when {part} is shown", words.speaks_when_shown, "of steps"
            yield f"speaks when {part} is not shown", words.speaks_otherwise, "of steps"

    def as_json(self) -> dict[str, Any]:
        """Everything but the raw counts, as `fishworld analyse --json` prints it."""
        plain = ("policy", "env", "settings", "seed", "episodes", "n_moves", "truncated")
        estimates = ("information", "information_before", "null", "progress")
        return {
            "format": _FORMAT,
            **{name: getattr(self, name) for name in plain},
            "undersampled": self.undersampled,
            **{name: getattr(self, name).as_json() for name in estimates},
            **{name: _as_json(measure) for name, measure in self.collective.items()},
            **{f"speech_while_{name}": _as_json(each) for name, each in self.speech.items()},
            "words_about": {part: _as_json(words) for part, words in self.words_about.items()},
            self.metric.name.replace(" ", "_"): self.score.as_json(),
            "cell_information": self.cell_information,
            "relevant_information": self.relevant.bits,
            "needed_information": self.needed.bits,
            "trade_off": [{"progress": at.utility, "bits": at.bits} for at in self.trade_off()],
        }


def _as_json(estimates: Collective | Speech | WordsAbout | None) -> dict[str, Any] | None:
    if estimates is None:
        return None
    return {
        name: None if estimate is None else estimate.as_json()
        for name, estimate in estimates._asdict().items()
    }
