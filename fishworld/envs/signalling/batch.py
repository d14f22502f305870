"""A batch of signalling games with Python methods. The environments and `analyse` build on it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from fishworld import checks
from fishworld.actions import ActionCheck
from fishworld.envs.signalling import observing, rules
from fishworld.envs.signalling.layout import (
    action_form,
    begins,
    observation_layout,
    observation_size,
    spans_of,
)
from fishworld.envs.signalling.settings import BOBS, ROLES, SignallingSettings
from fishworld.envs.signalling.state import ALICE, BOB, allocate
from fishworld.information.workspace import workspace
from fishworld.kernels.compiler import Bound
from fishworld.kernels.vectors import Floats, Integers
from fishworld.policies.named import ready_to_play
from fishworld.protocols import Batch, Mask, PolicyLike, Streams

MAX_GAMES = 2**24

_NO_ACTIONS = np.zeros((0, 0))


class Conversations:
    """`count` instances of one signalling game, and the partner who plays against `settings.role`.

    In the methods, `rows` lists instances by their index, and a `player` is ALICE or BOB. The lists
    of layouts, forms, sizes and spaces have an entry for each player.
    """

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
        """A renderer sets this, to keep a conversation that is about to be replaced."""
        self._spans = [spans_of(layout) for layout in self.layouts]
        self._work = workspace(settings.n_messages, len(self.games.tables.situations))
        self._deal = Bound(rules.deal_next)
        self._speak = Bound(rules.speak)
        self._respond = Bound(rules.respond)
        self._streams = Bound(rules.fill_policy_streams)
        self._observers = Bound(observing.observe_alice), Bound(observing.observe_bob)

        partner = settings.partner
        if partner is None:
            partner = settings.usual_bob if settings.role == "alice" else "greedy"
        self.partner: RolePlayer | None = None
        """None for a scripted Bob. The kernels play him, with no rounding of his action."""
        if isinstance(partner, str) and partner in BOBS:
            self.games.tables.rules["listener"] = BOBS.index(partner)
        else:
            other_player = BOB if settings.role == "alice" else ALICE
            self.partner = RolePlayer(self, other_player, partner)

    @property
    def turns(self) -> Integers:
        """[instance]: ALICE, BOB, BETWEEN or OVER."""
        return self.games.states["turn"]

    def seed(self, rows: Integers, streams: Streams) -> None:
        self.games.states["seed"][rows] = streams
        self.games.states["episodes"][rows] = 0

    def begin_episodes(self, rows: Integers) -> None:
        self._deal.call(self.games, rows, True)

    def begin_next_conversations(self) -> None:
        """Deal again wherever a conversation has ended but its episode has not."""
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
        """The player's observations in these instances, written into `out` if it is given."""
        seen = np.empty((len(rows), self.sizes[player]), np.float32) if out is None else out
        self._observers[player].call(self.games, rows, self._spans[player], seen)
        return seen

    def state(self) -> NDArray[np.float32]:
        """Both observations, Alice's first."""
        return np.hstack([self.observe(player, self.everyone) for player in range(len(ROLES))])

    def policy_streams(self, player: int) -> Streams:
        """[instance]: a random stream for the player's next decision."""
        streams = np.empty(len(self.everyone), np.uint64)
        self._streams.call(self.games.states, player, streams)
        return streams


class RolePlayer:
    """A policy that plays one role, Alice or Bob, in every instance of a batch."""

    def __init__(self, conversations: Conversations, player: int, source: PolicyLike) -> None:
        self.player = player
        self._conversations = conversations
        self._settings = conversations.settings.replace(role=ROLES[player], partner=None)
        self._form = conversations.forms[player]
        self._check = ActionCheck(self._form.space())
        self.policy = ready_to_play(source, self._settings, live="object")
        self.start(0)

    def start(self, seed: int) -> None:
        """Give the policy a new actor, with no memory."""
        n_instances = len(self._conversations.everyone)
        self._actor = self.policy.start(self._settings, n_instances, seed % 2**32)

    def ask(self, active: Mask, streams: Streams) -> Floats:
        """The policy's actions in the `active` instances, and zeros in the rest.

        The policy is also shown the reward that it has earned since it was last asked.
        """
        states = self._conversations.games.states
        observations = self._conversations.observe(self.player, self._conversations.everyone)
        pending = states["pending_reward"][:, self.player]
        rewards = pending.copy()
        pending[active] = 0

        first = begins(self._settings, observations) & active
        batch = Batch(observations, first, active, streams, rewards, states["status"])
        actions = self._check.many(self._actor(batch), active.shape)
        rows = self._form.as_rows(actions)
        rows[~active] = 0
        if not self._form.allows(rows):
            is_bad = self._check.outside(actions) & active
            self._check.refuse(actions[is_bad.argmax()], ROLES[self.player])
        return rows
