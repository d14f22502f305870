"""The leaderboard's page and its CSV file, built from the stored entries alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fishworld.cli.benchmark_page import as_markdown, as_text
from fishworld.evaluation.benchmarking.rows import RELATION_NAMES
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.tables import Table
from fishworld.files import write_atomically, write_csv

from . import pictures
from .entries import GAINS, Entry, ratio, reference_in, suites_of, title_of
from .protocol import LEARNERS_IN_A_CROWD, PROTOCOL, PROTOCOLS, STANDARD_LEARNERS, TRACKS

Ranked = Mapping[str, Sequence[Entry]]
"""Each environment's entries, the highest overall score first."""

_TEMPLATE = Path(__file__).with_name("template.md")
_PICTURES = "leaderboard-pictures"
_FEWEST_SEEDS = 3
_Z_95 = 1.96
_MISSING = "-"


def write_page(entries: Sequence[Entry], page: Path) -> None:
    """Write `page`, and beside it the pictures and the CSV file that it links to."""
    ranked = _ranked(entries)
    folder = page.with_name(_PICTURES)
    folder.mkdir(exist_ok=True)
    pictures.draw_gaps(ranked, folder / "gaps.png")
    for env, its_entries in ranked.items():
        pictures.draw_scenarios(its_entries, folder / f"{env}.png")
        if _have_curves(its_entries):
            pictures.draw_curves(its_entries, folder / f"{env}-curves.png")
    write_csv(page.with_suffix(".csv"), _csv_rows(ranked))
    write_atomically(page, page_text(entries).encode())


def page_text(entries: Sequence[Entry]) -> str:
    ranked = _ranked(entries)
    protocols = [
        [env, _in_millions(each.steps), ", ".join(each.gain_scenarios), f"{each.scale:.0%}"]
        for env, each in PROTOCOLS.items()
    ]
    protocol_header = ["Environment", "Steps", "Gains are measured in", "Share of episodes"]
    return _TEMPLATE.read_text("utf-8").format(
        gaps=as_markdown(_gaps(ranked), n_labels=2),
        tracks=as_markdown(Table("", ["Track", "An entry may use"], [*TRACKS.items()]), n_labels=2),
        environments="\n\n".join(map(_section, ranked.values())),
        protocols=as_markdown(Table("", protocol_header, protocols)),
        learners_in_a_crowd=LEARNERS_IN_A_CROWD,
    )


def _ranked(entries: Sequence[Entry]) -> Ranked:
    best_first = sorted(entries, key=lambda entry: -entry.overall[entry.env].mean)
    by_env = {env: [entry for entry in best_first if entry.env == env] for env in PROTOCOLS}
    return {env: its_entries for env, its_entries in by_env.items() if its_entries}


def _gaps(ranked: Ranked) -> Table:
    """How far the better of the standard learners is from the best entry."""
    rows = []
    for env, entries in ranked.items():
        best = entries[0].overall[env]
        scores = {entry.name: entry.overall[env] for entry in entries}
        standard = [scores.get(name, _MISSING) for name in STANDARD_LEARNERS]
        better = next((name for name in scores if name in STANDARD_LEARNERS), None)
        if better is None:
            share = _MISSING
        elif better == entries[0].name:
            share = "100%"
        else:
            share = f"{100 * ratio(scores[better], best)}%"
        rows.append([env, _leader(entries), best, *standard, share])
    learners = [name.upper() for name in STANDARD_LEARNERS]
    return Table(
        "", ["Environment", "Best entry", "Its score", *learners, "Share of the best"], rows
    )


def _leader(entries: Sequence[Entry]) -> str:
    """The best entry, with any whose score is not clearly lower."""
    best, *others = entries
    leads = {each.name: ratio(best.overall[best.env], each.overall[best.env]) for each in others}
    tied = [name for name, lead in leads.items() if not _is_clearly_above_one(lead)]
    return f"{_label(best)}, tied with {', '.join(tied)}" if tied else _label(best)


def _is_clearly_above_one(lead: Estimate) -> bool:
    return not lead.may_be_too_high and lead.mean - _Z_95 * lead.stderr > 1


def _label(entry: Entry) -> str:
    has_too_few_seeds = entry.training and entry.training.seeds < _FEWEST_SEEDS
    return f"{entry.name} †" if has_too_few_seeds else entry.name


def _section(entries: Sequence[Entry]) -> str:
    """One environment's ranking, gains, pictures and notes."""
    env = entries[0].env
    parts = [
        f"## {env}",
        f"Scores are times better than `{reference_in(env)}`.",
        as_markdown(_ranking(entries), n_labels=2),
        "\n".join(_note(entry) for entry in entries if entry.training or not entry.shipped),
    ]
    if any(entry.gains for entry in entries):
        parts.append(as_markdown(_gains(entries), n_labels=2))
    if _have_curves(entries):
        parts.append(f"![Learning curves]({_PICTURES}/{env}-curves.png)")
    parts.append(f"![Scores overall and in each scenario]({_PICTURES}/{env}.png)")
    return "\n\n".join(part for part in parts if part)


def _ranking(entries: Sequence[Entry]) -> Table:
    env = entries[0].env
    suites = suites_of(env)
    rows = []
    for track in TRACKS:
        in_track = [entry for entry in entries if entry.track == track]
        for entry in in_track:
            scores = [entry.overall.get(suite, _MISSING) for suite in suites]
            training = entry.training
            budget = [_in_millions(training.steps), training.seeds] if training else [None, None]
            episodes = sum(entry.scores[name].episodes for name in suites[env])
            shown_track = track if entry is in_track[0] else None
            rows.append([shown_track, _label(entry), *scores, *budget, f"{episodes:,}"])
    titles = [title_of(suite, env) for suite in suites]
    return Table("", ["Track", "Entry", *titles, "Steps", "Seeds", "Episodes"], rows)


def _gains(entries: Sequence[Entry]) -> Table:
    measured = [(name, entry, each) for entry in entries for name, each in entry.gains.items()]
    measured.sort(key=lambda item: item[0], reverse=True)
    kinds = [kind for kind in GAINS if any(kind in each.gains for _, _, each in measured)]
    rows = [
        [scenario, _label(entry), *map(each.gains.get, kinds), f"{each.episodes:,}"]
        for scenario, entry, each in measured
    ]
    titles = [kind.replace("_", " ").capitalize() for kind in kinds]
    return Table("", ["Scenario", "Entry", *titles, "Episodes"], rows)


def _note(entry: Entry) -> str:
    note = entry.description
    if entry.training and entry.training.trained_in != PROTOCOL:
        note += f" Trained in {entry.training.trained_in}."
    if entry.training and not entry.training.curve:
        note += " No learning curve was kept."
    return f"- **{as_text(entry.name)}**: {as_text(note)}"


def _have_curves(entries: Sequence[Entry]) -> bool:
    return any(entry.training and entry.training.curve for entry in entries)


def _in_millions(steps: int) -> str:
    return f"{float(f'{steps / 1e6:.3g}'):g}M"


def _csv_rows(ranked: Ranked) -> list[dict[str, object]]:
    """Every entry's score in every scenario."""
    rows = []
    for entries in ranked.values():
        for entry in entries:
            for scenario, scored in entry.scores.items():
                row = {
                    "policy": entry.name,
                    "scenario": scenario,
                    "env": entry.env,
                    "track": entry.track,
                    "episodes": scored.episodes,
                    "seeds": entry.training.seeds if entry.training else 1,
                    "score": scored.score.mean,
                    "score_stderr": scored.score.stderr,
                    "score_is": RELATION_NAMES[scored.score.relation],
                }
                rows.append(row)
    return rows
