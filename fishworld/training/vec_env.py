"""The training environments as a Stable-Baselines3 `VecEnv`, whose rows are always active."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from fishworld.kernels.streams import environment_streams
from fishworld.protocols import Mask, Streams
from fishworld.training.env_batch import EnvBatch, Float32Array, Rows
from fishworld.wrappers.sb3 import OneObjectVecEnv

Act = Callable[[Float32Array], NDArray[Any]]


class _Slots:
    """Each slot follows one active agent, so no finished agent ever reaches the learner.

    When an agent finishes, its slot takes up another at once. Episodes begin whole, so with many
    focal agents a few are left waiting for a slot; until they get one, they act unrecorded. At
    worst every instance is down to its last agent, so there are as many slots as instances.
    """

    def __init__(self, batch: EnvBatch) -> None:
        self.batch = batch
        self.count = batch.env.n_envs

    def reset(self, streams: Streams) -> Float32Array:
        self.batch.env.seed(np.ones(self.count, np.bool_), streams)
        # The slots' agents come first in both of these, and then those that are waiting.
        self._agents, self._inputs = self._begin(self.count)
        return self._inputs[: self.count]

    def _begin(self, n_needed: int) -> tuple[Rows, Float32Array]:
        """Begin enough idle instances to supply so many agents."""
        env = self.batch.env
        n_instances = max(-(-n_needed // env.n_agents), 0)
        agents = self.batch.begin(np.flatnonzero(~env.running())[:n_instances])
        return agents, self.batch.observe(agents)

    def step(
        self, actions: NDArray[Any], act: Act
    ) -> tuple[Float32Array, Float32Array, Mask, list[dict[str, Any]]]:
        """`act` chooses for the agents that are waiting."""
        n_slots, agents = self.count, self._agents
        if len(agents) > n_slots:
            actions = np.concatenate([actions, act(self._inputs[n_slots:])])
        outcome = self.batch.step(agents, actions)
        inputs = self.batch.observe(agents)
        finished = outcome.terminated | outcome.truncated

        freed = np.flatnonzero(finished[:n_slots])
        waiting = n_slots + np.flatnonzero(~finished[n_slots:])
        infos: list[dict[str, Any]] = [{}] * n_slots  # Read only, so one can serve many rows.
        for slot, last, cut in zip(freed, inputs[freed], outcome.truncated[freed], strict=True):
            infos[slot] = {"terminal_observation": last, "TimeLimit.truncated": bool(cut)}
        new_agents, new_inputs = self._begin(len(freed) - len(waiting))
        self._agents = self._refilled(agents, freed, waiting, new_agents)
        self._inputs = self._refilled(inputs, freed, waiting, new_inputs)
        rewards = outcome.rewards - outcome.turn_costs
        return self._inputs[:n_slots], rewards[:n_slots], finished[:n_slots], infos

    def _refilled(
        self, rows: NDArray[Any], freed: Rows, waiting: Rows, newcomers: NDArray[Any]
    ) -> NDArray[Any]:
        """Fill the freed slots from the queue, and put the rest of it after the slots."""
        queue = np.concatenate([rows[waiting], newcomers])
        rows[freed] = queue[: len(freed)]
        return np.concatenate([rows[: self.count], queue[len(freed) :]])


class SlotVecEnv(OneObjectVecEnv):
    """The slots of each batch in turn. All must have the same inputs and actions."""

    def __init__(self, batches: Sequence[EnvBatch], reward_scale: float) -> None:
        self.target = self
        self.render_mode = None
        self.act: Act
        """The current policy. It is set once the model exists."""
        self._reward_scale = reward_scale
        self._slots = [_Slots(batch) for batch in batches]
        *self._edges, n_slots = itertools.accumulate(slots.count for slots in self._slots)
        inputs = batches[0].inputs
        low, high = inputs.features.bounds
        space = spaces.Box(low, high, (inputs.length,), np.float32)
        super().__init__(n_slots, space, inputs.action_space)
        self.n_steps = 0
        self.longest_episode = 0
        """In steps, counting those that are still going on."""
        self._starts = np.zeros(n_slots, np.int64)

    def _shared_out(self, values: NDArray[Any]) -> Iterator[tuple[_Slots, NDArray[Any]]]:
        return zip(self._slots, np.split(values, self._edges), strict=True)

    def reset(self) -> Float32Array:
        streams = environment_streams(self._seeds[0], self.num_envs)
        self._reset_seeds()
        return np.concatenate([slots.reset(own) for slots, own in self._shared_out(streams)])

    def step_wait(self) -> VecEnvStepReturn:
        steps = [slots.step(own, self.act) for slots, own in self._shared_out(self._actions)]
        inputs, rewards, dones, infos = zip(*steps, strict=True)
        finished = np.concatenate(dones)
        self.n_steps += 1
        self.longest_episode = max(self.longest_episode, self.n_steps - int(self._starts.min()))
        self._starts[finished] = self.n_steps
        scaled = self._reward_scale * np.concatenate(rewards)
        return np.concatenate(inputs), scaled, finished, list(itertools.chain(*infos))
