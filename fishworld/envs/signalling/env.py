"""One role's side of a batch of games, with the other role played by a partner."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling import ledger
from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.settings import ROLES, SignallingSettings
from fishworld.envs.signalling.state import ALICE, BOB
from fishworld.kernels.compiler import Bound
from fishworld.protocols import (
    REFUSE,
    REFUSED,
    RESTART,
    BatchedEnv,
    Mask,
    Scores,
    Streams,
    Timestep,
)

_NO_LIMIT = 2**62


class SignallingGames(BatchedEnv):
    """Between calls it is always the agent's turn, or the episode is over."""

    n_agents = 1
    info_name = "status"
    step_limit = None
    always_ends = True

    def __init__(self, settings: SignallingSettings, n_envs: int) -> None:
        self.settings, self.n_envs, self._player = settings, n_envs, ROLES.index(settings.role)
        self.games = games = Conversations(settings, n_envs)
        self._form, self.state_space = games.forms[self._player], games.state_space
        self.observation_space = games.observation_spaces[self._player]
        self.action_space, self.layout = self._form.space(), games.layouts[self._player]
        self._ledger, self._n_over = np.zeros(n_envs, ledger.LEDGER), n_envs
        self._open, self._settle = Bound(ledger.open_accounts), Bound(ledger.settle)
        self._write_openings = Bound(ledger.write_openings)

    def seed(self, mask: Mask, streams: Streams) -> None:
        self.games.seed(np.flatnonzero(mask), streams[mask])
        partner = self.games.partner
        if partner and mask.all() and not partner.policy.uses_streams:
            partner.start(int(streams[0]))

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        self.games.begin_episodes(mask.nonzero()[0])
        self._n_over = self._open.call(self._ledger, mask)
        if self._player == BOB:
            self._let_partner_play(ALICE)

    def observe(self, mask: Mask, out: Timestep) -> None:
        (rows,) = mask.nonzero()
        if len(rows) == self.n_envs:
            self.games.observe(self._player, rows, out.observations)
        else:
            out.observations[rows] = self.games.observe(self._player, rows)
        self._write_openings.call(self.games.games.states, mask, out)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        games, rows = self.games, self._form.as_rows(actions)
        over = ~self.running() if self._n_over else None
        if over is not None:
            rows[over] = 0
        if not self._form.allows(rows) or (over is not None and on_done == REFUSE):
            return REFUSED
        self._play(rows)
        limit = self.step_limit or _NO_LIMIT
        self._n_over = self._settle.call(games.games.states, self._ledger, self._player, limit, out)
        if over is not None and on_done == RESTART:
            self.reset(over)
            self._write_openings.call(games.games.states, over, out)
        games.observe(self._player, games.everyone, out.observations)
        if over is not None and on_done != RESTART:
            out.observations[over] = 0
        return self._n_over

    def _play(self, rows: NDArray[np.float64]) -> None:
        self.games.play(self._player, rows)
        if self._player == ALICE:
            self._let_partner_play(BOB)
        self.games.begin_next_conversations()
        if self._player == BOB:
            self._let_partner_play(ALICE)

    def _let_partner_play(self, player: int) -> None:
        games = self.games
        if games.partner is None:
            games.play(BOB)
            return
        while (active := games.turns == player).any():
            games.play(player, games.partner.ask(active, games.policy_streams(player)))

    def running(self) -> Mask:
        return self._ledger["running"].copy()

    def active(self) -> Mask:
        return self.running()[:, None]

    def scores(self) -> Scores:
        return Scores(self._ledger["earned"][:, None], np.zeros((self.n_envs, 1), np.bool_))

    def state(self) -> NDArray[np.float32]:
        return self.games.state()

    def policy_streams(self) -> Streams:
        return self.games.policy_streams(self._player)[:, None]
