"""A figure of our own: what a neighbour's moves are worth, against how like me it is (6.5).

The similarity is the probability that a decoy, a fish of another kind, seeks the same cell as I do.
"""

from functools import partial
from typing import Any

import numpy as np

from fishworld.baselines.tables import OffsetMap
from fishworld.evaluation.analyse import analyse
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.move_information import Analysis, after_moving, bits_in_moves
from fishworld.evaluation.results import Estimate
from fishworld.papers.comparison import Comparison, our_claim, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.policies.named import Named
from fishworld.rendering import style

Outcomes = dict[Any, Any]
"""The `Analysis` of a decoy under "decoy", and a `Result` for each fish and similarity."""

_SIMILARITIES = (0.0, 0.25, 0.5, 0.75, 1.0)
_FISH = {"planner": "planner, which ignores tags", "discerning": "discerning, which reads them"}
_EPISODES = 10_000


def tasks(sampling: Sampling) -> Tasks:
    keywords = sampling.keywords(_EPISODES)
    searches = {
        (name, similarity): partial(
            evaluate, Named(name), env="FishworldKinds-v0", similarity=similarity, **keywords
        )
        for name in _FISH
        for similarity in _SIMILARITIES
    }
    # A decoy is infotaxis, which ignores its neighbours, and so searches as a lone fish does.
    return {"decoy": partial(analyse, Named("infotaxis"), n_fish=1, **keywords), **searches}


def against_my_food(counts: OffsetMap, similarity: float) -> OffsetMap:
    """Turn counts of a decoy's moves by the offset of its food into those by the offset of mine.

    Both are [move, row, column]. My food is on the same cell, or else equally likely on any other.
    """
    by_move = counts.sum(axis=(1, 2), keepdims=True)
    n_other_cells = counts[0].size - 1
    elsewhere = (by_move - counts) / n_other_cells
    return np.asarray(similarity * counts + (1 - similarity) * elsewhere)


def _information(decoy: Analysis, similarity: float) -> Estimate:
    """The bits that a decoy's move tells about my food."""
    groups = np.array([against_my_food(each, similarity) for each in after_moving(decoy.counts)])
    return jackknife(bits_in_moves, groups, decoy.score.worlds)


def _saved_by_tags(outcomes: Outcomes, similarity: float) -> Any:
    """The moves that a fish saves by reading its neighbours' tags."""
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
    whole = _information(outcomes["decoy"], 1.0)
    half = _information(outcomes["decoy"], 0.5)
    unlike = outcomes["discerning", 0.0]
    alike = outcomes["discerning", 1.0]
    claims = {
        "half a move's bits at similarity 1, less those at 0.5": whole / 2 - half,
        "moves that tags save at similarity 0": _saved_by_tags(outcomes, 0.0),
        "moves that similarity 1 saves a discerning fish": unlike - alike,
    }
    return [our_claim(what, ours, sample_text(alike.episodes)) for what, ours in claims.items()]


def draw(outcomes: Outcomes, figure: Any) -> None:
    figure.set_size_inches(8.4, 3.9)
    figure.suptitle("Unlike neighbours (our figure, not the paper's)")
    told, times = figure.subplots(1, 2)
    bits = [_information(outcomes["decoy"], similarity) for similarity in _SIMILARITIES]
    smooth = np.linspace(0, 1)
    told.plot(smooth, bits[-1].mean * smooth**2, label="as similarity squared", **style.REFERENCE)
    style.series(told, _SIMILARITIES, bits, 2, label="infotaxis")
    told.set(title="What a decoy's move tells of my food", ylabel="bits")
    for number, (name, label) in enumerate(_FISH.items()):
        line = [outcomes[name, similarity].figure for similarity in _SIMILARITIES]
        style.series(times, _SIMILARITIES, line, number, label=label)
    times.set(title="One fish among 94, half of them decoys", ylabel="mean search time (moves)")
    for axes in (told, times):
        axes.set(
            xlabel="similarity: the probability of seeking the same cell", xticks=_SIMILARITIES
        )
        axes.legend()
    sample = sample_text(outcomes["decoy"].episodes)
    style.footnote(figure, f"{sample} a point. {style.ERROR_NOTE}")
