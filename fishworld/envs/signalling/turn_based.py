"""The signalling games for PettingZoo, in which Alice and Bob can both learn."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv

from fishworld.actions import ActionCheck
from fishworld.envs.adapter import Adapter
from fishworld.envs.making import from_keywords
from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.state import ALICE, BOB, OVER
from fishworld.errors import BadActionError, BadTypeError
from fishworld.protocols import REFUSE
from fishworld.rendering.display import render_metadata

PLAYERS = {"alice_0": ALICE, "bob_0": BOB}

Observation = NDArray[np.float32]
ByAgent = dict[str, Any]


class _TwoPlayers(Adapter):
    """One instance and its spaces: all that the turn-based and parallel forms have in common."""

    def __init__(
        self,
        game: str,
        render_mode: str | None = None,
        dtype: Any = None,
        wait_for_all: bool = True,
        **settings: Any,
    ) -> None:
        """Both players always finish together, whatever `wait_for_all` says."""
        for name in ("role", "partner", "max_steps", "max_cycles", "max_episode_steps"):
            if name in settings:
                raise BadTypeError(
                    f"{name} is for single-agent views; here both players are agents"
                )
        env: Any = from_keywords(game, 1, settings, many=False)
        super().__init__(env, REFUSE, render_mode, dtype)
        env.layout = {}  # Each player has its own, in `layouts`.
        conversations: Conversations = env.conversations
        self._conversations = conversations
        self.metadata: ByAgent = self.metadata | render_metadata(self.settings)
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.layouts = dict(zip(PLAYERS, conversations.layouts, strict=True))
        self.observation_spaces = dict(zip(PLAYERS, conversations.observation_spaces, strict=True))
        self.action_spaces = {
            agent: conversations.forms[player].space() for agent, player in PLAYERS.items()
        }
        self.state_space = conversations.state_space
        self._checks = {agent: ActionCheck(space) for agent, space in self.action_spaces.items()}

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Observation:
        self._require_reset()
        return self._conversations.observe(PLAYERS[agent], self._conversations.everyone).ravel()

    def state(self) -> Observation:
        return self._state().ravel()

    def render(self) -> Any:
        return self._render(0)

    @property
    def _over(self) -> bool:
        return self._conversations.turns.item(0) == OVER

    @property
    def _mover(self) -> str:
        """The agent whose turn it is."""
        return "bob_0" if self._conversations.turns.item(0) == BOB else "alice_0"

    def _infos(self) -> ByAgent:
        status = self._conversations.games.states["status"].item(0)
        return {agent: {"status": status} for agent in PLAYERS}

    def _begin(self, seed: int | None) -> None:
        self._reset(self._everyone, seed, None, self._out)
        self.agents = list(PLAYERS)

    def _check_running(self) -> None:
        if not self.agents:
            raise ResetNeeded("call reset() before step(), and again after an episode ends")

    def _checked(self, agent: str, action: Any) -> Any:
        """The action as the kernels take it. A bad one is refused."""
        form = self._conversations.forms[PLAYERS[agent]]
        check = self._checks[agent]
        rows = form.as_rows(check.one(action, agent))
        return rows if form.allows(rows) else check.refuse(action, agent)

    def _move(self, agent: str, action: Any) -> dict[str, float]:
        """Play the mover's action, and return both rewards."""
        self._conversations.play(PLAYERS[agent], self._checked(agent, action))
        self._conversations.begin_next_conversations()
        self._show(self._out)
        pending = self._conversations.games.states["pending_reward"][0]
        rewards = pending.tolist()
        pending[:] = 0
        return dict(zip(PLAYERS, rewards, strict=True))


class SignallingAECEnv(_TwoPlayers, AECEnv):  # type: ignore[misc]
    """`alice_0` speaks for her rounds, then `bob_0` acts.

    Alice's rounds are scored as if the usual scripted Bob were listening. When Bob moves, she is
    rewarded with the difference that he makes, so her return depends on what he really does.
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
        """Set the attributes that PettingZoo reads."""
        self.rewards = rewards
        self.infos = self._infos()
        self.agent_selection = self._mover
        self.terminations = dict.fromkeys(PLAYERS, self._over)
        self.truncations = dict.fromkeys(PLAYERS, False)


class SignallingParallelEnv(_TwoPlayers, ParallelEnv):  # type: ignore[misc]
    """Both agents give an action at every step, but only that of the one whose turn it is counts.

    A message reaches Bob on the step after it is sent, so a conversation takes `rounds + 1` steps,
    and his action on the last of them is the one that is played.
    """

    metadata = render_metadata() | {"name": "signalling_v0"}

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._begin(seed)
        return {agent: self.observe(agent) for agent in PLAYERS}, self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if self._started and not self.agents and actions == {}:
            return {}, {}, {}, {}, {}  # SuperSuit's `black_death` learns of the end in this way.
        self._check_running()
        if actions.keys() != PLAYERS.keys():
            raise BadActionError(f"actions must be given for {list(PLAYERS)}, not {list(actions)}")
        mover = self._mover
        for agent in PLAYERS.keys() - {mover}:
            self._checked(agent, actions[agent])
        rewards = self._move(mover, actions[mover])
        if self._over:
            self.agents = []
        observations = {agent: self.observe(agent) for agent in PLAYERS}
        terminations = dict.fromkeys(PLAYERS, self._over)
        truncations = dict.fromkeys(PLAYERS, False)
        return observations, rewards, terminations, truncations, self._infos()
