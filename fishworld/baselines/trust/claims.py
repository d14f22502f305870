"""Signed claims that the food is in a block: how a fish reads them, and its ledger of them.

The ledger holds a verdict on each name. A name's first claim about each patch is checked as soon
as the fish has sensed either the patch or the whole of the claimed block. Verdicts last for the
episode, so a fish can doubt those who have lied about an earlier patch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.talk.belief import TalkBelief, has_sensed_block, sense_view, set_share
from fishworld.scripting import (
    NEW_SEARCH,
    Observation,
    helper,
    is_sensed,
    sensed_food,
    shown_way,
)

CLAIM_BYTES = 5
"""Whether a name spoke, and how far north, east, south and west the centre of its block is."""

Ledger = NDArray[np.int16]
"""A flat array with `LEDGER_WIDTH` numbers for each name."""
LEDGER_WIDTH = 4
VERDICT, _STAGE, _ROW, _COLUMN = range(LEDGER_WIDTH)
UNCHECKED, TRUE, FALSE = range(3)
"""The verdict on a name's last checked claim."""
_UNSAID, _OPEN, _CLOSED = range(3)
"""The stage of a name's first claim about this patch."""


def ledger_length(settings: Any) -> int:
    return int(LEDGER_WIDTH * settings.n_fish)


@helper
def verdict_on(ledger: Ledger, name: int) -> Any:
    return ledger[np.uint64(LEDGER_WIDTH * name + VERDICT)]


@helper
def has_spoken(claims: Observation, name: int) -> Any:
    return claims[np.uint64(CLAIM_BYTES * name)] != 0


@helper
def way_to_claim(claims: Observation, name: int) -> tuple[int, int]:
    """How far down and right of the fish the centre of a name's claimed block lies."""
    return shown_way(claims, CLAIM_BYTES * name + 1)


@helper
def clear_for_new_episode(ledger: Ledger, move: int, flags: Observation) -> None:
    """Forget all verdicts if an episode begins, but not if there is only a new patch.

    `flags` is the observation from its part `last_move` on, which the part `stayed` follows. A new
    patch is flagged beside a move or a stay, and a new episode alone.
    """
    if move == NEW_SEARCH:
        has_moved = flags[:NEW_SEARCH].any()
        has_stayed = flags[NEW_SEARCH + 1] != 0
        if not (has_moved or has_stayed):
            ledger[:] = 0


@helper
def check_claims(
    belief: TalkBelief, ledger: Ledger, move: int, view: Observation, claims: Observation
) -> None:
    """Take in the sensed square, and test each name's first claim about this patch against it."""
    torus, here = belief.torus, belief.record
    sense_view(belief, move, view)
    senses_patch, patch_down, patch_right = sensed_food(torus, view)
    for name in range(len(claims) // CLAIM_BYTES):
        entry = ledger[LEDGER_WIDTH * name :]
        if move == NEW_SEARCH:
            entry[_STAGE] = _UNSAID
        if entry[_STAGE] == _UNSAID and has_spoken(claims, name):
            down, right = way_to_claim(claims, name)
            entry[_STAGE] = _OPEN
            entry[_ROW] = (here.row + down) % torus.rows
            entry[_COLUMN] = (here.column + right) % torus.columns
        if entry[_STAGE] != _OPEN:
            continue

        if senses_patch:
            # The claim is true if a fish on the block's centre would sense the patch.
            down = (here.row + patch_down) % torus.rows - entry[_ROW]
            right = (here.column + patch_right) % torus.columns - entry[_COLUMN]
            entry[_STAGE] = _CLOSED
            entry[VERDICT] = TRUE if is_sensed(torus, down, right) else FALSE
        elif has_sensed_block(belief, entry[_ROW] - here.row, entry[_COLUMN] - here.column):
            entry[_STAGE] = _CLOSED
            entry[VERDICT] = FALSE


@helper
def believe(belief: TalkBelief, ledger: Ledger, claims: Observation, doubts: bool) -> None:
    """Take each claim as certain, unless its block is ruled out.

    A fish that `doubts` also ignores the names whose last checked claim was false.
    """
    if belief.record.has_sensed_food:
        return
    for name in range(len(claims) // CLAIM_BYTES):
        if has_spoken(claims, name) and not (doubts and verdict_on(ledger, name) == FALSE):
            down, right = way_to_claim(claims, name)
            set_share(belief, down, right, 1.0, False)
