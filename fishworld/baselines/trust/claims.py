"""Signed claims that the food is in a block: how they are heard, and a fish's ledger of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.talk.belief import TalkBelief, has_sensed_block, sense_view, set_share
from fishworld.grid.layout import Entries
from fishworld.grid.observation import (
    N_FLAGS,
    N_PLANES,
    Observation,
    next_nonzero,
    plane_start,
    sensed_food,
    shown_way,
)
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import N_MOVES, NO_MOVE, Torus, is_sensed, wrap
from fishworld.kernels.compiler import helper, inline

CLAIM_BYTES = 1 + N_MOVES
"""Whether a name spoke, and how far north, east, south and west the centre of its block is."""

Ledger = NDArray[np.int16]
"""Flat: `LEDGER_WIDTH` numbers for each name."""
LEDGER_WIDTH = 4
VERDICT, _STAGE, _ROW, _COLUMN = range(LEDGER_WIDTH)
UNCHECKED, TRUE, FALSE = range(3)
"""The verdict on a name's last checked claim."""
_UNSAID, _OPEN, _CLOSED = range(3)
"""The stage of a name's first claim about this patch."""


class Claims(Entries):
    """A claim for each of `count` names. In a world that has them, words are talk's topics."""

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        rows = np.arange(self.count * CLAIM_BYTES).reshape(-1, CLAIM_BYTES)
        return np.hstack([rows[:, :1], np.roll(rows[:, 1:], -heading, 1)]).ravel()


def has_claims(settings: Any) -> bool:
    return any(isinstance(part, Claims) for part in layout_of(settings).parts)


def ledger_length(settings: Any) -> int:
    return int(LEDGER_WIDTH * settings.n_fish)


@inline
def verdict_on(ledger: Ledger, name: int) -> Any:
    return ledger[np.uint64(LEDGER_WIDTH * name + VERDICT)]


@inline
def has_spoken(claims: Observation, name: int) -> Any:
    return claims[np.uint64(CLAIM_BYTES * name)] != 0


@inline
def way_to_claim(claims: Observation, name: int) -> tuple[int, int]:
    return shown_way(claims, CLAIM_BYTES * name + 1)


@inline
def _has_acted(torus: Torus, view: Observation) -> bool:
    """A new patch is flagged beside a move or a stay, and a new episode alone."""
    flags = plane_start(torus, N_PLANES)
    has_moved = next_nonzero(view, flags, flags + N_MOVES) < flags + N_MOVES
    return has_moved or view[flags + N_FLAGS] != 0


@helper
def check_claims(
    belief: TalkBelief, ledger: Ledger, move: int, view: Observation, claims: Observation
) -> None:
    """Take in the square, and hold each name's first claim about this patch against it."""
    torus, here = belief.torus, belief.record
    sense_view(belief, move, view)
    senses_patch, patch_down, patch_right = sensed_food(torus, view)
    if move == NO_MOVE and not _has_acted(torus, view):
        ledger[:] = 0
    for name in range(len(claims) // CLAIM_BYTES):
        entry = ledger[LEDGER_WIDTH * name :]
        if move == NO_MOVE:
            entry[_STAGE] = _UNSAID
        if entry[_STAGE] == _UNSAID and has_spoken(claims, name):
            down, right = way_to_claim(claims, name)
            entry[_STAGE], entry[_ROW] = _OPEN, (here.row + down) % torus.rows
            entry[_COLUMN] = (here.column + right) % torus.columns
        if entry[_STAGE] != _OPEN:
            continue
        if senses_patch:
            down = wrap(here.row + patch_down, torus.rows) - entry[_ROW]
            right = wrap(here.column + patch_right, torus.columns) - entry[_COLUMN]
            entry[_STAGE], entry[VERDICT] = (
                _CLOSED,
                TRUE if is_sensed(torus, down, right) else FALSE,
            )
        elif has_sensed_block(belief, entry[_ROW] - here.row, entry[_COLUMN] - here.column):
            entry[_STAGE], entry[VERDICT] = _CLOSED, FALSE


@helper
def believe(belief: TalkBelief, ledger: Ledger, claims: Observation, doubts: bool) -> None:
    """Take each claim as certain, unless its block is ruled out or, if it `doubts`, its name is."""
    if belief.record.has_sensed_food:
        return
    for name in range(len(claims) // CLAIM_BYTES):
        if has_spoken(claims, name) and not (doubts and verdict_on(ledger, name) == FALSE):
            down, right = way_to_claim(claims, name)
            set_share(belief, down, right, 1.0, False)
