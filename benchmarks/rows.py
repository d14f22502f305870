"""The ratio of two rates, and its row in a table."""

from typing import NamedTuple

from benchmarks.timing import Timer, in_turn, median_round

HEADER = ("What", "Ratio", "Least to most", "Ours a second", "Theirs a second")

Row = tuple[str, ...]


class Ratio(NamedTuple):
    """Our rate over theirs in the median round, and over all the rounds."""

    median: float
    least: float
    most: float
    ours: float
    theirs: float


def compare(ours: Timer, theirs: Timer, rounds: int | None = None) -> Ratio:
    pairs = in_turn(ours, theirs, rounds)
    ratios = [our_rate / their_rate for our_rate, their_rate in pairs]
    our_rate, their_rate = median_round(pairs)
    return Ratio(our_rate / their_rate, min(ratios), max(ratios), our_rate, their_rate)


def ratio_row(what: str, ours: Timer, theirs: Timer, rounds: int | None = None) -> Row:
    ratio = compare(ours, theirs, rounds)
    spread = span(ratio.least, ratio.most)
    return what, figure(ratio.median), spread, figure(ratio.ours), figure(ratio.theirs)


def figure(number: float) -> str:
    """Three significant digits, never in scientific notation."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.10g}"


def span(least: float, most: float) -> str:
    return f"{figure(least)} to {figure(most)}"


def batch_label(interface: str, copy: bool, n_instances: int, n_fish: int) -> str:
    option = "" if copy else " with `copy=False`"
    return f"`{interface}`{option}, {n_instances:,} x {n_fish}"
