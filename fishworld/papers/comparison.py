"""The rows that set a paper's value beside ours, and the one rule for whether the two agree."""

import math
from typing import NamedTuple

from fishworld.evaluation.results import Estimate, Result, with_error

N_ERRORS = 2
"""A difference of more than this many standard errors is taken to be real."""
ROUGHLY = 0.05
"""How far off a value may be, as a share of it, if its paper gives it as "about" so much."""
_ROUNDING = 1e-4


class Comparison(NamedTuple):
    """One row of `comparison.csv`."""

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
            rounded = round(self.ours, 4) + 0  # Adding 0 turns -0.0 into 0.0.
            return f"{rounded:.5g}"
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
    """Compare our value with the one that a paper prints.

    They agree within two standard errors of their difference, or within 5% if the paper says
    "about".
    """
    mean = ours.mean if isinstance(ours, Estimate) else ours
    stderr = ours.stderr if isinstance(ours, Estimate) else None
    allowed = max(N_ERRORS * math.hypot(stderr or 0, printed_stderr), _ROUNDING)
    paper = f"{round(printed, 4):.5g}"
    if about:
        allowed = max(allowed, ROUGHLY * abs(printed))
        paper = f"about {paper}"
    agrees = bool(abs(mean - printed) <= allowed)
    return Comparison(quantity, paper, mean, stderr, sample, agrees)


def search_time(
    quantity: str, printed: float, result: Result, trials: int, *, about: bool = False
) -> Comparison:
    """Compare a mean search time.

    The paper gives no errors, but its number of `trials` and our standard deviation imply one.
    """
    assert result.search_times is not None
    implied = float(result.search_times.std()) / math.sqrt(trials)
    sample = sample_text(result.episodes)
    return against(quantity, printed, result.figure, sample, about=about, printed_stderr=implied)


def positive(quantity: str, ours: Estimate, sample: str) -> Comparison:
    """Test a paper's claim that something is above zero. It holds if we find it clearly so."""
    holds = ours.mean > N_ERRORS * ours.stderr and not ours.may_be_too_high
    return Comparison(quantity, "above 0", ours.mean, ours.stderr, sample, holds)


def our_claim(quantity: str, ours: Estimate, sample: str) -> Comparison:
    """The same test for a figure of our own, where no paper has a value."""
    return positive(quantity, ours, sample)._replace(paper="none; we test for above 0")


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` minus `second`, for estimates from different settings, which cannot be paired.

    The error treats them as independent. Shared seeds make it a little too wide, if anything.
    """
    stderr = math.hypot(first.stderr, second.stderr)
    estimate = Estimate(first.mean - second.mean, stderr, min(first.count, second.count))
    return estimate.bounded(
        below=first.may_be_too_low or second.may_be_too_high,
        above=first.may_be_too_high or second.may_be_too_low,
    )


def sample_text(*episodes: int) -> str:
    """For example, "2,000 and 500 episodes"."""
    return " and ".join(f"{count:,}" for count in episodes) + " episodes"
