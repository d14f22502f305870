"""A batch of environment instances as a learner meets it: inputs come out, and choices go in."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.baselines.learned.inputs import NetworkInputs
from fishworld.baselines.learned.map_features import is_map
from fishworld.envs.background import WithBackground
from fishworld.protocols import REFUSED, SKIP, BatchedEnv, Mask, Streams
from fishworld.settings import Settings
from fishworld.training.map_fitting import SearchLog
from fishworld.training.settings import TrainingSettings

Rows = NDArray[np.int64]
"""Agents' numbers in a batch, instance after instance."""
Float32Array = NDArray[np.float32]


class Transition(NamedTuple):
    """What one step brought to each agent that took it."""

    rewards: Float32Array
    """The environment's own."""
    turn_costs: Float32Array
    terminated: Mask
    truncated: Mask


class _Impostor(NamedTuple):
    """Stands for the learner when the agents that follow each policy are counted."""

    identity: int

    def identities(self, streams: Streams) -> NDArray[np.int64]:
        return np.full(len(streams), self.identity)


class EnvBatch:
    """Instances of one environment, with the inputs that a network is shown in them."""

    def __init__(self, env: BatchedEnv, settings: Settings, training: TrainingSettings) -> None:
        self.env = env
        self.training = training
        self.n_rows = env.n_envs * env.n_agents
        self.inputs = NetworkInputs(settings, training.inputs, self.n_rows)
        self.log: Any = SearchLog(self.inputs.features, env) if is_map(training.inputs) else None
        """With a learned map, the searches that it is fitted to."""
        self.unfinished = np.zeros(self.n_rows, np.bool_)
        """Who still gets rewards. With a shared reward, that includes fish that found the food."""
        self.is_muted = False
        """Whether every word that the agents choose is replaced by silence."""
        self._timestep = env.new_timestep()
        self._first = np.zeros(self.n_rows, np.bool_)
        self._check = ActionCheck(env.action_space, env.action_help)
        self._actions = self._check.zeros(self.n_rows)
        self._passes_for_another = training.counts_as is not None and isinstance(
            env, WithBackground
        )

    def begin(self, instances: Rows) -> Rows:
        """Begin an episode in each of these instances. Returns their agents."""
        mask = np.zeros(self.env.n_envs, np.bool_)
        mask[instances] = True
        self.env.reset(mask)
        self.env.observe(mask, self._timestep)
        rows = np.flatnonzero(mask.repeat(self.env.n_agents))
        self._first[rows] = self.unfinished[rows] = True
        if self._passes_for_another:
            self._pass_for_another(mask, rows)
        return rows

    def _pass_for_another(self, begun: Mask, rows: Rows) -> None:
        """Have the learners, and their co-players, told that they follow the policy `counts_as`."""
        self._passes_for_another = False  # The first episodes are a large enough sample.
        env: Any = self.env
        env.own_shares.assign(env.focal_rows, _Impostor(self.training.counts_as or 0))
        if hasattr(self.inputs.features, "set_usual_own_share"):
            shares = env.own_shares.update(begun)[env.focal_rows]
            self.inputs.features.set_usual_own_share(float(shares[rows].mean()))

    def observe(self, rows: Rows) -> Float32Array:
        """These agents' inputs. Each must be shown each of its observations once."""
        observations = self._timestep.observations.take(rows, axis=0)
        inputs = self.inputs.observe(observations, rows, self._first[rows])
        self._first[rows] = False
        if self.log is not None:
            self.log.watch(rows)
        return inputs

    def step(self, rows: Rows, choices: NDArray[Any]) -> Transition:
        """Step every instance, with a choice of the network for each of these agents."""
        space = self.inputs.action_space
        choices = choices.reshape(len(rows), *space.shape)
        if isinstance(space, spaces.Box):
            choices = choices.clip(space.low, space.high)
        self._actions[rows] = self.inputs.actions(choices, rows)
        if self.is_muted:
            self._actions[:, 1] = self._check.high[1]
        if self.env.step(self._actions, self._timestep, SKIP, True) == REFUSED:
            self._check.explain(self.env, self._actions, SKIP)

        terminated, truncated = self._timestep.terminated[rows], self._timestep.truncated[rows]
        self.unfinished[rows] = ~(terminated | truncated)
        turn_costs = np.zeros(len(rows), np.float32)
        if self.training.turn_cost:
            moves = choices if choices.ndim == 1 else choices[:, 0]
            turn_costs += self.training.turn_cost * (moves & 3 > 0)  # Not straight on, or staying.
        rewards = self._timestep.rewards[rows].astype(np.float32)
        return Transition(rewards, turn_costs, terminated, truncated)
