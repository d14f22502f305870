"""The learned map of a fish in the trust environment, which also takes in signed claims.

The fish keeps a sceptic's ledger, by hand-written rules. A claim adds a table around its block.
The speaker's name picks that table only through its record, so all names are treated alike. What
each table says is learned: how far to believe the block or, with "+decoding", where else such a
claim shows the food to be.
"""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.games.forage import ForageFeatures
from fishworld.baselines.learned.games.talk import compass_actions
from fishworld.baselines.learned.map_features import MAPS
from fishworld.baselines.learned.map_kernels import (
    STAYED,
    Float32Array,
    LearnedMaps,
    MapLayout,
    Rows,
    add_evidence,
    far_evidence,
)
from fishworld.baselines.learned.map_tables import Sharing, Tables, Vicinity, far_for
from fishworld.baselines.learned.sightings import turned_to
from fishworld.baselines.talk.belief import TalkBelief, TalkBeliefs, belief_of, new_talk_beliefs
from fishworld.baselines.trust.claims import (
    CLAIM_BYTES,
    check_claims,
    clear_for_new_episode,
    has_spoken,
    ledger_length,
    verdict_on,
    way_to_claim,
)
from fishworld.checks import fits_in_memory
from fishworld.grid.actions import action_space
from fishworld.grid.observation import BLANK, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import NO_MOVE, sensed_side
from fishworld.kernels.compiler import Bound, as_int, inline, kernel

_N_VERDICTS = 3
_N_HISTORIES = 3
_FIRST, _SAME, _OTHER = range(_N_HISTORIES)
"""A claim is its name's first about this patch, or names the same block as before, or another."""
_N_TABLES = _N_VERDICTS * _N_HISTORIES
_N_RINGS = 4
"""A decoding table tells apart this many distances from the claim, in blocks."""
_NO_CLAIM = -1
_N_INPUTS = _N_VERDICTS + 1
_MAX_INPUT = 4


class _Hearing(NamedTuple):
    """The constants and memory of `_read_claims`."""

    first_flag: int
    """Where the flags of the last move start in an observation."""
    first_entry: int
    """Where the claims start in an observation."""
    first_table: int
    beliefs: TalkBeliefs
    """These only record what has been sensed."""
    ledgers: NDArray[np.int16]
    last_claimed: NDArray[np.int32]
    """[fish, name]: the cell of the belief that this name last claimed, or `_NO_CLAIM`."""
    clocks: Float32Array
    """[fish]: the scaled time since the first claim about this patch."""


@inline
def _note_claim(
    belief: TalkBelief, claimed: NDArray[np.int32], name: int, down: int, right: int
) -> int:
    """Remember a name's claim. Returns how it compares with that name's claim before."""
    torus = belief.torus
    row = (belief.record.row + down) % torus.rows
    column = (belief.record.column + right) % torus.columns
    cell = row * torus.columns + column
    before = claimed[name]
    claimed[name] = cell
    if before == _NO_CLAIM:
        return _FIRST
    return _SAME if before == cell else _OTHER


@kernel
def _read_claims(
    layout: MapLayout,
    maps: LearnedMaps,
    hearing: _Hearing,
    observations: Observation,
    rows: Rows,
    inputs: Float32Array,
) -> None:
    """List the evidence of each claim, and write `ClaimFeatures.last_inputs`."""
    for index in range(len(rows)):
        row, view = rows[index], observations[index]
        claims = view[hearing.first_entry :]
        ledger, claimed = hearing.ledgers[row], hearing.last_claimed[row]
        belief = belief_of(layout.torus, hearing.beliefs, row)
        move = NO_MOVE if belief.record.total == 0 else as_int(maps.records[row].move)
        clear_for_new_episode(ledger, move, view[hearing.first_flag :])
        check_claims(belief, ledger, BLANK if move == STAYED else move, view, claims)
        if move == NO_MOVE:
            claimed[:] = _NO_CLAIM
            hearing.clocks[row] = 0

        out = inputs[index, -_N_INPUTS:]
        has_heard = hearing.clocks[row] > 0
        for name in range(len(claims) // CLAIM_BYTES):
            if has_spoken(claims, name):
                down, right = way_to_claim(claims, name)
                verdict = verdict_on(ledger, name)
                history = _note_claim(belief, claimed, name, down, right)
                table = hearing.first_table + verdict * _N_HISTORIES + history
                add_evidence(maps, row, far_evidence(layout, table, down, right))
                out[verdict] = min(out[verdict] + 0.5, _MAX_INPUT)
                has_heard = True
        hearing.clocks[row] = min(hearing.clocks[row] + has_heard / 8, _MAX_INPUT)
        out[_N_VERDICTS] = hearing.clocks[row]


class ClaimFeatures(ForageFeatures):
    """`MapFeatures` for a fish that hears claims. Its own are turned with it, as its moves are."""

    last_inputs: ClassVar[Mapping[str, int]] = {
        "speakers_by_verdict": _N_VERDICTS,
        "time_since_first_claim": 1,
    }

    def __init__(
        self,
        settings: WorldSettings,
        kind: str,
        n_rows: int,
        weights: Mapping[str, Float32Array] | None = None,
    ) -> None:
        self._decodes = "decoding" in kind.split("+")
        self._name_of_tables = "claims+decoding" if self._decodes else "claims"
        super().__init__(settings, kind, n_rows, weights)
        claims = layout_of(settings)["claims"]
        self.action_space = action_space(settings)
        self.n_entries = claims.stop

        n_bytes = 4 * (math.prod(settings.shape) + settings.n_fish) + 2 * ledger_length(settings)
        fits_in_memory(f"the ledgers of {n_rows:,} fish", n_rows * n_bytes)
        self._hearing = _Hearing(
            first_flag=layout_of(settings)["last_move"].start,
            first_entry=claims.start,
            first_table=self.first_table(self._name_of_tables),
            beliefs=new_talk_beliefs(self.shape.torus, n_rows),
            ledgers=np.zeros((n_rows, ledger_length(settings)), np.int16),
            last_claimed=np.zeros((n_rows, settings.n_fish), np.int32),
            clocks=np.zeros(n_rows, np.float32),
        )
        self._read_claims = Bound(_read_claims)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_actions(relative, headings)

    def believing(self, weights: Float32Array, bits: float) -> Float32Array:
        """A copy of the map's weights in which a claim raises its block by `bits`, and no more."""
        believing = weights.copy()
        of_claims = believing[self.weight_layout[self._name_of_tables]]
        of_claims[:] = 0
        # The first term has this many weights for each table, of which the first is the block's.
        per_table = _N_RINGS**2 if self._decodes else 2
        of_claims[: _N_TABLES * per_table : per_table] = bits
        return believing

    def _more_tables(self) -> dict[str, Tables]:
        """A table for each verdict and history.

        Each has one weight for the claimed block and one for the rest or, if it decodes, weights
        for every block and cell around.
        """
        torus = self.shape.torus
        vicinity = Vicinity.on(torus)
        by_table = (np.arange(_N_TABLES)[:, None], _N_TABLES)
        longer, shorter = turned_to(NO_MOVE, *vicinity.offsets())
        if self._decodes:
            side, far = sensed_side(torus), far_for(torus.sensor_range)
            by_block = [
                ((each + torus.sensor_range) // side, _N_RINGS) for each in (longer, shorter)
            ]
            by_cell = [(longer, far + 1), (shorter, far + 1)]
            sharing = [
                Sharing([by_table, *by_block], rate=1.0),
                Sharing([by_table, *by_cell], rate=0.1),
            ]
        else:
            sharing = [Sharing([by_table, (longer - torus.sensor_range, 2)], rate=2.0)]
        claims = Tables.cell_by_cell(self.shape, vicinity, sharing)
        return super()._more_tables() | {self._name_of_tables: claims}

    def _read_more(self, observations: Observation, rows: Rows, inputs: Float32Array) -> None:
        super()._read_more(observations, rows, inputs)
        self._read_claims.call(self.layout, self.maps, self._hearing, observations, rows, inputs)


INPUTS = dict.fromkeys((*MAPS, "map+decoding"), ClaimFeatures)
