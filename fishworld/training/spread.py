"""The spread of worlds that a run with `vary` trains in: one or several grids of settings."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fishworld.errors import BadValueError
from fishworld.evaluation.vary import Axes, Vary, by_setting, checked_axes, label
from fishworld.settings import Settings, each_policy

MAX_WORLDS = 10_000
PAID_BY_WORLD = "informing", "luck_correction", "turn_cost"
"""The settings of training that may differ from world to world."""
NEXT_GRID = "or"
"""The word between grids on a command line."""

Spread = list[Axes]
Changes = dict[str, Any]


def checked_spread(vary: Vary | Sequence[Vary]) -> Spread:
    grids = vary if isinstance(vary, list | tuple) and vary else [vary]
    spread = [checked_axes(grid) for grid in grids]  # type: ignore[arg-type]
    n_worlds = sum(math.prod(map(len, _unlike_values(axes))) for axes in spread)
    if n_worlds > MAX_WORLDS:
        raise BadValueError(
            f"vary makes {n_worlds:,} worlds, but training takes at most {MAX_WORLDS:,}"
        )
    return spread


def with_policies(spread: Spread, settings: Settings, change: Callable[[Any], Any]) -> Spread:
    """`change` applied to each value of a setting that holds policies."""
    holders = set(settings.policy_holders())
    return [
        {
            key: [each_policy(value, change) for value in values]
            if holders & set(key.split("+"))
            else values
            for key, values in axes.items()
        }
        for axes in spread
    ]


def _unlike_values(axes: Axes) -> list[list[Any]]:
    return [[*{repr(value): value for value in values}.values()] for values in axes.values()]


def every_world(spread: Spread) -> Iterator[Changes]:
    for axes in spread:
        for values in itertools.product(*_unlike_values(axes)):
            yield by_setting(dict(zip(axes, values, strict=True)))


def every_value(spread: Spread) -> Iterator[Changes]:
    """The fewest worlds in which each value of each grid occurs."""
    for axes in spread:
        for number in range(max(map(len, axes.values()))):
            yield by_setting({key: values[number % len(values)] for key, values in axes.items()})


def drawn_worlds(spread: Spread, count: int, rng: np.random.Generator) -> Iterator[Changes]:
    """Grids, and each grid's values, are dealt like cards, so that no draw is one-sided."""

    def dealt(n_cards: int, count: int) -> list[int]:
        return rng.permutation(np.resize(rng.permutation(n_cards), count)).tolist()  # type: ignore[no-any-return]

    grids = dealt(len(spread), count)
    for number, axes in enumerate(spread):
        hands = {key: dealt(len(values), grids.count(number)) for key, values in axes.items()}
        for cards in zip(*hands.values(), strict=True):
            yield by_setting({key: axes[key][card] for key, card in zip(axes, cards, strict=True)})


def described(changes: Changes) -> str:
    return ", ".join(f"{name}={label(value)}" for name, value in changes.items())


def as_words(spread: Spread) -> list[str]:
    """What follows `--vary`."""
    words = []
    for axes in spread:
        words.append(NEXT_GRID)
        for key, values in axes.items():
            texts = [str(label(value)) for value in values]
            has_commas = any("," in text for text in texts)
            words.append(f"{key}={';'.join([*texts, '']) if has_commas else ','.join(texts)}")
    return words[1:]
