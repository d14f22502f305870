"""A batch of games behind a plain Python face. Every interface is an adapter over it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.core.compiler import bind
from fishworld.core.signalling import observing, turns
from fishworld.core.signalling.layout import (
    action_form,
    observation_layout,
    observation_size,
    spans_of,
)
from fishworld.core.signalling.state import ALICE, allocate
from fishworld.core.signalling.vectors import Floats, Integers
from fishworld.core.signalling.workspace import workspace
from fishworld.settings import checks
from fishworld.settings.signalling import BOBS, ROLES, SignallingSettings

MAX_GAMES = 2**24

_NO_ACTIONS = np.zeros((0, 0))


class Simulator:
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
        self._spans = [spans_of(layout) for layout in self.layouts]
        self._work = workspace(settings.n_messages, len(self.games.tables.situations))
        self._bound: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}

    def _run(self, kernel: Any, *arguments: Any) -> None:
        if kernel not in self._bound:
            self._bound[kernel] = bind(kernel, self.games, *arguments)
        self._bound[kernel](self.games, *arguments)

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
        self._run(turns.deal_next, rows, True)

    def begin_next_conversations(self) -> None:
        if self.settings.conversations > 1:
            self._run(turns.deal_next, self.everyone, False)

    def speak(self, rows: Integers, actions: Floats) -> None:
        self._run(turns.speak, rows, actions, self._work)

    def respond(self, rows: Integers, actions: Floats = _NO_ACTIONS) -> None:
        self._run(turns.respond, rows, actions)

    def observe(self, player: int, rows: Integers) -> NDArray[np.float32]:
        observations = np.empty((len(rows), self.sizes[player]), np.float32)
        observe = observing.observe_alice if player == ALICE else observing.observe_bob
        self._run(observe, rows, self._spans[player], observations)
        return observations

    def policy_streams(self, player: int, rows: Integers) -> NDArray[np.uint64]:
        streams = np.empty(len(rows), np.uint64)
        self._run(turns.fill_policy_streams, rows, player, streams)
        return streams

    def collect(self, player: int) -> Floats:
        """What the player has earned in each game since this was last called."""
        unpaid = self.games.states["unpaid"][:, player]
        rewards: Floats = unpaid.copy()
        unpaid[:] = 0.0
        return rewards
