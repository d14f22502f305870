"""The experience that PPO learns from, and its division into sequences and minibatches."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fishworld.errors import BadValueError
from fishworld.protocols import BatchedEnv


@dataclasses.dataclass
class Rollout:
    """Some consecutive steps of every agent. Arrays begin [step, agent], unless they say otherwise.

    The steps form sequences of `sequence_length`. An episode begins only with a sequence, so an
    agent that finishes is idle for the rest of that one.
    """

    envs: Sequence[BatchedEnv]
    """The agents are those of each of these in turn."""
    sequence_length: int
    inputs: NDArray[np.float32]
    """It has one step more, as `values` has, which is the first of the next rollout."""
    memories: NDArray[np.float32]
    """[sequence, agent, unit]: the network's memory before each sequence."""
    actions: NDArray[Any]
    log_probabilities: NDArray[np.float32]
    values: NDArray[np.float32]
    """In units of scaled reward. With a shared reward, a blend over the agents of an instance."""
    own_values: NDArray[np.float32]
    """The critic's estimate before any blending."""
    rewards: NDArray[np.float32]
    """The environment's own."""
    training_rewards: NDArray[np.float32]
    """What the advantages are computed from: scaled, shaped, and with the value of a timeout."""
    advantage_bonuses: NDArray[np.float32]
    """Added to single advantages, and so not credited to the steps before."""
    mask: NDArray[np.bool_]
    """Whether the agent took this step."""
    continues: NDArray[np.bool_]
    """Whether it took this step, and its episode goes on."""
    state_inputs: NDArray[np.float32]
    """For a central critic. Without one, the last axis is empty."""
    states: NDArray[np.float32]
    """[step, instance, entry]: for a network's extra loss or reward, padded with zeros."""

    @functools.cached_property
    def instances(self) -> NDArray[np.int64]:
        """[agent]: the number of its instance."""
        sizes = np.concatenate([np.full(env.n_envs, env.n_agents) for env in self.envs])
        return np.repeat(np.arange(len(sizes)), sizes)

    def sequences(self) -> NDArray[np.int64]:
        """Where each sequence that is not empty begins, as `step * n_agents + agent`."""
        begins = np.zeros_like(self.mask)
        begins[:: self.sequence_length] = self.mask[:: self.sequence_length]
        return np.flatnonzero(begins)

    def minibatches(self, size: int, rng: np.random.Generator) -> Iterator[NDArray[np.int64]]:
        """Shuffle the sequences into groups of about `size` steps that agents took.

        The agents of one instance stay together, so that an extra loss can relate them.
        """
        sequences = self.sequences()
        steps, agents = np.divmod(sequences, self.mask.shape[1])
        n_instances = self.instances[-1] + 1
        scenes = steps // self.sequence_length * n_instances + self.instances[agents]
        ranks = rng.permutation(len(self.memories) * n_instances)[scenes]
        order = np.argsort(ranks, kind="stable")
        sequences, ranks = sequences[order], ranks[order]

        n_minibatches = max(round(self.mask.sum() / size), 1)
        even_cuts = np.arange(1, n_minibatches) * len(sequences) // n_minibatches
        cuts = np.searchsorted(ranks, ranks[even_cuts])
        return (part for part in np.split(sequences, cuts) if len(part))


class Experience:
    """Sequences of steps from a rollout, as `extra_loss` and `extra_reward` get them.

    Every tensor begins [step, agent]. The agents that share an episode are all in the same batch.
    """

    def __init__(self, rollout: Rollout, sequences: NDArray[np.int64], device: Any) -> None:
        self._rollout = rollout
        self._device = device
        self._n_agents = rollout.mask.shape[1]
        self._frames = sequences + self._n_agents * np.arange(rollout.sequence_length)[:, None]
        self._steps, self._rows = np.divmod(self._frames, self._n_agents)

    def take(self, array: NDArray[Any], later: int = 0) -> Tensor:
        """This batch's part of an array that begins [step, agent], from `later` steps on."""
        by_frame = array[later:].reshape((len(array) - later) * self._n_agents, *array.shape[2:])
        return self._tensor(by_frame.take(self._frames, axis=0))

    def add_to(self, array: NDArray[Any], values: Tensor) -> None:
        """The reverse of `take`: add a number for each step to its place in the rollout."""
        array[self._steps, self._rows] += values.float().cpu().numpy()

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @functools.cached_property
    def inputs(self) -> Tensor:
        """[step, agent, n_inputs]: what the network was shown."""
        return self.take(self._rollout.inputs)

    @functools.cached_property
    def next_inputs(self) -> Tensor:
        """[step, agent, n_inputs]: what it was shown next, or zeros after an agent's last step."""
        continues = self.take(self._rollout.continues)
        return self.take(self._rollout.inputs, later=1) * continues[..., None]

    @functools.cached_property
    def memory(self) -> Tensor:
        """[agent, memory_size]: the network's memory before the first step."""
        sequences = self._steps[0] // self._rollout.sequence_length
        return self._tensor(self._rollout.memories[sequences, self._rows[0]])

    @functools.cached_property
    def actions(self) -> Tensor:
        """[step, agent, part]: what the network chose, such as a move and a word."""
        return self.take(self._rollout.actions)

    @functools.cached_property
    def rewards(self) -> Tensor:
        """[step, agent]: the environment's rewards for those actions."""
        return self.take(self._rollout.rewards)

    @functools.cached_property
    def mask(self) -> Tensor:
        """[step, agent]: False once an agent has finished. Its other entries then mean nothing."""
        return self.take(self._rollout.mask)

    @functools.cached_property
    def episodes(self) -> Tensor:
        """[step, agent]: a number that is equal for agents that are in one episode together."""
        n_instances = self._rollout.instances[-1] + 1
        first_steps = self._steps[:1]
        numbers = first_steps * n_instances + self._rollout.instances[self._rows]
        return self._tensor(numbers)

    @functools.cached_property
    def agents(self) -> Tensor:
        """[step, agent]: each agent's number within its episode, as `state()` counts them."""
        instances = self._rollout.instances
        return self._tensor(self._rows - np.searchsorted(instances, instances[self._rows]))

    def state(self, name: str | None = None) -> Tensor:
        """[step, agent, entry]: `state()` before each step, or its part of this name.

        The names are those of `env.state_layout`. With `vary`, shorter parts are padded with zeros.
        """
        rollout = self._rollout
        instances = rollout.instances[self._rows]
        if name is None:
            return self._tensor(rollout.states[self._steps, instances, :-1])
        columns = _columns_of(name, rollout.envs, padding=rollout.states.shape[-1] - 1)
        index = self._steps[..., None], instances[..., None], columns[instances]
        return self._tensor(rollout.states[index])


def _columns_of(name: str, envs: Sequence[BatchedEnv], padding: int) -> NDArray[np.int64]:
    """[instance, entry]: where a part lies in each instance's state."""
    parts = []
    for env in envs:
        if name not in env.state_layout:
            names = ", ".join(env.state_layout) or "none"
            raise BadValueError(f"state() has no part named {name!r}; its parts are {names}")
        parts.append(np.arange(padding)[env.state_layout[name]])
    columns = np.full((len(envs), max(map(len, parts))), padding)
    for row, part in zip(columns, parts, strict=True):
        row[: len(part)] = part
    return columns.repeat([env.n_envs for env in envs], axis=0)
