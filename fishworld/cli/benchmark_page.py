"""`fishworld benchmark --leaderboard`: one benchmark as a Markdown page, with pictures and CSV."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from fishworld.checks import import_extra
from fishworld.errors import BadValueError
from fishworld.evaluation.benchmarking.scores import Benchmark
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.tables import Table
from fishworld.files import write_atomically, write_csv

_MARK = "<!-- Written by `fishworld benchmark --leaderboard`. Do not edit. -->"
_MAX_POLICIES_DRAWN = 7
_PAGE = """{mark}
# Leaderboard

A policy's overall score says how many times better it is than the reference: a score of 2 halves
the search time, or doubles the return. It is a geometric mean over a suite of scenarios, ± one
standard error. All policies played the same episodes, so leads are paired. ≥, ≤ and ≈ mark figures
that truncated searches make bounds.

{leaders}

{sections}

## How this page was made

{command}

The seed was {seed}. Every score and sample is in [{csv_name}]({csv_link}).
"""


def check_replaceable(page: Path) -> None:
    """Refuse to write over anything but a page that this command wrote, and its own files."""
    import_extra("matplotlib", "plot")
    if page.suffix != ".md":
        raise BadValueError(f"a leaderboard is a Markdown page, so {page} must end in .md")
    page.parent.mkdir(parents=True, exist_ok=True)
    is_ours = page.is_file() and page.read_bytes().startswith(_MARK.encode())
    for path in (page, page.with_suffix(".csv"), _picture_folder(page)):
        if path.exists() and not is_ours:
            raise FileExistsError(f"{path} exists and is no leaderboard; choose another name")


def write_page(page: Path, benchmark: Benchmark, command: str) -> None:
    """Write `page`, with a CSV file and a folder of pictures beside it."""
    ranked = [suite for suite in benchmark.suites if benchmark.ranking(suite)]
    header = ["Suite", "Best", "Overall", "Reference", "Lead over the second"]
    leaders = Table("", header, [_leader_row(benchmark, suite) for suite in ranked])

    sections = [f"{as_text(table.title)}\n\n{as_markdown(table)}" for table in benchmark.tables()]
    for env, scenarios in benchmark.by_env().items():
        suites = [suite for suite in ranked if benchmark.suites[suite][0] in scenarios]
        if suites:
            picture = _picture_folder(page) / (re.sub(r"[^\w-]", "-", env) + ".png")
            _draw(benchmark, suites, picture)
            link = quote(picture.relative_to(page.parent).as_posix())
            sections.append(f"![Scores overall and in each scenario]({link})")

    csv_file = page.with_suffix(".csv")
    text = _PAGE.format(
        mark=_MARK,
        leaders=as_markdown(leaders) if ranked else "No environment here has such a score.",
        sections="\n\n".join(sections),
        command="\n".join(f"    {line}" for line in command.splitlines()),
        seed=benchmark.seed,
        csv_name=as_text(csv_file.name),
        csv_link=quote(csv_file.name),
    )
    write_atomically(page, text.encode())
    write_csv(csv_file, benchmark.rows)


def as_markdown(table: Table, n_labels: int = 1) -> str:
    """A table without its title. The first `n_labels` columns are aligned to the left."""

    def line(cells: Sequence[object]) -> str:
        texts = ("" if cell is None else as_text(str(cell)) for cell in cells)
        return "| " + " | ".join(texts) + " |"

    alignment = "|---" * n_labels + "|--:" * (len(table.header) - n_labels) + "|"
    return "\n".join([line(table.header), alignment, *map(line, table.rows)])


def as_text(text: str) -> str:
    """The same on one line and escaped, so that a policy's name cannot become markup."""
    return re.sub(r"[\\`*_\[\]{}<>|&~$!#]", r"\\\g<0>", " ".join(text.split()))


def _picture_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}-pictures")


def _leader_row(benchmark: Benchmark, suite: str) -> list[object]:
    """The best policy is tied with each other one that it cannot be shown to beat."""
    ranking = benchmark.ranking(suite)
    best, *others = ranking
    leads = {other: benchmark.lead(best, other, suite) for other in others}
    tied = [other for other, lead in leads.items() if lead.interval_95[0] <= 1]
    leader = f"{best}, tied with {', '.join(tied)}" if tied else best
    margin = f"{100 * (leads[others[0]] - 1)}% over {others[0]}" if others else ""
    return [suite, leader, ranking[best], benchmark.reference_of(suite), margin]


def _draw(benchmark: Benchmark, suites: list[str], picture: Path) -> None:
    """Draw the best policies of one environment's first suite, in all of its suites."""
    scenarios_in_row = {}
    for suite in suites:
        scenarios_in_row[suite] = benchmark.suites[suite]
        scenarios_in_row |= {scenario: [scenario] for scenario in benchmark.suites[suite]}
    ratios: dict[str, dict[str, Estimate]] = {}
    for policy in list(benchmark.ranking(suites[0]))[:_MAX_POLICIES_DRAWN]:
        ratios[policy] = {}
        for row, scenarios in scenarios_in_row.items():
            if (ratio := benchmark.times_better(policy, scenarios)) is not None:
                ratios[policy][row] = ratio
    rows = {row: row in suites for row in scenarios_in_row}
    title = f"The best {len(ratios)} of {len(benchmark.ranking(suites[0]))} policies"
    picture.parent.mkdir(exist_ok=True)
    plot = import_extra("fishworld.evaluation.benchmarking.plot", "plot")
    plot.draw_ranking(ratios, rows, title, benchmark.reference_of(suites[0]), picture)
