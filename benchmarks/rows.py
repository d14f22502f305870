"""A row of a table of targets."""

from typing import NamedTuple

from benchmarks.timing import Timer, in_turn


class Row(NamedTuple):
    what: str
    target: str
    measured: str
    spread: str = ""
    ours: str = ""
    theirs: str = ""


HEADER = ("What", "Target", "Measured", "Least to most", "Ours a second", "Theirs a second")
N_SUMMARY_COLUMNS = 3


def figure(number: float) -> str:
    """Three significant digits, never in scientific notation."""
    return f"{float(f'{number:.3g}'):,.10g}"


def ratio(
    what: str, target: float | None, ours: Timer, theirs: Timer, rounds: int | None = None
) -> Row:
    """The median round."""
    pairs = in_turn(ours, theirs, rounds)
    ratios, middle = [mine / other for mine, other in pairs], len(pairs) // 2
    return Row(
        what,
        "" if target is None else f"{target:g}",
        _verdict(figure(ratios[middle]), target is not None and ratios[middle] < target),
        f"{figure(ratios[0])} to {figure(ratios[-1])}",
        *map(figure, pairs[middle]),
    )


def duration(what: str, limit: float, seconds: list[float]) -> Row:
    least, *_, most = ordered = sorted(seconds)
    median = ordered[len(ordered) // 2]
    measured = _verdict(f"{figure(median)} s", median > limit)
    return Row(what, f"{limit:g} s", measured, f"{figure(least)} to {figure(most)} s")


def _verdict(measured: str, missed: bool) -> str:
    return f"**{measured}** (missed)" if missed else f"**{measured}**"
