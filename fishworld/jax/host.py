"""The NumPy side of the JAX interface: what runs when JAX calls back into Python.

Each function restores a batch from snapshots, runs the kernels, and takes new snapshots. So its
results depend on its arguments alone, as `jax.pure_callback` requires.

Arguments begin with one axis for each enclosing `vmap`, and so do the results. Here these axes are
called the batch shape. The kernels see them flattened into one.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld import protocols
from fishworld.actions import ActionCheck
from fishworld.envs.fish.snapshot import Rows, SnapshotFormat
from fishworld.envs.making import make_env
from fishworld.kernels.streams import ENVIRONMENT, branch
from fishworld.protocols import REFUSED, SKIP, BatchedEnv, Mask, Streams
from fishworld.wrappers.flat_actions import Numbering

Shape = tuple[int, ...]


class Timestep(NamedTuple):
    """What `reset` and `step` give for one instance. The first six begin with an axis of agents.

    An agent gets its last observation and its flag on the step that finishes it. After that its
    observation, reward and flags are zeros, until the next episode.
    """

    observations: Any
    rewards: Any
    terminated: Any
    truncated: Any
    infos: Any
    """One number for each agent. In a search, that is its search time so far."""
    active: Any
    """Whose actions count at the next step. Leave the other agents' out of a loss."""
    done: Any
    """Whether the episode is over."""
    state: Any
    """With `with_state=True`, what `Env.state` would give. Otherwise None."""


class Host:
    """Runs the kernels of one environment for batches of any shape."""

    def __init__(self, instance: BatchedEnv, numbering: Numbering | None, with_state: bool) -> None:
        """With a `numbering`, each action is one number, as under `FlatActions`."""
        self.snapshots = SnapshotFormat(instance)
        self._settings = instance.settings
        self._numbering = numbering
        self._with_state = with_state
        self._check = ActionCheck(instance.action_space, instance.action_help)
        self._idle_batches = {instance.n_envs: instance}

    def reset(self, keys: ArrayLike) -> tuple[Rows, Timestep]:
        shape = np.shape(keys)[:-1]
        # Start from unused instances, so that no byte is left over from an earlier call.
        unused = np.tile(self.snapshots.unused, (*shape, 1))
        with self._restored(unused) as (batch, out):
            _begin_episodes(batch, np.ones(batch.n_envs, np.bool_), keys, out)
            done = ~batch.running()
            return self._states(batch, out.infos, shape), self._timestep(batch, out, done, shape)

    def step(
        self, states: ArrayLike, actions: ArrayLike, reset_keys: ArrayLike | None
    ) -> tuple[Rows, Timestep]:
        shape = np.shape(states)[:-1]
        with self._restored(states) as (batch, out):
            action_rows = self._action_rows(batch, actions)
            if batch.step(action_rows, out, SKIP, False) == REFUSED:
                self._check.explain(batch, action_rows, SKIP)
            done = ~batch.running()
            infos = out.infos
            if reset_keys is not None and done.any():
                # The new episodes' observations replace the last ones. The rest of `out` is kept.
                first = batch.new_timestep()._replace(observations=out.observations)
                first.infos[...] = infos
                _begin_episodes(batch, done, reset_keys, first)
                infos = first.infos
            return self._states(batch, infos, shape), self._timestep(batch, out, done, shape)

    def observe(self, states: ArrayLike) -> NDArray[np.uint8]:
        shape = np.shape(states)[:-1]
        with self._restored(states) as (batch, out):
            batch.observe(np.ones(batch.n_envs, np.bool_), out)
            return out.observations.reshape(*shape, batch.n_agents, -1)

    def state(self, states: ArrayLike) -> NDArray[Any]:
        shape = np.shape(states)[:-1]
        with self._restored(states) as (batch, _):
            return batch.state().reshape(*shape, -1)

    @contextlib.contextmanager
    def _restored(self, states: ArrayLike) -> Iterator[tuple[BatchedEnv, protocols.Timestep]]:
        """A batch in the given states, and new arrays for its results.

        Batches are reused, but each is lent to one caller at a time, since JAX may call from
        several threads. After an error a batch is dropped, as its scratch space may be spoiled.
        """
        n_instances = math.prod(np.shape(states)[:-1])
        batch = self._idle_batches.pop(n_instances, None) or make_env(self._settings, n_instances)
        out = batch.new_timestep()
        self.snapshots.restore(np.asarray(states).reshape(n_instances, -1), batch, out.infos)
        yield batch, out
        self._idle_batches[n_instances] = batch

    def _action_rows(self, batch: BatchedEnv, actions: ArrayLike) -> NDArray[np.int64]:
        """The actions as the kernels take them, with a row for each agent."""
        agents = batch.n_envs, batch.n_agents
        given = np.asarray(actions)
        if self._numbering is not None:
            given = self._numbering.many(given.reshape(agents), agents, batch.active())
        return self._check.many(given.reshape(agents + self._check.shape), agents)

    def _states(self, batch: BatchedEnv, infos: NDArray[Any], shape: Shape) -> Rows:
        return self.snapshots.take(batch, infos).reshape(*shape, -1)

    def _timestep(
        self, batch: BatchedEnv, out: protocols.Timestep, done: Mask, shape: Shape
    ) -> Timestep:
        """The kernels' results, which have a row for each agent, in the caller's batch shape."""
        agents = (*shape, batch.n_agents)
        return Timestep(
            observations=out.observations.reshape(*agents, -1),
            rewards=out.rewards.reshape(agents),
            terminated=out.terminated.reshape(agents),
            truncated=out.truncated.reshape(agents),
            infos=out.infos.reshape(agents),
            active=batch.active().reshape(agents),
            done=done.reshape(shape),
            state=batch.state().reshape(*shape, -1) if self._with_state else None,
        )


def _begin_episodes(
    batch: BatchedEnv, mask: Mask, keys: ArrayLike, out: protocols.Timestep
) -> None:
    batch.seed(mask, _streams_of(keys))
    batch.reset(mask)
    batch.observe(mask, out)


def _streams_of(keys: ArrayLike) -> Streams:
    """The stream that `Simulator` gives each seed. A key's last two words are read as the seed."""
    words = np.asarray(keys, np.uint64)
    high, low = words[..., -2].ravel(), words[..., -1].ravel()
    seeds = high << np.uint64(32) | low
    branch_each: Any = branch  # In Python, it takes arrays too.
    streams: Streams = branch_each(branch_each(np.zeros_like(seeds), ENVIRONMENT), seeds)
    return streams
