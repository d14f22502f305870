"""Stored leaderboard entries: one small JSON file for each policy in each environment.

Anyone may submit one, so every value is checked as it is read.
"""

import dataclasses
import json
import math
import re
import statistics
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from fishworld import registry
from fishworld.checks import one_of, real_number, whole_number
from fishworld.errors import BadValueError, UsageError
from fishworld.evaluation.benchmarking.points import suite_name
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.scenarios import scenarios_of
from fishworld.files import write_atomically

from .protocol import ENGINEERED, PROTOCOLS, TRACKS

FORMAT = "fishworld-leaderboard-entry"
VERSION = 1
GAINS = ("social_gain", "message_gain")
_NAME = re.compile(r"[a-z0-9][a-z0-9.+-]{0,39}")
_LONGEST_TEXT = 400
_LARGEST = 10**15
_DIGITS = 6


class ScenarioScore(NamedTuple):
    """The entry's mean in one scenario, and the reference's on at least the same episodes."""

    episodes: int
    score: Estimate
    reference: Estimate


class ScenarioGains(NamedTuple):
    episodes: int
    gains: dict[str, Estimate]


class Training(NamedTuple):
    steps: int
    """Agent steps for each seed."""
    seeds: int
    trained_in: str
    """The environments that it was trained in, in words."""
    curve: list[tuple[int, Estimate]]
    """Its validation score after so many steps. It is empty if none was kept."""


@dataclasses.dataclass(frozen=True)
class Entry:
    name: str
    env: str
    track: str
    description: str
    fishworld: str
    """The version that scored it."""
    shipped: bool
    """Whether the package has a policy of this name, so that anyone can replay it."""
    training: Training | None
    """None for a script."""
    overall: dict[str, Estimate] = dataclasses.field(default_factory=dict)
    """By suite."""
    scores: dict[str, ScenarioScore] = dataclasses.field(default_factory=dict)
    gains: dict[str, ScenarioGains] = dataclasses.field(default_factory=dict)


def suites_of(env: str) -> dict[str, list[str]]:
    """The names of an environment's scenarios by suite, with the ordinary suite first."""
    suites: dict[str, list[str]] = {}
    for scenario in scenarios_of(env):
        suites.setdefault(suite_name(env, scenario.held_out), []).append(scenario.name)
    return dict(sorted(suites.items()))


def reference_in(env: str) -> str:
    """The name of the script whose overall score is 1."""
    return str(scenarios_of(env)[0].reference)


def title_of(suite: str, env: str) -> str:
    """A suite's short name, where its environment goes without saying."""
    return suite.removeprefix(env).split(",")[-1].strip().capitalize() or "Overall"


def times_better(env: str, scored: ScenarioScore) -> Estimate:
    """How many times better than the reference an entry is in one scenario."""
    if registry.game(env).metric.lower_is_better:
        return ratio(scored.reference, scored.score)
    return ratio(scored.score, scored.reference)


def ratio(above: Estimate, below: Estimate) -> Estimate:
    """One positive figure divided by another.

    Entries keep no scores of single episodes, so the two errors are taken to be independent.
    """
    mean = above.mean / below.mean
    stderr = math.hypot(above.stderr, mean * below.stderr) / below.mean
    return Estimate(mean, stderr, min(above.count, below.count)).bounded(
        below=above.may_be_too_low or below.may_be_too_high,
        above=above.may_be_too_high or below.may_be_too_low,
    )


# Writing


def path_of(folder: Path, env: str, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise BadValueError(f"a name has up to 40 small letters, digits and . + -, unlike {name!r}")
    return folder / env / f"{name}.json"


def write_entry(entry: Entry, folder: Path) -> Path:
    """Store an entry, if it is one that `read_entry` would accept."""
    content = _as_json(entry)
    _checked_entry(content)
    path = path_of(folder, entry.env, entry.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, _one_item_to_a_line(content).encode())
    return path


def _as_json(entry: Entry) -> dict[str, Any]:
    content = {"format": FORMAT, "version": VERSION, **vars(entry)}
    content["overall"] = {suite: _stored(score) for suite, score in entry.overall.items()}
    content["scores"] = {
        name: {
            "episodes": scored.episodes,
            "score": _stored(scored.score),
            "reference": _stored(scored.reference),
        }
        for name, scored in entry.scores.items()
    }
    content["gains"] = {
        name: {"episodes": measured.episodes}
        | {gain: _stored(figure) for gain, figure in measured.gains.items()}
        for name, measured in entry.gains.items()
    }
    if entry.training:
        curve = [{"steps": steps, "score": _stored(score)} for steps, score in entry.training.curve]
        content["training"] = entry.training._asdict() | {"curve": curve}
    return content


def _stored(figure: Estimate) -> dict[str, Any]:
    mean, stderr = (float(f"{number:.{_DIGITS}g}") for number in (figure.mean, figure.stderr))
    return figure.as_json() | {"mean": mean, "stderr": stderr}


def _one_item_to_a_line(content: dict[str, Any]) -> str:
    """JSON with a line for each scenario, so that a change to an entry is easy to review."""
    lines = []
    for key, value in content.items():
        if isinstance(value, dict) and value:
            items = [f"    {_dumped(name)}: {_dumped(item)}" for name, item in value.items()]
            lines.append(f"  {_dumped(key)}: {{\n" + ",\n".join(items) + "\n  }")
        else:
            lines.append(f"  {_dumped(key)}: {_dumped(value)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _dumped(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


# Reading


def read_entries(folder: Path) -> list[Entry]:
    """Every entry under `folder`. Any other file there is refused, so that none is overlooked."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [read_entry(path) for path in sorted(files) if not path.name.startswith(".")]


def read_entry(path: Path) -> Entry:
    try:
        entry = _checked_entry(json.loads(path.read_text("utf-8-sig")))
        if path != path_of(path.parent.parent, entry.env, entry.name):
            raise BadValueError(f"its file must be {entry.env}/{entry.name}.json")
    except (UsageError, ValueError) as error:
        raise BadValueError(f"{path} is not a valid leaderboard entry: {error}") from None
    return entry


def _checked_entry(content: Any) -> Entry:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise BadValueError(f'it must be an object whose "format" is "{FORMAT}"')
    if content.get("version") != VERSION:
        raise BadValueError(f"its version must be {VERSION}, not {content.get('version')!r:.20}")
    keys = ["format", "version", *(field.name for field in dataclasses.fields(Entry))]
    _check_keys("the entry", content, required=keys)
    env = one_of("env", content["env"], list(PROTOCOLS))
    suites = suites_of(env)
    scenarios = [name for names in suites.values() for name in names]
    _check_keys("overall", content["overall"], required=[env], optional=suites)
    _check_keys("scores", content["scores"], optional=scenarios)
    _check_keys("gains", content["gains"], optional=scenarios)

    entry = Entry(
        name=_text("name", content["name"]),
        env=env,
        track=one_of("track", content["track"], list(TRACKS)),
        description=_text("description", content["description"]),
        fishworld=_text("fishworld", content["fishworld"]),
        shipped=one_of("shipped", content["shipped"], (False, True)),
        training=None if content["training"] is None else _training(content["training"]),
        overall={name: _figure(name, each) for name, each in content["overall"].items()},
        scores={name: _score(name, each) for name, each in content["scores"].items()},
        gains={name: _gains(name, each) for name, each in content["gains"].items()},
    )
    if entry.training is None and entry.track != ENGINEERED:
        raise BadValueError(f"an entry in the track {entry.track!r} must describe its training")
    for suite in entry.overall:
        _check_overall(entry, suite, suites[suite])
    return entry


def _check_overall(entry: Entry, suite: str, scenarios: list[str]) -> None:
    """An overall score must be the one that the scores in its scenarios give."""
    _check_keys("scores", entry.scores, required=scenarios, optional=entry.scores)
    scores = [entry.scores[name] for name in scenarios]
    if any(min(scored.score.mean, scored.reference.mean) <= 0 for scored in scores):
        raise BadValueError(f"an overall score in {suite} needs a mean above 0 in each scenario")
    ratios = [times_better(entry.env, scored) for scored in scores]
    stated = entry.overall[suite]
    expected = statistics.geometric_mean(each.mean for each in ratios)
    if not math.isclose(stated.mean, expected, rel_tol=1e-4):
        raise BadValueError(
            f"its overall score in {suite} is {stated.mean:g}, but its scenarios give {expected:g}"
        )
    is_the_reference = all(scored.score == scored.reference for scored in scores)
    loses_a_bound = any(
        each.may_be_too_low > stated.may_be_too_low or each.may_be_too_high > stated.may_be_too_high
        for each in ratios
    )
    if loses_a_bound and not is_the_reference:
        raise BadValueError(f"its overall score in {suite} must be a bound, as a scenario's is")


def _check_keys(
    name: str, content: Any, required: Collection[str] = (), optional: Collection[str] = ()
) -> None:
    if not isinstance(content, dict):
        raise BadValueError(f"{name} must be an object, not {content!r:.40}")
    for key in required:
        if key not in content:
            raise BadValueError(f"{name} lacks {key!r}")
    for key in content:
        if key not in required and key not in optional:
            raise BadValueError(f"{name} has the unknown key {key!r:.60}")


def _text(name: str, value: Any) -> str:
    if not (isinstance(value, str) and value.strip() and len(value) <= _LONGEST_TEXT):
        raise BadValueError(f"{name} must be a text of 1 to {_LONGEST_TEXT} characters")
    return value


def _figure(name: str, content: Any, episodes: int = 0) -> Estimate:
    _check_keys(name, content, required=["mean", "stderr"], optional=["relation"])
    return Estimate(
        real_number(f"the mean of {name}", content["mean"], -_LARGEST, _LARGEST),
        real_number(f"the stderr of {name}", content["stderr"], 0, _LARGEST),
        episodes,
        relation=one_of(f"the relation of {name}", content.get("relation", "="), list("=≥≤≈")),
    )


def _episodes(scenario: str, content: dict[str, Any]) -> int:
    return whole_number(f"the episodes of {scenario}", content["episodes"], 2, _LARGEST)


def _score(scenario: str, content: Any) -> ScenarioScore:
    _check_keys(scenario, content, required=ScenarioScore._fields)
    episodes = _episodes(scenario, content)
    score = _figure(f"the score in {scenario}", content["score"], episodes)
    reference = _figure(f"the reference in {scenario}", content["reference"], episodes)
    return ScenarioScore(episodes, score, reference)


def _gains(scenario: str, content: Any) -> ScenarioGains:
    _check_keys(f"the gains in {scenario}", content, required=["episodes"], optional=GAINS)
    episodes = _episodes(scenario, content)
    gains = {
        name: _figure(f"{name} in {scenario}", content[name], episodes)
        for name in GAINS
        if name in content
    }
    return ScenarioGains(episodes, gains)


def _training(content: Any) -> Training:
    _check_keys("training", content, required=Training._fields)
    if not isinstance(content["curve"], list):
        raise BadValueError("the curve must be a list of points")
    curve = []
    for point in content["curve"]:
        _check_keys("a point of the curve", point, required=["steps", "score"])
        steps = whole_number("the steps of a point of the curve", point["steps"], 0, _LARGEST)
        curve.append((steps, _figure("a point of the curve", point["score"])))
    return Training(
        steps=whole_number("steps", content["steps"], 1, _LARGEST),
        seeds=whole_number("seeds", content["seeds"], 1, _LARGEST),
        trained_in=_text("trained_in", content["trained_in"]),
        curve=curve,
    )
