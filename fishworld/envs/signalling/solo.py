"""One role's side of a batch of games, with the other role played by a partner."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines import learned
from fishworld.envs.signalling.batch import Simulator
from fishworld.envs.signalling.display import Display
from fishworld.envs.signalling.player import Player
from fishworld.envs.signalling.scripted import ScriptedPlayer
from fishworld.envs.signalling.settings import ALICES, BOBS, ROLES, SignallingSettings
from fishworld.envs.signalling.state import ALICE, BOB
from fishworld.kernels.vectors import Floats, Integers

Policy = Callable[..., Any]


def _partner_policy(settings: SignallingSettings) -> Policy | None:
    """None for a scripted Bob, whom the simulator plays itself, without an action's rounding."""
    partner = settings.partner
    if partner is None:
        partner = settings.usual_bob if settings.role == "alice" else "greedy"
    if partner in BOBS:
        return None
    other_side = replace(
        settings, role="bob" if settings.role == "alice" else "alice", partner=None
    )
    if isinstance(partner, Player):
        partner.check_fits(other_side)
        return copy.deepcopy(partner)  # Its memory is of these games alone.
    if callable(partner):
        return partner
    if partner in ALICES:
        return ScriptedPlayer(str(partner), other_side)
    return learned.load_player(partner, other_side)


class SoloGames:
    """Between calls it is always the agent's turn, or the episode is over."""

    def __init__(
        self, settings: SignallingSettings, count: int, render_mode: str | None = None
    ) -> None:
        self.display = Display(render_mode)
        self.player = ROLES.index(settings.role)
        self._partner = _partner_policy(settings)
        named = self._partner is None and settings.partner is not None
        listener = str(settings.partner) if named else settings.usual_bob
        self.simulator = Simulator(settings, count, listener)
        self.form = self.simulator.forms[self.player]

    def ask(self, policy: Policy, player: int, rows: Integers) -> Floats:
        """The policy's checked actions for `player` in these games."""
        simulator = self.simulator
        observations = simulator.observe(player, rows)
        if isinstance(policy, Player):
            streams = simulator.policy_streams(player, rows)
            return policy.act(observations, streams, rows, len(simulator.everyone))
        return simulator.forms[player].checked(policy(observations), (len(rows),))

    def begin(self, rows: Integers) -> None:
        self.simulator.begin_episodes(rows)
        self.display.forget(rows)
        if self.player == BOB:
            self._let_alice_speak()

    def step(self, actions: Floats) -> Floats:
        """Play checked actions in every game that is not over, and return the rewards."""
        simulator = self.simulator
        if self.player == ALICE:
            simulator.speak(simulator.everyone, actions)
            self._let_bob_respond()
        else:
            simulator.respond(simulator.everyone, actions)
        self.display.remember_endings(simulator)
        simulator.begin_next_conversations()
        if self.player == BOB:
            self._let_alice_speak()
        return simulator.collect(self.player)

    def observe(self, rows: Integers) -> NDArray[np.float32]:
        return self.simulator.observe(self.player, rows)

    def _let_alice_speak(self) -> None:
        assert self._partner is not None
        while len(rows := np.flatnonzero(self.simulator.turns == ALICE)):
            self.simulator.speak(rows, self.ask(self._partner, ALICE, rows))

    def _let_bob_respond(self) -> None:
        if self._partner is None:
            self.simulator.respond(self.simulator.everyone)
        elif len(rows := np.flatnonzero(self.simulator.turns == BOB)):
            self.simulator.respond(rows, self.ask(self._partner, BOB, rows))
