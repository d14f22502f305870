"""A figure of our own: search time against population, for each way of choosing a topic."""

from functools import partial
from typing import Any

from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Result
from fishworld.papers.comparison import Comparison, our_claim, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.policies.named import Named
from fishworld.rendering import style

Outcomes = dict[tuple[str, int], Result]
"""By scripted fish and number of fish."""

_WAYS = {
    "mute": "silence",
    "babbler": "random topics",
    "talker": "relative entropy",
    "attentive": "attention entropy",
}
"""How each scripted fish chooses what to talk about."""
_POPULATIONS = (5, 10, 25, 50, 95)
_SEARCHES = 20_000


def tasks(sampling: Sampling) -> Tasks:
    def all_alike(name: str, n_fish: int) -> partial[Result]:
        school = {"n_fish": n_fish, "n_focal": n_fish, **sampling.keywords(_SEARCHES // n_fish)}
        return partial(evaluate, Named(name), env="FishworldTalk-v0", **school)

    return {(name, n_fish): all_alike(name, n_fish) for name in _WAYS for n_fish in _POPULATIONS}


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
            sample_text(results[name, most].episodes),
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
    gains.set(title="Saved against silence, in the same episodes", ylabel="moves")
    for axes in (times, gains):
        axes.set(xlabel="number of fish, all alike", xticks=_POPULATIONS)
    times.legend()
    searches = _POPULATIONS[0] * results["mute", _POPULATIONS[0]].episodes
    note = f"About {searches:,} searches a point. {style.ERROR_NOTE}, over episodes"
    style.footnote(figure, note)
