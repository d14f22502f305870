"""Ours, in neither paper: search time against population, for each way of choosing a topic."""

from functools import partial
from typing import Any

from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Result
from fishworld.papers.comparison import Comparison, our_claim, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.rendering import style
from fishworld.settings import Settled

Outcomes = dict[tuple[str, int], Result]

_WAYS = {
    "mute": "silence",
    "babbler": "random topics",
    "talker": "relative entropy",
    "attentive": "attention entropy",
}
_POPULATIONS = (5, 10, 25, 50, 95)
_SEARCHES = 20_000


def tasks(sampling: Sampling) -> Tasks:
    play = partial(evaluate, env="FishworldTalk-v0")
    return {
        (name, n): partial(
            play, Settled(name), n_fish=n, n_focal=n, **sampling.keywords(_SEARCHES // n)
        )
        for name in _WAYS
        for n in _POPULATIONS
    }


def table(results: Outcomes) -> list[Row]:
    return [
        {
            "fish": name,
            "topics": _WAYS[name],
            "n_fish": n_fish,
            **columns("search_time", result.figure),
            **columns("saved", results["mute", n_fish] - result),
            "worlds": result.episodes,
        }
        for (name, n_fish), result in results.items()
    ]


def compare(results: Outcomes) -> list[Comparison]:
    most = max(_POPULATIONS)
    return [
        our_claim(
            f"moves that {_WAYS[name]} saves against {_WAYS[rival]}, {most} fish",
            results[rival, most] - results[name, most],
            worlds(results[name, most].episodes),
        )
        for name, rival in (("talker", "mute"), ("talker", "babbler"), ("attentive", "talker"))
    ]


def draw(results: Outcomes, figure: Any) -> None:
    figure.set_size_inches(8.4, 3.9)
    figure.suptitle("Ways of choosing a topic (our figure, in neither paper)")
    times, gains = figure.subplots(1, 2)
    for number, (name, label) in enumerate(_WAYS.items()):
        line = [results[name, n].figure for n in _POPULATIONS]
        style.series(times, _POPULATIONS, line, number, label=label)
        saved = [results["mute", n] - results[name, n] for n in _POPULATIONS]
        style.series(gains, _POPULATIONS, saved, number)
    times.set(title="Search time", ylabel="mean search time (moves)")
    gains.set(title="Saved against silence, in the same worlds", ylabel="moves")
    for axes in (times, gains):
        axes.set(xlabel="number of fish, all alike", xticks=_POPULATIONS)
    times.legend()
    searches = _POPULATIONS[0] * results["mute", _POPULATIONS[0]].episodes
    style.footnote(figure, f"About {searches:,} searches a point. {style.ERROR_NOTE}, over worlds")
