"""One conversation played many times, with all that Bob knows held fixed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.batch import Conversations, RolePlayer
from fishworld.envs.signalling.dealing import draw_belief
from fishworld.envs.signalling.listener import open_conversation
from fishworld.envs.signalling.settings import ROLES, SignallingSettings
from fishworld.envs.signalling.state import (
    ALICE,
    BELIEF,
    BOB,
    MIN_WEIGHT,
    PRIOR,
    SPARE,
    VIEW,
    WEIGHTS,
    Games,
    game_at,
)
from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import below, draw
from fishworld.kernels.vectors import Floats, Integers
from fishworld.protocols import Policy, Streams


class Replays(NamedTuple):
    """What happened in the replays of one conversation. Each array has a row for each replay."""

    beliefs: Floats
    """Alice's belief about the situation."""
    messages: NDArray[np.float32]
    """Bob's observation, which differs between replays only by what he heard."""
    actions: Floats
    """His choice or, if he is scored by a divergence, the square root of his belief."""


@kernel
def _redraw_beliefs(games: Games, cases: Integers, streams: Streams) -> None:
    """Give each game's Alice a new belief from its stream, in one of these cases."""
    for row in range(len(streams)):
        game = game_at(games, row)
        state, planes = game.state, game.planes
        state.stream = streams[row]
        case = cases[below(draw(state), len(cases))]
        draw_belief(games.tables, state, case, planes[PRIOR], planes[SPARE], planes[BELIEF])
        open_conversation(game)


def _cases_like_the_dealt(games: Games) -> Integers:
    """The rows of the user's arrays that Bob cannot tell from the first game's."""
    tables, planes = games.tables, games.planes[0]
    alike = np.ones(tables.rules["n_cases"].item(), np.bool_)
    weights = tables.weights / tables.weights.max(axis=1, keepdims=True) + MIN_WEIGHT
    for table, plane in ((tables.priors, PRIOR), (weights, WEIGHTS)):
        if len(table):
            alike &= np.isclose(table, planes[plane], rtol=1e-9, atol=0).all(axis=1)
    return np.flatnonzero(alike)


class Replayer:
    """Replays conversations, `n_rows` at a time, between `policy` and `settings.partner`."""

    def __init__(self, policy: Policy, settings: SignallingSettings, n_rows: int, seed: int):
        self._games = games = Conversations(settings, n_rows)
        focal = RolePlayer(games, ROLES.index(settings.role), policy)
        self._players = {each.player: each for each in (focal, games.partner) if each}
        for number, player in self._players.items():
            player.start(seed + number)

    def replay(self, episode: np.uint64, conversation: int, streams: Streams) -> Replays:
        """A conversation of the episode, with a new belief for Alice from each of `streams`.

        Nothing but her messages can then link her belief to Bob's action, so whatever his action
        tells about them, they caused.
        """
        n_rows = len(self._games.everyone)
        history: list[Floats] = []
        batches = []
        for start in range(0, len(streams), n_rows):
            # The last batch is filled up with repeats, which are dropped below.
            batch = np.resize(streams[start : start + n_rows], n_rows)
            batches.append(self._play(episode, conversation, batch, history))
        return Replays._make(np.vstack(part)[: len(streams)] for part in zip(*batches, strict=True))

    def _play(
        self, episode: np.uint64, conversation: int, streams: Streams, history: list[Floats]
    ) -> Replays:
        """One batch of replays. `history` holds what Alice said in earlier conversations."""
        games, everyone = self._games, self._games.everyone
        games.seed(everyone, np.full(len(everyone), episode))
        games.begin_episodes(everyone)
        self._retell(conversation, streams, history)
        _redraw_beliefs(games.games, _cases_like_the_dealt(games.games), streams)
        for _ in range(games.settings.rounds):
            games.play(ALICE, self._ask(ALICE, streams))
        messages = games.observe(BOB, everyone)
        if BOB in self._players:
            games.play(BOB, self._ask(BOB, streams))
        planes = games.games.planes
        if games.settings.loss == "regret":
            actions = games.games.states["choice"][:, None].copy()
        else:
            actions = np.sqrt(planes[:, VIEW])
        return Replays(planes[:, BELIEF].copy(), messages, actions)

    def _retell(self, n_conversations: int, streams: Streams, history: list[Floats]) -> None:
        """The earlier conversations, in which Alice says in every replay what she did in the first.

        Bob's trust is then the same in all. A player who remembers is shown each step.
        """
        games, everyone = self._games, self._games.everyone
        rounds = games.settings.rounds
        for step in range(n_conversations * rounds):
            if step == len(history):
                history.append(self._ask(ALICE, streams)[0].copy())
            elif self._players[ALICE].policy.remembers:
                self._ask(ALICE, streams)
            games.play(ALICE, np.tile(history[step], (len(everyone), 1)))
            if (step + 1) % rounds == 0:
                if BOB in self._players and self._players[BOB].policy.remembers:
                    self._ask(BOB, streams)
                games.play(BOB)
                games.begin_next_conversations()

    def _ask(self, player: int, streams: Streams) -> Floats:
        # The replays share their episode, but each needs random numbers of its own.
        own = self._games.policy_streams(player) ^ streams
        return self._players[player].ask(np.ones(len(own), np.bool_), own)
