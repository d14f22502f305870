"""A batch of games behind a plain Python face. Every interface is an adapter over it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from fishworld import checks
from fishworld.actions import ActionCheck
from fishworld.envs.signalling import observing
from fishworld.envs.signalling import rules as turns
from fishworld.envs.signalling.layout import (
    action_form,
    begins,
    observation_layout,
    observation_size,
    spans_of,
)
from fishworld.envs.signalling.settings import BOBS, ROLES, SignallingSettings
from fishworld.envs.signalling.state import ALICE, allocate
from fishworld.information.workspace import workspace
from fishworld.kernels.compiler import Bound
from fishworld.kernels.vectors import Floats, Integers
from fishworld.policies.resolve import companion
from fishworld.protocols import Batch, Mask, PolicyLike, Streams

MAX_GAMES = 2**24

_NO_ACTIONS = np.zeros((0, 0))


class Conversations:
    """Steps `count` games. `rows` lists games by index, and a player is ALICE or BOB."""

    def __init__(self, settings: SignallingSettings, count: int) -> None:
        count = checks.whole_number("num_envs", count, 1, MAX_GAMES)
        self.settings = settings
        self.games = allocate(settings, count)
        self.everyone = np.arange(count)
        self.layouts = [observation_layout(settings, role) for role in ROLES]
        self.forms = [action_form(settings, role) for role in ROLES]
        self.sizes = [observation_size(layout) for layout in self.layouts]
        self.observation_spaces = [Box(-1.0, 1.0, (size,), np.float32) for size in self.sizes]
        self.state_space = Box(-1.0, 1.0, (sum(self.sizes),), np.float32)
        self.before_next_deal: Callable[[], None] | None = None
        self._spans = [spans_of(layout) for layout in self.layouts]
        self._work = workspace(settings.n_messages, len(self.games.tables.situations))
        self._deal, self._speak = Bound(turns.deal_next), Bound(turns.speak)
        self._respond, self._streams = Bound(turns.respond), Bound(turns.fill_policy_streams)
        self._observers = Bound(observing.observe_alice), Bound(observing.observe_bob)

        partner = settings.partner
        if partner is None:
            partner = settings.usual_bob if settings.role == "alice" else "greedy"
        self.partner: Seat | None = None
        """None for a scripted Bob, whom the kernels play without an action's rounding."""
        if isinstance(partner, str) and partner in BOBS:
            self.games.tables.rules["listener"] = BOBS.index(partner)
        else:
            self.partner = Seat(self, 1 - ROLES.index(settings.role), partner)

    @property
    def turns(self) -> Integers:
        return self.games.states["turn"]

    def seed(self, rows: Integers, streams: Streams) -> None:
        self.games.states["seed"][rows] = streams
        self.games.states["episodes"][rows] = 0

    def begin_episodes(self, rows: Integers) -> None:
        self._deal.call(self.games, rows, True)

    def begin_next_conversations(self) -> None:
        if self.settings.conversations > 1:
            if self.before_next_deal is not None:
                self.before_next_deal()
            self._deal.call(self.games, self.everyone, False)

    def play(self, player: int, actions: Floats = _NO_ACTIONS) -> None:
        """Move wherever it is this player's turn. With no `actions`, the scripted Bob does."""
        if player == ALICE:
            self._speak.call(self.games, actions, self._work)
        else:
            self._respond.call(self.games, actions)

    def observe(self, player: int, rows: Integers, out: Any = None) -> NDArray[np.float32]:
        seen = np.empty((len(rows), self.sizes[player]), np.float32) if out is None else out
        self._observers[player].call(self.games, rows, self._spans[player], seen)
        return seen

    def state(self) -> NDArray[np.float32]:
        """Both observations, Alice's first."""
        return np.hstack([self.observe(player, self.everyone) for player in range(len(ROLES))])

    def policy_streams(self, player: int) -> Streams:
        streams = np.empty(len(self.everyone), np.uint64)
        self._streams.call(self.games.states, player, streams)
        return streams


class Seat:
    """A policy that plays one role in all of the games."""

    def __init__(self, games: Conversations, player: int, source: PolicyLike) -> None:
        self._games, self.player = games, player
        self._side = games.settings.replace(role=ROLES[player], partner=None)
        self._check = ActionCheck(games.forms[player].space())
        self.policy = companion(source, self._side, as_it_is=True)
        self.start(0)

    def start(self, seed: int) -> None:
        self._actor = self.policy.start(self._side, len(self._games.everyone), seed % 2**32)

    def ask(self, active: Mask, streams: Streams) -> Floats:
        """The `active` games' actions, with zeros for the rest. Those are paid what they earned."""
        games, player, check = self._games, self.player, self._check
        states, form = games.games.states, games.forms[player]
        seen, unpaid = games.observe(player, games.everyone), states["unpaid"][:, player]
        rewards, unpaid[active] = unpaid.copy(), 0
        first = begins(self._side, seen) & active
        batch = Batch(seen, first, active, streams, rewards, states["status"])
        actions = check.many(self._actor(batch), active.shape)
        rows = form.as_rows(actions)
        rows[~active] = 0
        if not form.allows(rows):
            check.refuse(actions[(check.outside(actions) & active).argmax()], ROLES[player])
        return rows
