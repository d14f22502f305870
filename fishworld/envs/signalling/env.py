"""One role's side of a batch of games, with the other role played by a partner."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.envs.signalling import ledger
from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.layout import begins
from fishworld.envs.signalling.settings import BOBS, ROLES, SignallingSettings
from fishworld.envs.signalling.state import ALICE, BOB
from fishworld.kernels.compiler import Bound
from fishworld.policies.resolve import companion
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

    def __init__(self, settings: SignallingSettings, n_envs: int) -> None:
        self.settings, self.n_envs, self._player = settings, n_envs, ROLES.index(settings.role)
        partner = settings.partner
        if partner is None:
            partner = settings.usual_bob if self._player == ALICE else "greedy"
        # The kernels play a scripted Bob themselves, without an action's rounding.
        is_listener = isinstance(partner, str) and partner in BOBS
        self.games = games = Conversations(
            settings, n_envs, partner if is_listener else settings.usual_bob
        )
        self._form, self.state_space = games.forms[self._player], games.state_space
        self.observation_space = games.observation_spaces[self._player]
        self.action_space = self._form.space()
        self._other_side = settings.replace(role=ROLES[1 - self._player], partner=None)
        self._partner = None if is_listener else companion(partner, self._other_side, as_it_is=True)
        if self._partner is not None:
            self._actor = self._partner.start(self._other_side, n_envs, 0)
            self._partners_check = ActionCheck(games.forms[1 - self._player].space())
        self._ledger, self._n_over = np.zeros(n_envs, ledger.LEDGER), n_envs
        self._open, self._settle = Bound(ledger.open_accounts), Bound(ledger.settle)
        self._write_openings = Bound(ledger.write_openings)

    def seed(self, mask: Mask, streams: Streams) -> None:
        self.games.seed(np.flatnonzero(mask), streams[mask])
        if self._partner is not None and mask.all() and not self._partner.uses_streams:
            self._actor = self._partner.start(
                self._other_side, self.n_envs, int(streams[0]) % 2**32
            )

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
        games = self.games
        if self._player == BOB:
            games.respond(games.everyone, rows)
        else:
            games.speak(games.everyone, rows)
            self._let_partner_play(BOB)
        games.begin_next_conversations()
        if self._player == BOB:
            self._let_partner_play(ALICE)

    def _let_partner_play(self, player: int) -> None:
        games, everyone = self.games, self.games.everyone
        if self._partner is None:
            games.respond(everyone)
            return
        while (active := games.turns == player).any():
            seen, check = games.observe(player, everyone), self._partners_check
            first = begins(self._other_side, seen) & active
            actions = check.many(
                self._actor(games.shown_to(player, seen, first, active)), active.shape
            )
            rows = games.forms[player].as_rows(actions)
            rows[~active] = 0
            if not games.forms[player].allows(rows):
                check.refuse(actions[(check.outside(actions) & active).argmax()], ROLES[player])
            (games.speak if player == ALICE else games.respond)(everyone, rows)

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
