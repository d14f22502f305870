"""The task distribution that a run with `vary` trains in: one or several grids of settings."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fishworld.errors import BadValueError
from fishworld.evaluation.vary import Axes, Vary, by_setting, checked_axes, label
from fishworld.settings import Settings, each_policy

MAX_TASKS = 10_000
SHAPING = "informing", "luck_correction", "turn_cost"
"""The settings of training that may differ from task to task."""
NEXT_GRID = "or"
"""The word between grids on a command line."""

Grids = list[Axes]
Task = dict[str, Any]
"""One combination: the settings in which it differs from the run's own environment."""


def checked_grids(vary: Vary | Sequence[Vary]) -> Grids:
    given: Any = vary if isinstance(vary, list | tuple) and vary else [vary]
    grids = [checked_axes(grid) for grid in given]
    n_tasks = sum(math.prod(map(len, _distinct_values(axes))) for axes in grids)
    if n_tasks > MAX_TASKS:
        raise BadValueError(
            f"vary makes {n_tasks:,} combinations, but training takes at most {MAX_TASKS:,}"
        )
    return grids


def with_policies(grids: Grids, settings: Settings, change: Callable[[Any], Any]) -> Grids:
    """These grids with `change` applied to each policy in them."""
    holders = set(settings.policy_holders())

    def changed(key: str, value: Any) -> Any:
        holds_policies = value is not None and holders & set(key.split("+"))
        return each_policy(value, change) if holds_policies else value

    return [
        {key: [changed(key, value) for value in values] for key, values in axes.items()}
        for axes in grids
    ]


def with_defaults(grids: Grids, defaults: Task) -> Grids:
    """These grids, in which each of these settings has this value unless a grid varies it."""
    completed = []
    for axes in grids:
        varied = by_setting(axes)
        missing = {name: [value] for name, value in defaults.items() if name not in varied}
        completed.append(axes | missing)
    return completed


def _distinct_values(axes: Axes) -> list[list[Any]]:
    return [list({repr(value): value for value in values}.values()) for values in axes.values()]


def every_task(grids: Grids) -> Iterator[Task]:
    for axes in grids:
        for values in itertools.product(*_distinct_values(axes)):
            yield by_setting(dict(zip(axes, values, strict=True)))


def every_value(grids: Grids) -> Iterator[Task]:
    """The fewest tasks in which each value of each grid occurs."""
    for axes in grids:
        for number in range(max(map(len, axes.values()))):
            yield by_setting({key: values[number % len(values)] for key, values in axes.items()})


def drawn_tasks(grids: Grids, count: int, rng: np.random.Generator) -> Iterator[Task]:
    """Grids, and each grid's values, are dealt like cards, so that no draw is one-sided."""

    def dealt(n_cards: int, count: int) -> list[int]:
        decks = np.resize(rng.permutation(n_cards), count)
        return [int(card) for card in rng.permutation(decks)]

    chosen_grids = dealt(len(grids), count)
    for number, axes in enumerate(grids):
        n_tasks = chosen_grids.count(number)
        hands = {key: dealt(len(values), n_tasks) for key, values in axes.items()}
        for task in range(n_tasks):
            yield by_setting({key: axes[key][hand[task]] for key, hand in hands.items()})


def described(task: Task) -> str:
    chosen = {name: value for name, value in task.items() if value is not None}
    return ", ".join(f"{name}={label(value)}" for name, value in chosen.items())


def as_words(grids: Grids) -> list[str]:
    """What follows `--vary` on a command line."""
    words = []
    for axes in grids:
        words.append(NEXT_GRID)
        for key, values in axes.items():
            texts = [str(label(value)) for value in values]
            has_commas = any("," in text for text in texts)
            listed = ";".join([*texts, ""]) if has_commas else ",".join(texts)
            words.append(f"{key}={listed}")
    return words[1:]
