"""`FlatActions`: one `Discrete` action in place of a `MultiDiscrete` one, in every interface."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector import VectorActionWrapper, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from fishworld.actions import ActionCheck
from fishworld.envs.simulator import Simulator
from fishworld.errors import BadTypeError, BadValueError
from fishworld.protocols import Mask, Timestep
from fishworld.wrappers.adapters import PassesOnCycles, SimulatorWrapper, for_interface

MAX_ACTIONS = 2**20


def FlatActions(env: Any) -> Any:  # noqa: N802
    """One `Discrete` action, with a number for each combination of a `MultiDiscrete` one.

    The numbers are those of `numpy.ravel_multi_index`: in `MultiDiscrete([4, 26])`, move `m` with
    topic `t` is `26 * m + t`. There may be up to 1,048,576. An action that is `Discrete` already
    stays as it is. Put this outside `Features`, as in `FlatActions(Features(env))`.
    """
    kind = for_interface(env, FlatEnv, FlatVectorEnv, FlatParallelEnv, FlatAECEnv, FlatSimulator)
    return kind(env)


class Numbering:
    """The actions of a space in a table, whose row numbers are the actions of `space`."""

    def __init__(self, inner: Space[Any]) -> None:
        if isinstance(inner, spaces.Discrete):
            self.space = inner
            self._table = np.arange(inner.start, inner.start + inner.n)
        elif isinstance(inner, spaces.MultiDiscrete):
            counts = inner.nvec.ravel().tolist()
            n_actions = math.prod(counts)
            if n_actions > MAX_ACTIONS:
                raise BadValueError(
                    f"FlatActions numbers up to {MAX_ACTIONS:,} actions, "
                    f"but {inner} has {n_actions:,}"
                )
            self.space = spaces.Discrete(n_actions)
            combinations = np.stack(np.unravel_index(np.arange(n_actions), counts), axis=-1)
            self._table = (combinations.reshape(-1, *inner.shape) + inner.start).astype(inner.dtype)
        else:
            raise BadTypeError(f"FlatActions needs Discrete or MultiDiscrete actions, not {inner}")
        self._check = ActionCheck(self.space)
        self._first = int(self.space.start)

    def one(self, action: Any, whose: str = "the agent") -> Any:
        """The inner action of this number."""
        return self._table[self._check.in_range(action, whose) - self._first].copy()

    def many(self, actions: Any, batch: tuple[int, ...], counted: Mask | bool = True) -> Any:
        """The inner actions of these numbers. One that is not `counted` may be out of range."""
        numbers = self._check.many(actions, batch).reshape(batch)
        rows = numbers - self._first
        is_outside = (rows < 0) | (rows >= len(self._table))
        wrong = np.argwhere(is_outside & counted)
        if len(wrong):
            self._check.refuse(numbers[tuple(wrong[0])], f"row {wrong[0].tolist()}")
        return self._table.take(rows, axis=0, mode="clip")


class _FlatView:
    """For `fishworld.policy`, which applies a wrapper of ours to all its rows at once."""

    def __init__(self, numbering: Numbering) -> None:
        self._numbering = numbering

    def __call__(self, observations: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[Any]:
        return observations

    def actions(self, actions: Any, rows: NDArray[np.int64]) -> Any:
        return self._numbering.many(actions, rows.shape)


class FlatEnv(gymnasium.ActionWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """`FlatActions` for a Gymnasium environment."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._numbering = Numbering(env.action_space)
        self.action_space = self._numbering.space

    def action(self, action: Any) -> Any:
        return self._numbering.one(action)

    def new_view(self, n_rows: int) -> _FlatView:
        """What this wrapper does, for a batch of agents."""
        return _FlatView(self._numbering)


class FlatVectorEnv(VectorActionWrapper):
    """`FlatActions` for a Gymnasium vector environment."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self._numbering = Numbering(env.single_action_space)
        self.single_action_space = self._numbering.space
        self.action_space = batch_space(self._numbering.space, env.num_envs)

    def actions(self, actions: Any) -> Any:
        return self._numbering.many(actions, (self.num_envs,))


class FlatSimulator(SimulatorWrapper):
    """`FlatActions` for a `Simulator`."""

    def __init__(self, env: Simulator) -> None:
        self.env = env
        self._numbering = Numbering(env.action_space)
        self.action_space = self._numbering.space

    def step(self, actions: Any) -> Timestep:
        return self.env.step(self._numbering.many(actions, self.env.shape, self.env.searching))


class _FlatAgents(PassesOnCycles):
    """The base of the PettingZoo forms, in which the agents' action spaces may differ.

    An agent that acts in a `Box` goes on doing so.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self.action_spaces = {agent: env.action_space(agent) for agent in env.possible_agents}
        self._numberings: dict[str, Numbering] = {}
        countable = [
            agent
            for agent, space in self.action_spaces.items()
            if not isinstance(space, spaces.Box)
        ]
        numbering = None
        inner_space = None
        for agent in countable or env.possible_agents:  # With none, `Numbering` says why.
            if numbering is None or env.action_space(agent) != inner_space:
                inner_space = env.action_space(agent)
                numbering = Numbering(inner_space)
            self._numberings[agent] = numbering
            self.action_spaces[agent] = copy.deepcopy(numbering.space)  # Each is seeded apart.

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _played(self, actions: Mapping[str, Any]) -> dict[str, Any]:
        """The inner actions. An agent that has finished, and is waiting, may give anything."""
        played = dict(actions)
        idle = getattr(self.env.unwrapped, "idle", ())
        for agent in self.env.agents:
            if agent in actions and (numbering := self._numberings.get(agent)):
                number = numbering.space.start if agent in idle else actions[agent]
                played[agent] = numbering.one(number, agent)
        return played


class FlatParallelEnv(_FlatAgents, BaseParallelWrapper):  # type: ignore[misc]
    """`FlatActions` for a PettingZoo parallel environment."""

    def step(self, actions: Any) -> Any:
        return self.env.step(self._played(actions) if isinstance(actions, Mapping) else actions)


class FlatAECEnv(_FlatAgents, BaseWrapper):  # type: ignore[misc]
    """`FlatActions` for a PettingZoo AEC environment."""

    def step(self, action: Any) -> None:
        if action is not None and self.env.agents:
            (action,) = self._played({self.env.agent_selection: action}).values()
        self.env.step(action)
