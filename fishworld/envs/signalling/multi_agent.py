"""The signalling games for PettingZoo, in which Alice and Bob can both learn."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv

from fishworld.envs.signalling import spaces
from fishworld.envs.signalling.batch import Simulator
from fishworld.envs.signalling.display import Display, render_metadata
from fishworld.envs.signalling.settings import game_settings
from fishworld.envs.signalling.single import seed_one_game
from fishworld.envs.signalling.state import ALICE, BOB, OVER
from fishworld.errors import BadTypeError, BadValueError

PLAYERS = {"alice_0": ALICE, "bob_0": BOB}

Observation = NDArray[np.float32]
ByAgent = dict[str, Any]


class _TwoPlayers:
    """One game and its spaces: all that the two forms have in common."""

    def __init__(
        self, game: str = "Signalling-v0", render_mode: str | None = None, **settings: Any
    ) -> None:
        for name in ("role", "partner"):
            if name in settings:
                raise BadTypeError(
                    f"{name} is for single-agent views; here both players are agents"
                )
        self.settings = game_settings(game, **settings)
        self.render_mode = render_mode
        self._display = Display(render_mode)
        self._simulator = simulator = Simulator(self.settings, 1, self.settings.usual_bob)
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.layouts = dict(zip(PLAYERS, simulator.layouts, strict=True))
        self.observation_spaces = {
            agent: spaces.observation_space(simulator, player) for agent, player in PLAYERS.items()
        }
        self.action_spaces = {
            agent: spaces.action_space(simulator, player) for agent, player in PLAYERS.items()
        }
        self.state_space = Box(-1.0, 1.0, (sum(simulator.sizes),), np.float32)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Observation:
        if not self._simulator.has_begun:
            raise ResetNeeded("call reset() before observing")
        return self._simulator.observe(PLAYERS[agent], self._simulator.everyone)[0]  # type: ignore[no-any-return]

    def state(self) -> Observation:
        """Both observations, Alice's first."""
        return np.concatenate([self.observe(agent) for agent in PLAYERS])

    def render(self) -> Any:
        return self._display.render(self._simulator)

    def close(self) -> None:
        self._display.close()

    @property
    def _over(self) -> bool:
        return self._simulator.turns.item(0) == OVER

    @property
    def _mover(self) -> str:
        return "bob_0" if self._simulator.turns.item(0) == BOB else "alice_0"

    def _infos(self) -> ByAgent:
        status = self._simulator.statuses.item(0)
        return {agent: {"status": status} for agent in PLAYERS}

    def _begin(self, seed: int | None) -> None:
        seed_one_game(self._simulator, seed)
        self._simulator.begin_episodes(self._simulator.everyone)
        self._display.forget(self._simulator.everyone)
        self._display.refresh(self._simulator)
        self.agents = list(PLAYERS)

    def _check_running(self) -> None:
        if not self.agents:
            raise ResetNeeded("call reset() before step(), and again after an episode ends")

    def _move(self, agent: str, action: Any) -> dict[str, float]:
        """Play the mover's action, and return both rewards."""
        simulator, mover = self._simulator, PLAYERS[agent]
        play = simulator.speak if mover == ALICE else simulator.respond
        play(simulator.everyone, simulator.forms[mover].checked(action, ()))
        self._display.remember_endings(simulator)
        simulator.begin_next_conversations()
        self._display.refresh(simulator)
        return {agent: simulator.collect(player).item() for agent, player in PLAYERS.items()}


class SignallingAECEnv(_TwoPlayers, AECEnv):  # type: ignore[misc]
    """`alice_0` speaks for her rounds, then `bob_0` acts.

    Alice's rounds are scored as if the game's scripted Bob were listening. Bob's move pays her
    the difference that he makes, so her return depends on what he really does.
    """

    metadata = render_metadata() | {"name": "signalling_v0", "is_parallelizable": False}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(seed)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self._publish(dict.fromkeys(PLAYERS, 0.0))

    def step(self, action: Any) -> None:
        self._check_running()
        if self._over:
            self._was_dead_step(action)
            return
        mover = self._mover
        self._publish(self._move(mover, action))
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()

    def _publish(self, rewards: dict[str, float]) -> None:
        self.rewards, self.infos, self.agent_selection = rewards, self._infos(), self._mover
        self.terminations = dict.fromkeys(PLAYERS, self._over)
        self.truncations = dict.fromkeys(PLAYERS, False)


class SignallingParallelEnv(_TwoPlayers, ParallelEnv):  # type: ignore[misc]
    """The same game in ticks, on each of which both agents act but only the mover's action counts.

    A message reaches Bob on the tick after it is sent, so a conversation takes `rounds + 1` ticks
    and his action on the last of them is the one that is played.
    """

    metadata = render_metadata() | {"name": "signalling_v0"}

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._begin(seed)
        return {agent: self.observe(agent) for agent in PLAYERS}, self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        self._check_running()
        if actions.keys() != PLAYERS.keys():
            raise BadValueError(f"actions must be given for {list(PLAYERS)}, not {list(actions)}")
        mover = self._mover
        for agent, player in PLAYERS.items():
            if agent != mover:
                self._simulator.forms[player].checked(actions[agent], ())
        rewards = self._move(mover, actions[mover])
        if over := self._over:
            self.agents = []
        observations = {agent: self.observe(agent) for agent in PLAYERS}
        terminations, truncations = dict.fromkeys(PLAYERS, over), dict.fromkeys(PLAYERS, False)
        return observations, rewards, terminations, truncations, self._infos()


def signalling_env(game: str = "Signalling-v0", **settings: Any) -> SignallingAECEnv:
    """A turn-based game. Keywords are `render_mode` and the fields of `SignallingSettings`."""
    return SignallingAECEnv(game, **settings)


def signalling_parallel_env(game: str = "Signalling-v0", **settings: Any) -> SignallingParallelEnv:
    """A game in simultaneous ticks, with the keywords of `signalling_env`."""
    return SignallingParallelEnv(game, **settings)
