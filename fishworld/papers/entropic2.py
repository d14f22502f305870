"""Entropic communication, Fig. 2: the attentions that go with the beliefs of Fig. 1."""

from typing import Any

import numpy as np

from fishworld.information import attention
from fishworld.papers import gaussian_example
from fishworld.papers.comparison import Comparison, against
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.papers.gaussian_example import SHOWN, Curves, Examples


def tasks(sampling: Sampling) -> Tasks:
    return gaussian_example.tasks(0, 0.5, 1, 2)


def _attentions(examples: Examples) -> dict[float, Curves]:
    return {
        slope: Curves(
            example.alice_attention(SHOWN),
            example.attention_optimal.attention(slope).density(SHOWN),
            example.weighted_optimal.attention(slope).density(SHOWN),
        )
        for slope, example in examples.items()
    }


def table(examples: Examples) -> list[Row]:
    return gaussian_example.table(_attentions(examples))


def compare(examples: Examples) -> list[Comparison]:
    printed = np.average(SHOWN, weights=examples[1].alice_attention(SHOWN))
    ours = attention(examples[1].alice_belief(SHOWN), np.exp(SHOWN)) @ SHOWN
    quantity = "mean of Alice's attention, Eq. 10, at λ = 1"
    return [against(quantity, float(printed), float(ours), "integrated")]


def draw(examples: Examples, figure: Any) -> None:
    gaussian_example.draw(_attentions(examples), figure, "attention")
