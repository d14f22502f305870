"""The table of the papers' values against ours, and the one rule for whether they agree."""

import math
from typing import NamedTuple

from fishworld.evaluation.results import Estimate, Result, with_error

N_ERRORS = 2
ROUGHLY = 0.05
"""How far off a value may be that its paper gives as "about" so much."""
_NUMERICAL = 1e-4


class Comparison(NamedTuple):
    quantity: str
    paper: str
    ours: float
    stderr: float | None
    """None for a value that was calculated, not sampled."""
    sample: str
    agrees: bool

    @property
    def ours_as_text(self) -> str:
        if self.stderr is None:
            return f"{round(self.ours, 4) + 0:.5g}"
        return with_error(self.ours, self.stderr)


def against(
    quantity: str,
    printed: float,
    ours: Estimate | float,
    sample: str = "exact",
    *,
    about: bool = False,
    printed_stderr: float = 0.0,
) -> Comparison:
    """They agree within two standard errors of their difference, or 5% of a rough value."""
    mean, stderr = ours[:2] if isinstance(ours, Estimate) else (ours, None)
    chance = N_ERRORS * math.hypot(stderr or 0, printed_stderr)
    allowed = max(chance, ROUGHLY * abs(printed) * about, _NUMERICAL)
    paper = f"{'about ' * about}{round(printed, 4):.5g}"
    return Comparison(quantity, paper, mean, stderr, sample, bool(abs(mean - printed) <= allowed))


def search_time(
    quantity: str, printed: float, result: Result, trials: int, *, about: bool = False
) -> Comparison:
    """The paper gives no errors, but its number of `trials` and our spread imply one."""
    assert result.search_times is not None
    implied = float(result.search_times.std()) / math.sqrt(trials)
    sample = worlds(result.episodes)
    return against(quantity, printed, result.figure, sample, about=about, printed_stderr=implied)


def positive(quantity: str, ours: Estimate, sample: str) -> Comparison:
    """A paper's claim that something is above zero, which holds if we find it clearly so."""
    holds = ours.mean > N_ERRORS * ours.stderr
    return Comparison(quantity, "above 0", ours.mean, ours.stderr, sample, holds)


def our_claim(quantity: str, ours: Estimate, sample: str) -> Comparison:
    """The same for a figure of our own, where no paper has a value."""
    return positive(quantity, ours, sample)._replace(paper="none; we test for above 0")


def difference(first: Estimate, second: Estimate) -> Estimate:
    """The error treats them as independent. Shared seeds make it a little too wide, if anything."""
    stderr = math.hypot(first.stderr, second.stderr)
    return Estimate(first.mean - second.mean, stderr, min(first.count, second.count))


def worlds(*episodes: int) -> str:
    return " and ".join(f"{count:,}" for count in episodes) + " worlds"
