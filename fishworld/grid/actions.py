"""A fish's action: a move, and in some worlds a word and a voice as well."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.checks import whole_number
from fishworld.errors import BadTypeError
from fishworld.grid.rules import rules_of
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import inline

Actions = NDArray[np.int64]
"""Flat: each row's move, then its word and its voice, if the world has them."""
MAX_WIDTH = 3
MAX_SIZE = 255
SILENT = -1
"""The last of a world's words, however many it has."""


def _meanings(settings: Any) -> dict[str, int]:
    rules = rules_of(settings)
    n_moves = N_MOVES + bool(rules and rules.can_stay)
    words = rules.words if rules and rules.words else {}
    words = words(settings) if callable(words) else words
    if not isinstance(words, Mapping):
        raise BadTypeError(f"words must be like {{'a colour to flash': 3}}, not {words!r}")
    whole_number("the number of an action's parts after its move", len(words), 0, MAX_WIDTH - 1)
    sizes = {f"then {what}": whole_number(what, n, 1, MAX_SIZE) for what, n in words.items()}
    return {f"a move from 0 to {n_moves - 1}": n_moves, **sizes}


def action_sizes(settings: Any) -> list[int]:
    return list(_meanings(settings).values())


def silence_of(settings: Any) -> int | None:
    """The last word, in a world that has words."""
    sizes = action_sizes(settings)
    return sizes[1] - 1 if len(sizes) > 1 else None


def action_space(settings: Any) -> spaces.Space[Any]:
    sizes = action_sizes(settings)
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)


def action_help(settings: Any) -> str:
    if len(meanings := _meanings(settings)) > 1:
        return ", ".join(meanings)
    *moves, last = ["0 (north)", "1 (east)", "2 (south)", "3 (west)", "4 (stay)"][
        : action_sizes(settings)[0]
    ]
    return f"the integer {', '.join(moves)} or {last}"


@inline
def choice(move: int, word: int, voice: int) -> int:
    """A scripted fish's whole action as one number. A bare move is SILENT, with voice 0."""
    return move | word + 1 << 8 | voice << 16


@inline
def parts_of(choice: Any, n_words: int) -> tuple[Any, Any, Any]:
    """The move, word and voice. Python may pass an array."""
    word = (choice >> 8 & 255) - 1
    return choice & 255, word + n_words * (word == SILENT), choice >> 16
