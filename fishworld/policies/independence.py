"""The one check on users' code: that copies of a policy or wrapper do not disturb one another.

A policy's score is what a plain loop gives it. Copies that play side by side score the same, unless
they share something that changes, such as a module's variable. So one copy plays a few episodes
alone, and then the same episodes while a second copy plays other ones. It must act alike.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fishworld.errors import DoesNotFitError
from fishworld.policies.randomness import global_generators, seed_globally

_N_STEPS = 300
_WHAT_TO_DO = (
    "Keep memory and random generators in an object's attributes, not in a class's or a module's "
    "variables, or write a fishworld.Policy"
)

Trial = Callable[[int], Iterator[tuple[Any, Any]]]
"""Plays episodes without end, from seed 0 or 1. Yields each action and the next observation."""


class CopiesInterfereError(DoesNotFitError):
    """Copies of a policy, or of its wrapper, cannot play side by side."""


def fault_of(name: str, trial: Trial, generators: Sequence[Any]) -> str | None:
    """Why copies of `name` cannot play side by side, or None if they can.

    `generators` are those of its modules, which copies may share like the global ones.
    """
    with global_generators(0, generators):
        alone = _checksums(trial(0), None, generators)
        if _checksums(trial(0), trial(1), generators) == alone:
            return None
        is_repeatable = _checksums(trial(0), None, generators) == alone
    if is_repeatable:
        return f"copies of {name} share their memory, so agents disturb each other. {_WHAT_TO_DO}"
    return (
        f"two copies of {name} act differently from the same seed. It draws random numbers that "
        "no seed reaches, as from a new default_rng() in each call, or it remembers earlier "
        f"episodes. {_WHAT_TO_DO}"
    )


def _checksums(
    steps: Iterator[tuple[Any, Any]], beside: Iterator[Any] | None, generators: Sequence[Any]
) -> list[int]:
    """A number for each of the first steps, while `beside` takes its own steps in between.

    An error ends the list. It is reported when it happens in play, with its episode.
    """
    checksums = []
    for step in range(_N_STEPS):
        seed_globally(step, generators)
        try:
            action, observation = next(steps)
        except Exception:
            break
        checksums.append(checksum(action) ^ checksum(observation))
        try:
            if beside is not None:
                next(beside)
        except Exception:
            beside = None
    return checksums


def checksum(values: Any) -> int:
    """A number that differs for arrays that differ."""
    return zlib.crc32(np.asarray(values).tobytes())
