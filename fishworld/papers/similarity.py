"""Ours, not the paper's: what a neighbour's moves are worth, against how like me it is (6.5)."""

from functools import partial
from typing import Any

import numpy as np

from fishworld.baselines.tables import OffsetMap
from fishworld.evaluation.analyse import analyse
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.move_information import Analysis, after_moving, bits_in_moves
from fishworld.evaluation.results import Estimate
from fishworld.papers.comparison import Comparison, our_claim, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.rendering import style
from fishworld.settings import Settled

Outcomes = dict[Any, Any]

_SIMILARITIES = (0.0, 0.25, 0.5, 0.75, 1.0)
_FISH = {"planner": "planner, which ignores tags", "discerning": "discerning, which reads them"}
_WORLDS = 10_000


def tasks(sampling: Sampling) -> Tasks:
    keywords = sampling.keywords(_WORLDS)
    searches = {
        (name, similarity): partial(
            evaluate, Settled(name), env="FishworldKinds-v0", similarity=similarity, **keywords
        )
        for name in _FISH
        for similarity in _SIMILARITIES
    }
    # A decoy is infotaxis, which ignores its neighbours, and so searches as a lone fish does.
    return {"decoy": partial(analyse, Settled("infotaxis"), n_fish=1, **keywords), **searches}


def against_my_food(counts: OffsetMap, similarity: float) -> OffsetMap:
    """From a decoy's [move, row, column] counts against its own food, those expected against mine.

    Mine is on the same cell, or else equally likely on any other.
    """
    elsewhere = (counts.sum(axis=(1, 2), keepdims=True) - counts) / (counts[0].size - 1)
    return similarity * counts + (1 - similarity) * elsewhere  # type: ignore[no-any-return]


def _information(decoy: Analysis, similarity: float) -> Estimate:
    groups = np.array([against_my_food(each, similarity) for each in after_moving(decoy.counts)])
    return jackknife(bits_in_moves, groups, decoy.score.worlds)


def _saved_by_tags(outcomes: Outcomes, similarity: float) -> Any:
    return outcomes["planner", similarity] - outcomes["discerning", similarity]


def table(outcomes: Outcomes) -> list[Row]:
    return [
        {
            "similarity": similarity,
            **columns("bits", _information(outcomes["decoy"], similarity)),
            **columns("planner", outcomes["planner", similarity].figure),
            **columns("discerning", outcomes["discerning", similarity].figure),
            **columns("saved_by_tags", _saved_by_tags(outcomes, similarity)),
            "worlds": outcomes["decoy"].episodes,
        }
        for similarity in _SIMILARITIES
    ]


def compare(outcomes: Outcomes) -> list[Comparison]:
    whole, half = (_information(outcomes["decoy"], similarity) for similarity in (1.0, 0.5))
    unlike, alike = outcomes["discerning", 0.0], outcomes["discerning", 1.0]
    claims = {
        "half a move's bits at similarity 1, less those at 0.5": whole / 2 - half,
        "moves that tags save at similarity 0": _saved_by_tags(outcomes, 0.0),
        "moves that similarity 1 saves a discerning fish": unlike - alike,
    }
    return [our_claim(what, ours, worlds(alike.episodes)) for what, ours in claims.items()]


def draw(outcomes: Outcomes, figure: Any) -> None:
    figure.set_size_inches(8.4, 3.9)
    figure.suptitle("Unlike neighbours (our figure, not the paper's)")
    told, times = figure.subplots(1, 2)
    bits, smooth = [_information(outcomes["decoy"], s) for s in _SIMILARITIES], np.linspace(0, 1)
    told.plot(smooth, bits[-1].mean * smooth**2, label="as similarity squared", **style.REFERENCE)
    style.series(told, _SIMILARITIES, bits, 2, label="infotaxis")
    told.set(title="What a decoy's move tells of my food", ylabel="bits")
    for number, (name, label) in enumerate(_FISH.items()):
        line = [outcomes[name, similarity].figure for similarity in _SIMILARITIES]
        style.series(times, _SIMILARITIES, line, number, label=label)
    times.set(title="One fish among 94, half of them decoys", ylabel="mean search time (moves)")
    for axes in (told, times):
        axes.set(xlabel="similarity: the chance that we seek the same cell", xticks=_SIMILARITIES)
        axes.legend()
    style.footnote(figure, f"{worlds(outcomes['decoy'].episodes)} a point. {style.ERROR_NOTE}")
