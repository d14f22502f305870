"""A benchmark as a Markdown page, with its pictures and a CSV file beside it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from fishworld.checks import import_extra
from fishworld.errors import BadValueError
from fishworld.evaluation.benchmarking.scores import HELD_OUT, Benchmark, as_chance
from fishworld.files import write_atomically, write_csv

_MARK = "<!-- Written by `fishworld benchmark --leaderboard`. Do not edit. -->"
_SURE = 0.975
"""With a lower chance, a lead's 95% interval holds zero."""

_PAGE = """{mark}
# Leaderboard

A policy's overall score says how many times better it is than its game's reference: a score of 2
halves the search time, or doubles the return. It is a geometric mean over the game's scenarios,
± one standard error.

{leaders}

{sections}

## Reporting a result

Run `fishworld benchmark YOUR_POLICY --env ID --out FOLDER`, which plays the game's scenarios, and
change none of their settings. Give the overall score with its standard error, and the held-out
score beside it. If your policy fits only some held-out scenarios, give its result in each of those.
Name the environment, the seed and the version of Fishworld, and say whether actions were sampled.
For a learning method, train at least three seeds and pass them as one policy, so that the error
covers them too, and say which worlds and how many steps it trained on. Never train or tune on a
held-out scenario. To claim a lead over another policy, put both in one benchmark, and give the
paired lead and its chance.

## How this page was made

{command}

All policies met the same worlds, with seed {seed}, and so leads are paired. A chance says how sure
this sample makes us that one overall score is above another. ≥, ≤ and ≈ mark figures that truncated
searches make bounds. A dash means that a policy lacks one of the scenarios, because it failed there
or does not fit, or that one of its means is not above zero. Every score and sample, scenario by
scenario, is in [{table}]({table_link}).
"""


def check_replaceable(page: Path) -> None:
    """Only a page of our own, and what stands beside it, is written over."""
    import_extra("matplotlib", "plot")
    if page.suffix != ".md":
        raise BadValueError(f"a leaderboard is a Markdown page, so {page} must end in .md")
    page.parent.mkdir(parents=True, exist_ok=True)
    is_ours = page.is_file() and page.read_bytes().startswith(_MARK.encode())
    for path in (page, page.with_suffix(".csv"), _pictures_of(page)):
        if path.exists() and not is_ours:
            raise FileExistsError(f"{path} exists and is no leaderboard; choose another name")


def write_leaderboard(page: Path, benchmark: Benchmark, command: str) -> None:
    table, leaders, parts = page.with_suffix(".csv"), [], []
    for env, scenarios in benchmark.by_env().items():
        suites = [each for each in (env, env + HELD_OUT) if each in benchmark.suites]
        suites = [each for each in suites if benchmark.ranking(each)]
        parts.append(f"## {_as_text(env)}")
        if not suites:
            parts += _unranked(benchmark, scenarios)
            continue
        picture = _pictures_of(page) / (re.sub(r"[^\w-]", "-", env) + ".png")
        picture.parent.mkdir(exist_ok=True)
        plot = import_extra("fishworld.evaluation.benchmarking.plot", "plot")
        plot.draw_ranking(benchmark, suites, picture)
        link = quote(picture.relative_to(page.parent).as_posix())
        parts += [*_ranked(benchmark, suites), f"![Scores overall and in each scenario]({link})"]
        leaders.append(_leader(benchmark, suites[0]))
    header = ["Game", "Best", "Overall", "Reference", "Lead over the second"]
    text = _PAGE.format(
        mark=_MARK,
        leaders=_table(header, leaders) if leaders else "No game here has such a score.",
        sections="\n\n".join(parts),
        command="\n".join(f"    {line}" for line in command.splitlines()),
        seed=benchmark.seed,
        table=_as_text(table.name),
        table_link=quote(table.name),
    )
    write_atomically(page, text.encode())
    write_csv(table, benchmark.rows)


def _pictures_of(page: Path) -> Path:
    return page.with_name(f"{page.stem}-pictures")


def _leader(benchmark: Benchmark, suite: str) -> list[object]:
    (best, score), *rest = benchmark.ranking(suite).items()
    lead = f"{_lead(benchmark, best, rest[0][0], suite)[0]} over {rest[0][0]}" if rest else ""
    tied = [name for name, _ in rest if benchmark.chance_of_beating(best, name, suite) < _SURE]
    who = f"{best}, tied with {', '.join(tied)}" if tied else best
    return [suite, who, score, benchmark.reference_of(suite), lead]


def _lead(benchmark: Benchmark, policy: str, other: str, suite: str) -> list[str]:
    lead = 100 * (benchmark.lead(policy, other, suite) - 1)
    return [f"{lead}%", as_chance(benchmark.chance_of_beating(policy, other, suite))]


def _ranked(benchmark: Benchmark, suites: list[str]) -> list[str]:
    """In the order of the first suite, with any held-out score beside it."""
    first, *held_out = rankings = [benchmark.ranking(each) for each in suites]
    scenarios = [name for each in suites for name in benchmark.suites[each]]
    played = (policy for policy, _ in benchmark.scores_in(scenarios))
    next_of = dict(zip(first, list(first)[1:], strict=False))
    rows = [
        [
            policy,
            first.get(policy, "-"),
            *(
                _lead(benchmark, policy, next_of[policy], suites[0])
                if policy in next_of
                else ["", ""]
            ),
            *(each.get(policy, "-") for each in held_out),
        ]
        for policy in dict.fromkeys([*first, *played])
    ]
    header = ["Policy", "Overall", "Lead over the next", "Chance of a lead", "Held out"]
    samples = ", and for the held-out score ".join(_sample(benchmark, each) for each in suites)
    return [
        f"Times better than {_as_text(benchmark.reference_of(suites[0]))}, over {samples}.",
        _table(header[: 3 + len(rankings)], rows),
    ]


def _sample(benchmark: Benchmark, suite: str) -> str:
    sizes = [benchmark.points[name].episodes for name in benchmark.suites[suite]]
    return f"{sum(sizes):,} worlds of {len(sizes)} scenario{'s' * (len(sizes) > 1)}"


def _unranked(benchmark: Benchmark, scenarios: list[str]) -> list[str]:
    scores, metric = benchmark.scores_in(scenarios), benchmark.points[scenarios[0]].metric
    figures = {cell: score.seen for cell, score in scores.items()}
    policies = list(dict.fromkeys(policy for policy, _ in scores))
    rows = [[name, *(figures.get((each, name), "-") for each in policies)] for name in scenarios]
    better = "lower" if metric.lower_is_better else "higher"
    return [
        f"The {_as_text(metric.name)}: {better} is better.",
        _table(["Scenario", *policies], rows),
    ]


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(_as_text(str(cell)) for cell in cells) + " |"

    return "\n".join([line(header), "|---" + "|--:" * (len(header) - 1) + "|", *map(line, rows)])


def _as_text(cell: str) -> str:
    """A policy's name must not become markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(cell.split()))
