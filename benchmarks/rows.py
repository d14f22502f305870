"""A row of a table of ratios."""

from typing import NamedTuple

from benchmarks.timing import Timer, in_turn, median_round


class Row(NamedTuple):
    what: str
    measured: str
    spread: str
    ours: str
    theirs: str
    target: str


HEADER = ("What", "Ratio", "Least to most", "Ours a second", "Theirs a second", "Target")


def figure(number: float) -> str:
    """Three significant digits, never in scientific notation."""
    return f"{float(f'{number:.3g}'):,.10g}"


def ratio(
    what: str, target: float | None, ours: Timer, theirs: Timer, rounds: int | None = None
) -> Row:
    """The median round."""
    pairs = in_turn(ours, theirs, rounds)
    middle = median_round(pairs)
    least, median, most = (mine / other for mine, other in (pairs[0], middle, pairs[-1]))
    return Row(
        what,
        figure(median),
        f"{figure(least)} to {figure(most)}",
        *map(figure, middle),
        at_least(target, median),
    )


def at_least(target: float | None, measured: float) -> str:
    return "" if target is None else _verdict(target, measured < target)


def at_most(target: float, measured: float) -> str:
    return _verdict(target, measured > target)


def _verdict(target: float, is_missed: bool) -> str:
    return f"{target:g} (missed)" if is_missed else f"{target:g}"
