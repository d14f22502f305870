"""A benchmark as a Markdown page."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from fishworld.checks import import_extra
from fishworld.errors import BadValueError
from fishworld.evaluation.analysis import Analysis
from fishworld.evaluation.benchmarking.scores import Benchmark, Score
from fishworld.files import write_atomically

_MARK = "<!-- Written by `fishworld benchmark --leaderboard`. Do not edit. -->"

_PAGE = """{mark}
# Leaderboard

Each figure is a mean ± its 95% interval over worlds, with seed {seed}. Every policy met the same
worlds, and trained ones sampled their actions. ≥, ≤ and ≈ mark figures in which some search was
truncated. A dash means that the policy failed, or does not fit that world's sensor range.

{command}

![Search time and social gain]({picture})

## Search time

Moves until the food is sensed. Lower is better.

{search_times}

## Social gain

Search time with neighbours hidden, minus search time with them seen.

{gains}

## Digested information

I(move; food offset) after the move, in bits, for one fish among nine infotaxis fish: mean ±
standard error, corrected for bias.

{information}
"""


def check_replaceable(page: Path) -> None:
    """Only a page of our own is written over."""
    import_extra("matplotlib", "plot")
    page.parent.mkdir(parents=True, exist_ok=True)
    is_ours = page.is_file() and page.read_bytes().startswith(_MARK.encode())
    for path in (page, page.with_suffix(".png")):
        if path.exists() and not is_ours:
            raise FileExistsError(f"{path} exists and is no leaderboard; choose another name")
    if page.suffix != ".md":
        raise BadValueError(f"a leaderboard is a Markdown page, so {page} must end in .md")


def write_leaderboard(
    page: Path, benchmark: Benchmark, analyses: Mapping[str, Analysis], command: str
) -> None:
    from fishworld.evaluation.benchmarking.plot import draw

    picture = page.with_suffix(".png")
    text = _PAGE.format(
        mark=_MARK,
        seed=benchmark.seed,
        command="\n".join(f"    {line}" for line in command.splitlines()),
        picture=f"<{picture.name}>",
        search_times=_by_scenario(benchmark, lambda score: score.search_time),
        gains=_by_scenario(benchmark, lambda score: score.social_gain),
        information=_table(
            ["policy", "bits", "worlds"],
            [(name, each.information, f"{each.episodes:,}") for name, each in analyses.items()],
        ),
    )
    write_atomically(page, text.encode())
    draw(benchmark, picture)


def _by_scenario(benchmark: Benchmark, measure: Callable[[Score], object]) -> str:
    rows = []
    for scenario in benchmark.scenarios:
        scores = [benchmark.scores.get((policy, scenario)) for policy in benchmark.policies]
        worlds = max((score.seen.episodes for score in scores if score), default=0)
        rows.append([scenario, f"{worlds:,}", *(measure(s) if s else "-" for s in scores)])
    return _table(["scenario", "worlds", *benchmark.policies], rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(_as_text(str(cell)) for cell in cells) + " |"

    return "\n".join([line(header), "|---" + "|--:" * (len(header) - 1) + "|", *map(line, rows)])


def _as_text(cell: str) -> str:
    """A policy's name must not become markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(cell.split()))
