"""A learned map that also takes in signed claims.

The fish keeps a sceptic's ledger, by hand-written rules. A claim adds a table around its block, and
its name picks that table only by its record, so names are alike. What each table says is learned:
how far to believe the block or, with "+decoding", where else such a claim shows the food to be.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.forage_features import ForageFeatures
from fishworld.baselines.learned.map_kernels import (
    STAYED,
    LearnedMaps,
    MapLayout,
    Masses,
    Rows,
    add_evidence,
    far_evidence,
)
from fishworld.baselines.learned.map_tables import Sharing, Tables, Vicinity, far_for
from fishworld.baselines.learned.sightings import turned_to
from fishworld.baselines.learned.talk_features import compass_actions
from fishworld.baselines.talk.belief import TalkBeliefs, belief_of, new_talk_beliefs
from fishworld.baselines.trust.claims import (
    CLAIM_BYTES,
    check_claims,
    has_spoken,
    ledger_length,
    verdict_on,
    way_to_claim,
)
from fishworld.checks import fits_in_memory
from fishworld.grid.actions import action_space
from fishworld.grid.observation import BLANK, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import NO_MOVE
from fishworld.kernels.compiler import Bound, as_int, kernel

_N_VERDICTS = _N_TURNS = 3
_FIRST, _SAME, _OTHER = range(_N_TURNS)
"""A claim is its name's first about this patch, or names the same block as before, or another."""
_NO_CLAIM = -1
_N_INPUTS = _N_VERDICTS + 1


class _Hearing(NamedTuple):
    start: int
    first_table: int
    beliefs: TalkBeliefs
    """These only record what has been sensed."""
    ledgers: NDArray[np.int16]
    last_claimed: NDArray[np.int32]
    """[fish, name]: a cell of the belief."""
    clocks: Masses


@kernel
def _read_claims(
    layout: MapLayout,
    maps: LearnedMaps,
    hearing: _Hearing,
    observations: Observation,
    rows: Rows,
    inputs: Masses,
) -> None:
    """The last inputs count the speakers of each record, and the time since the first spoke."""
    torus = layout.torus
    for index in range(len(rows)):
        row, view, out = rows[index], observations[index], inputs[index, -_N_INPUTS:]
        belief, ledger = belief_of(torus, hearing.beliefs, row), hearing.ledgers[row]
        claims, claimed = view[hearing.start :], hearing.last_claimed[row]
        move = NO_MOVE if belief.record.total == 0 else as_int(maps.records[row].move)
        check_claims(belief, ledger, BLANK if move == STAYED else move, view, claims)
        if move == NO_MOVE:
            claimed[:] = _NO_CLAIM
            hearing.clocks[row] = 0
        has_heard = hearing.clocks[row] > 0
        for name in range(len(claims) // CLAIM_BYTES):
            if has_spoken(claims, name):
                (down, right), verdict = way_to_claim(claims, name), verdict_on(ledger, name)
                cell = (belief.record.row + down) % torus.rows * torus.columns
                cell += (belief.record.column + right) % torus.columns
                turn = _SAME if claimed[name] == cell else _OTHER
                turn = _FIRST if claimed[name] == _NO_CLAIM else turn
                table = hearing.first_table + verdict * _N_TURNS + turn
                add_evidence(maps, row, far_evidence(layout, table, down, right))
                claimed[name], out[verdict], has_heard = cell, min(out[verdict] + 0.5, 4), True
        out[_N_VERDICTS] = hearing.clocks[row] = min(hearing.clocks[row] + has_heard / 8, 4)


class ClaimFeatures(ForageFeatures):
    """Claims are turned with the fish, as its moves are."""

    n_more_inputs = ForageFeatures.n_more_inputs + _N_INPUTS

    def __init__(self, settings: Any, kind: str, n_rows: int, weights: Any = None) -> None:
        self._decodes = "decoding" in kind.split("+")
        super().__init__(settings, kind, n_rows, weights)
        self.action_space, claims = action_space(settings), layout_of(settings)["claims"]
        self.n_entries, n_cells = claims.stop, settings.shape[0] * settings.shape[1]
        n_bytes = 4 * (n_cells + settings.n_fish) + 2 * ledger_length(settings)
        fits_in_memory(f"the ledgers of {n_rows:,} fish", n_rows * n_bytes)
        self._hearing = _Hearing(
            claims.start,
            self.first_table(self._claims),
            new_talk_beliefs(self.shape.torus, n_rows),
            np.zeros((n_rows, ledger_length(settings)), np.int16),
            np.zeros((n_rows, settings.n_fish), np.int32),
            np.zeros(n_rows, np.float32),
        )
        self._read_claims = Bound(_read_claims)

    def actions(self, relative: Rows, headings: Rows) -> Rows:
        return compass_actions(relative, headings)

    def _more_tables(self) -> list[Tables]:
        reach, vicinity = self.shape.torus.sensor_range, Vicinity.on(self.shape.torus)
        side, far, n_tables = 2 * reach + 1, far_for(reach), _N_VERDICTS * _N_TURNS
        table = np.arange(n_tables)[:, None]
        longer, shorter = turned_to(NO_MOVE, *vicinity.offsets())
        blocks = [((each + reach) // side, 4) for each in (longer, shorter)]
        sharing = [Sharing([(table, n_tables), (longer - reach, 2)], 2.0)]
        if self._decodes:
            cells = [(longer, far + 1), (shorter, far + 1)]
            sharing = [
                Sharing([(table, n_tables), *keys], rate)
                for keys, rate in ((blocks, 1.0), (cells, 0.1))
            ]
        self._claims = Tables.cell_by_cell(self.shape, vicinity, sharing)
        return [*super()._more_tables(), self._claims]

    def _read_more(self, observations: Observation, rows: Rows, inputs: Masses) -> None:
        super()._read_more(observations, rows, inputs)
        self._read_claims.call(self.layout, self.maps, self._hearing, observations, rows, inputs)
