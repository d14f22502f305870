"""A signalling game as a `BatchedEnv` with one agent. A partner plays the other role."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling import episodes
from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.settings import ROLES, SignallingSettings
from fishworld.envs.signalling.state import ALICE, BOB
from fishworld.kernels.compiler import Bound
from fishworld.kernels.vectors import Floats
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
    """Each step plays the agent's action, and then the partner's until the agent's next turn."""

    n_agents = 1
    info_name = "status"
    step_limit = None
    always_ends = True

    def __init__(self, settings: SignallingSettings, n_envs: int) -> None:
        self.settings = settings
        self.n_envs = n_envs
        self.conversations = Conversations(settings, n_envs)
        self._player = ROLES.index(settings.role)
        self._form = self.conversations.forms[self._player]
        self.observation_space = self.conversations.observation_spaces[self._player]
        self.action_space = self._form.space()
        self.state_space = self.conversations.state_space
        self.layout = self.conversations.layouts[self._player]

        self._episodes = np.zeros(n_envs, episodes.EPISODE)
        self._n_over = n_envs
        self._start = Bound(episodes.start)
        self._write_reset = Bound(episodes.write_reset)
        self._write_step = Bound(episodes.write_step)

    def seed(self, mask: Mask, streams: Streams) -> None:
        self.conversations.seed(np.flatnonzero(mask), streams[mask])
        partner = self.conversations.partner
        if partner and mask.all() and not partner.policy.uses_streams:
            partner.start(int(streams[0]))

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        (rows,) = mask.nonzero()
        self.conversations.begin_episodes(rows)
        self._n_over = self._start.call(self._episodes, mask)
        if self._player == BOB:
            self._let_partner_play(ALICE)

    def observe(self, mask: Mask, out: Timestep) -> None:
        (rows,) = mask.nonzero()
        if len(rows) == self.n_envs:
            self.conversations.observe(self._player, rows, out.observations)
        else:
            out.observations[rows] = self.conversations.observe(self._player, rows)
        self._write_reset.call(self.conversations.games.states, mask, out)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        states = self.conversations.games.states
        rows = self._form.as_rows(actions)
        # The episodes that were over before this step, or None in the usual case that none was.
        was_over = ~self.running() if self._n_over else None
        if was_over is not None:
            if on_done == REFUSE:
                return REFUSED
            rows[was_over] = 0
        if not self._form.allows(rows):
            return REFUSED

        self._play(rows)
        limit = self.step_limit or _NO_LIMIT
        self._n_over = self._write_step.call(states, self._episodes, self._player, limit, out)
        if was_over is not None and on_done == RESTART:
            self.reset(was_over)
            self._write_reset.call(states, was_over, out)
        self.conversations.observe(self._player, self.conversations.everyone, out.observations)
        if was_over is not None and on_done != RESTART:
            out.observations[was_over] = 0
        return self._n_over

    def _play(self, actions: Floats) -> None:
        """Play the agent's actions, and all that follows until it is the agent's turn again."""
        self.conversations.play(self._player, actions)
        if self._player == ALICE:
            self._let_partner_play(BOB)
        self.conversations.begin_next_conversations()
        if self._player == BOB:
            self._let_partner_play(ALICE)

    def _let_partner_play(self, player: int) -> None:
        """Ask the partner for actions for as long as it is its turn in any instance."""
        conversations = self.conversations
        if conversations.partner is None:  # A scripted Bob, whom the kernels play.
            conversations.play(BOB)
            return
        while (is_its_turn := conversations.turns == player).any():
            streams = conversations.policy_streams(player)
            conversations.play(player, conversations.partner.ask(is_its_turn, streams))

    def running(self) -> Mask:
        return self._episodes["running"].copy()

    def active(self) -> Mask:
        return self.running()[:, None]

    def scores(self) -> Scores:
        returns = self._episodes["score"][:, None]
        return Scores(returns, cut_short=np.zeros((self.n_envs, 1), np.bool_))

    def state(self) -> NDArray[np.float32]:
        return self.conversations.state()

    def policy_streams(self) -> Streams:
        return self.conversations.policy_streams(self._player)[:, None]
