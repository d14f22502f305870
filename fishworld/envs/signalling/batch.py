"""A batch of games behind a plain Python face. Every interface is an adapter over it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from fishworld import checks
from fishworld.envs.signalling import observing
from fishworld.envs.signalling import rules as turns
from fishworld.envs.signalling.layout import (
    action_form,
    observation_layout,
    observation_size,
    spans_of,
)
from fishworld.envs.signalling.settings import BOBS, ROLES, SignallingSettings
from fishworld.envs.signalling.state import allocate
from fishworld.information.workspace import workspace
from fishworld.kernels.compiler import Bound
from fishworld.kernels.vectors import Floats, Integers
from fishworld.protocols import Batch, Mask

MAX_GAMES = 2**24

_NO_ACTIONS = np.zeros((0, 0))


class Conversations:
    """Steps `count` games. `rows` lists games by index, and a player is ALICE or BOB.

    `listener` is the scripted Bob by whom Alice's rounds are scored.
    """

    def __init__(self, settings: SignallingSettings, count: int, listener: str) -> None:
        count = checks.whole_number("num_envs", count, 1, MAX_GAMES)
        self.settings = settings
        self.games = allocate(settings, count)
        self.games.tables.rules["listener"] = BOBS.index(listener)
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
        self._collect = Bound(turns.collect)

    @property
    def turns(self) -> Integers:
        return self.games.states["turn"]

    @property
    def statuses(self) -> Integers:
        """The `Status` of each game's latest round."""
        return self.games.states["status"]

    def seed(self, rows: Integers, streams: NDArray[np.uint64]) -> None:
        self.games.states["seed"][rows] = streams
        self.games.states["episodes"][rows] = 0

    def begin_episodes(self, rows: Integers) -> None:
        self._deal.call(self.games, rows, True)

    def begin_next_conversations(self) -> None:
        if self.settings.conversations > 1:
            if self.before_next_deal is not None:
                self.before_next_deal()
            self._deal.call(self.games, self.everyone, False)

    def speak(self, rows: Integers, actions: Floats) -> None:
        self._speak.call(self.games, rows, actions, self._work)

    def respond(self, rows: Integers, actions: Floats = _NO_ACTIONS) -> None:
        self._respond.call(self.games, rows, actions)

    def observe(self, player: int, rows: Integers, out: Any = None) -> NDArray[np.float32]:
        seen = np.empty((len(rows), self.sizes[player]), np.float32) if out is None else out
        self._observers[player].call(self.games, rows, self._spans[player], seen)
        return seen

    def state(self) -> NDArray[np.float32]:
        """Both observations, Alice's first."""
        return np.hstack([self.observe(player, self.everyone) for player in range(len(ROLES))])

    def policy_streams(self, player: int) -> NDArray[np.uint64]:
        streams = np.empty(len(self.everyone), np.uint64)
        self._streams.call(self.games.states, self.everyone, player, streams)
        return streams

    def shown_to(self, player: int, seen: Any, first: Mask, active: Mask) -> Batch:
        """For a policy that plays inside the game. The `active` rows are paid what they earned."""
        states = self.games.states
        unpaid = states["unpaid"][:, player]
        rewards, unpaid[active] = unpaid.copy(), 0
        return Batch(seen, first, active, self.policy_streams(player), rewards, states["status"])

    def collect(self, player: int, rewards: Floats) -> None:
        """Write what the player has earned in each game since this was last called."""
        self._collect.call(self.games.states, player, rewards)
