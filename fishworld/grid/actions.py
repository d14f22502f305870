"""A fish's action: a move, and in some environments a word and a voice as well."""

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
from fishworld.settings import Settings

Actions = NDArray[np.int64]
"""Flat: each row's move, then its word and its voice, if the environment has them."""
MAX_WIDTH = 3
MAX_SIZE = 255
SILENT = -1
"""Stands for the last of an environment's words, however many it has."""

_MOVES = ("0 (north)", "1 (east)", "2 (south)", "3 (west)", "4 (stay)")
_NO_ACTION = MAX_SIZE
"""A `choice` whose move no environment has."""


def _meanings(settings: Settings) -> dict[str, int]:
    """For each number of an action, what it means and how many values it has."""
    rules = rules_of(settings)
    n_moves = N_MOVES + bool(rules and rules.can_stay)
    words = rules.words if rules and rules.words else {}
    if callable(words):
        words = words(settings)
    if not isinstance(words, Mapping):
        raise BadTypeError(f"words must be like {{'a colour to flash': 3}}, not {words!r}")
    whole_number("the number of an action's parts after its move", len(words), 0, MAX_WIDTH - 1)
    meanings = {f"a move from 0 to {n_moves - 1}": n_moves}
    for meaning, size in words.items():
        meanings[f"then {meaning}"] = whole_number(meaning, size, 1, MAX_SIZE)
    return meanings


def action_sizes(settings: Settings) -> list[int]:
    """How many values each number of an action has."""
    return list(_meanings(settings).values())


def silence_of(settings: Settings) -> int | None:
    """The word that stands for silence, which is the last. None if actions have no words."""
    sizes = action_sizes(settings)
    return sizes[1] - 1 if len(sizes) > 1 else None


def action_space(settings: Settings) -> spaces.Space[Any]:
    sizes = action_sizes(settings)
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)


def action_help(settings: Settings) -> str:
    """The allowed actions in words, for errors."""
    meanings = _meanings(settings)
    if len(meanings) > 1:
        return ", ".join(meanings)
    [n_moves] = meanings.values()
    *moves, last = _MOVES[:n_moves]
    return f"the integer {', '.join(moves)} or {last}"


@inline
def choice(move: int, word: int, voice: int) -> int:
    """A scripted fish's whole action as one number. A bare move is silent, with voice 0."""
    # Each has a byte. One that is too large would spill into the next, and so change its meaning.
    if not (0 <= move < MAX_SIZE and SILENT <= word < MAX_SIZE and 0 <= voice < MAX_SIZE):
        return _NO_ACTION
    return move | (word + 1) << 8 | voice << 16


@inline
def parts_of(choice: Any, n_words: int) -> tuple[Any, Any, Any]:
    """The move, word and voice of a `choice`. Python may pass an array of them."""
    move = choice & 255
    word = (choice >> 8 & 255) - 1
    voice = choice >> 16
    return move, word + n_words * (word == SILENT), voice
