"""Fig. 5: what a fish's move tells about the food, against how well it searches (4.14).

Each point is a sensor range. The paper gives about 0.1 bit for the usual range without saying
exactly what it counted, so we compare that value with each of several readings.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from fishworld.baselines.tables import offsets
from fishworld.evaluation.analyse import analyse
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.move_information import Analysis, Counts, after_moving, bits_in_moves
from fishworld.evaluation.results import Estimate
from fishworld.information import relative_entropy
from fishworld.papers.comparison import Comparison, against, difference, positive, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.policies.named import Named
from fishworld.rendering import style

Outcomes = dict[int, Analysis]
"""By sensor range."""

_RANGES = range(1, 8)
_USUAL_RANGE = 2
_TRIALS = 10_000


def tasks(sampling: Sampling) -> Tasks:
    keywords = sampling.keywords(_TRIALS)
    return {
        sensor_range: partial(
            analyse, Named("infotaxis"), n_fish=1, sensor_range=sensor_range, **keywords
        )
        for sensor_range in _RANGES
    }


def table(analyses: Outcomes) -> list[Row]:
    return [
        {
            "sensor_range": sensor_range,
            **columns("search_time", analysis.score),
            **columns("bits_after_move", analysis.information),
            **columns("bits_before_move", analysis.information_before),
            **columns("bits_null", analysis.null),
            "bits_one_cell": analysis.cell_information,
            "worlds": analysis.episodes,
        }
        for sensor_range, analysis in analyses.items()
    ]


def _bits_from_uniform(counts: Counts) -> float:
    """log2(cells) - H(offset | move). It is I(move; offset) if all offsets are equally common."""
    by_offset = counts.sum(axis=0).ravel()
    uniform = np.ones(len(by_offset))
    unevenness = float(relative_entropy(by_offset, uniform)) / math.log(2)
    return bits_in_moves(counts) + unevenness


def readings(analysis: Analysis) -> dict[str, Estimate]:
    """The bits in a move, for each way in which the paper may have counted them."""
    after = after_moving(analysis.counts)
    corrected = analysis.information
    uncorrected = corrected.mapped(bits_in_moves(after.sum(axis=0)), slope=1)
    down, right = offsets(analysis.torus)
    unsensed = np.maximum(abs(down), abs(right)) > analysis.torus.sensor_range
    return {
        "after the move": corrected,
        "after, bias left in": uncorrected,
        "after, finding move left out": jackknife(bits_in_moves, after * unsensed),
        "before the move": analysis.information_before,
        "with H(offset) taken as log 625": jackknife(_bits_from_uniform, after),
    }


def compare(analyses: Outcomes) -> list[Comparison]:
    usual = analyses[_USUAL_RANGE]
    least, most = min(analyses), max(analyses)
    sample = sample_text(usual.episodes)
    rise = difference(analyses[most].information, analyses[least].information)
    return [
        *(
            against(f"I(move; offset) {reading} (bit)", 0.1, bits, sample, about=True)
            for reading, bits in readings(usual).items()
        ),
        against("I(one cell; food) (bit)", 0.01, usual.cell_information, about=True),
        positive(f"rise in I(move; offset), range {least} to {most} (bit)", rise, sample),
    ]


def draw(analyses: Outcomes, figure: Any) -> None:
    axes = figure.subplots()
    points = list(analyses.values())
    times = [point.score.mean for point in points]
    errors = [point.score.stderr for point in points]
    lines = {
        "offset after the move": [point.information for point in points],
        "offset before the move": [point.information_before for point in points],
        "null: food shuffled": [point.null for point in points],
    }
    for number, (label, estimates) in enumerate(lines.items()):
        style.series(axes, times, estimates, number, xerr=errors, label=label)
    axes.axhline(points[0].cell_information, label="one cell", **style.REFERENCE)
    for sensor_range, point in analyses.items():
        place = point.score.mean, point.information.mean
        axes.annotate(
            f"range {sensor_range}", place, (4, 4), textcoords="offset points", fontsize=8
        )
    style.use_log_scale(axes, "x", multiples=(1, 2, 5))
    axes.set(xlabel="mean search time (moves)", ylabel="I(move; food offset) (bit)")
    axes.margins(x=0.09, y=0.07)
    axes.legend()
    sample = sample_text(points[0].episodes)
    style.footnote(figure, f"Infotaxis, {sample} a point. {style.ERROR_NOTE}")
