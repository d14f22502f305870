"""A benchmark as a Markdown page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fishworld.checks import import_extra
from fishworld.errors import BadValueError
from fishworld.evaluation.analysis import Analysis
from fishworld.evaluation.benchmarking.controls import GAINS, PARTS
from fishworld.evaluation.benchmarking.scores import Benchmark, Cell
from fishworld.evaluation.results import Estimate
from fishworld.files import write_atomically

_MARK = "<!-- Written by `fishworld benchmark --leaderboard`. Do not edit. -->"

_PAGE = """{mark}
# Leaderboard

Each figure is a mean ± one standard error over worlds, with seed {seed}. Every policy met the same
worlds, and gains are paired. ≥, ≤ and ≈ mark figures in which some search was truncated. A dash
means that the policy failed in that world, or does not fit it.

The presence and move gains take sight from the focal fish alone. Only the move gain can come from
what neighbours' moves tell. But a policy may ignore a neighbour that shows no move, or be confused
by it. Its presence gain is then zero or negative, and its move gain too large, even among random
fish. For such a policy, only the sum of the two means much.

{command}

![Scores and gains]({picture})

{sections}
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
    page: Path, benchmark: Benchmark, analyses: Mapping[Cell, Analysis], command: str
) -> None:
    """`analyses` are by policy and environment."""
    from fishworld.evaluation.benchmarking.plot import draw

    picture, parts = page.with_suffix(".png"), []
    for env, scenarios in benchmark.by_env().items():
        parts += _section(benchmark, env, scenarios)
        if rows := [
            (
                policy,
                "too few moves" if each.undersampled else each.information,
                f"{each.episodes:,}",
            )
            for (policy, place), each in analyses.items()
            if place == env
        ]:
            parts += [
                "### Digested information",
                "I(move; food offset after the move), with the environment's default settings.",
                _table(["policy", "bits ± standard error", "worlds"], rows),
            ]
    text = _PAGE.format(
        mark=_MARK,
        seed=benchmark.seed,
        command="\n".join(f"    {line}" for line in command.splitlines()),
        picture=f"<{picture.name}>",
        sections="\n\n".join(parts),
    )
    write_atomically(page, text.encode())
    if benchmark.scores:
        draw(benchmark, picture)


def _section(benchmark: Benchmark, env: str, scenarios: list[str]) -> list[str]:
    scores, metric = benchmark.scores_in(scenarios), benchmark.points[scenarios[0]].metric
    worlds = {name: f"{benchmark.points[name].episodes:,}" for name in scenarios}

    def by_scenario(figures: Mapping[Cell, Estimate], policies: Sequence[str]) -> str:
        rows = [
            [name, worlds[name], *(figures.get((policy, name), "-") for policy in policies)]
            for name in scenarios
        ]
        return _table(["scenario", "worlds", *policies], rows)

    tried = {
        policy for policy, name in scores | benchmark.misfits | benchmark.failures if name in worlds
    }
    parts = [
        f"## {_as_text(env)}",
        f"### {_as_text(metric.name.capitalize())}",
        f"Mean ± standard error. {'Lower' if metric.lower_is_better else 'Higher'} is better.",
        by_scenario(
            {cell: score.seen.figure for cell, score in scores.items()},
            [policy for policy in benchmark.policies if policy in tried],
        ),
    ]
    for name in PARTS:
        gains = {cell: score.gains[name] for cell, score in scores.items() if name in score.gains}
        if not gains:
            continue
        moved = list(dict.fromkeys(cell[0] for cell, gain in gains.items() if any(gain[:2])))
        unmoved = ", ".join(dict.fromkeys(_as_text(each) for each, _ in gains if each not in moved))
        text = f"What a policy gains from {GAINS[name].meaning}: mean ± standard error."
        parts.append(f"### {name.replace('_', ' ').capitalize()}")
        parts.append(f"{text} It is exactly 0 for {unmoved}." if unmoved else text)
        parts += [by_scenario(gains, moved)] * bool(moved)
    return parts


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(_as_text(str(cell)) for cell in cells) + " |"

    return "\n".join([line(header), "|---" + "|--:" * (len(header) - 1) + "|", *map(line, rows)])


def _as_text(cell: str) -> str:
    """A policy's name must not become markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(cell.split()))
