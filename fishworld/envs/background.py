"""Background agents, which policies in Python move. Callers see the focal agents only."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.policies.resolve import companion
from fishworld.protocols import (
    REFUSED,
    RESTART,
    Batch,
    BatchedEnv,
    Mask,
    Scores,
    Streams,
    Timestep,
    Tracks,
)


class WithBackground(BatchedEnv):
    def __init__(self, env: BatchedEnv, first_seat: int = 0) -> None:
        """The focal agents stand together from `first_seat` on, and `env.background` round them."""
        self.take_after(env)
        self._env = env
        self.n_agents = env.n_agents - sum(count for _, count in env.background)
        self._seats = slice(first_seat, first_seat + self.n_agents)
        rows = np.arange(env.n_envs * env.n_agents).reshape(env.n_envs, env.n_agents)
        self._focal = rows[:, self._seats].ravel()
        rest, first = np.delete(rows, self._seats, axis=1), 0
        self._groups, self._actors = [], []
        for source, count in env.background:
            policy = companion(source, env.settings)
            if count:
                self._groups.append((policy, rest[:, first : first + count].ravel()))
                self._actors.append(policy.start(env.settings, count * env.n_envs, 0))
                first += count
        self._check = ActionCheck(env.action_space, env.action_help)
        self._everything = env.new_timestep()
        self._actions = self._check.zeros(rows.size)
        self._first = np.zeros((env.n_envs, env.n_agents), np.bool_)

    @property
    def unwrapped(self) -> BatchedEnv:
        return self._env.unwrapped

    @property
    def step_limit(self) -> int | None:
        return self._env.step_limit

    @step_limit.setter
    def step_limit(self, limit: int | None) -> None:
        self._env.step_limit = limit

    def seed(self, mask: Mask, streams: Streams) -> None:
        self._env.seed(mask, streams)
        for number, (policy, rows) in enumerate(self._groups):
            if mask.all() and not policy.uses_streams:
                seed = (int(streams[0]) + number) % 2**32
                self._actors[number] = policy.start(self.settings, len(rows), seed)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        self._env.reset(mask, options)
        self._env.observe(mask, self._everything)
        self._first[mask] = True

    def observe(self, mask: Mask, out: Timestep) -> None:
        rows = np.flatnonzero(mask.repeat(self.n_agents))
        for everything, focal in zip(self._everything, out, strict=True):
            focal[rows] = everything[self._focal[rows]]

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        env, running, active = self._env, self._env.running(), self._env.active()
        # Checked first, so that a refused step leaves the policies' memories unchanged.
        if self._check.would_refuse(self, actions, on_done):
            return REFUSED
        self._actions[self._focal] = actions
        observations, rewards, _, _, infos = self._everything
        columns: Any = self._first, active, env.policy_streams(), rewards, infos
        for (_, rows), actor in zip(self._groups, self._actors, strict=True):
            batch = Batch(observations.take(rows, 0), *[column.take(rows) for column in columns])
            self._actions[rows] = self._check.many(actor(batch), rows.shape)
        n_finished = env.step(self._actions, self._everything, on_done, True)
        if n_finished == REFUSED:
            self._check.explain(env, self._actions, on_done)
        self._first[:] = ~running[:, None] if on_done == RESTART else False
        for everything, focal in zip(self._everything, out, strict=True):
            everything.take(self._focal, 0, focal, "clip")  # The default mode copies twice.
        return n_finished

    def running(self) -> Mask:
        return self._env.running()

    def active(self) -> Mask:
        return self._env.active()[:, self._seats]

    def scores(self) -> Scores:
        return self._env.scores()

    def state(self) -> NDArray[Any]:
        return self._env.state()

    def policy_streams(self) -> Streams:
        return self._env.policy_streams()[:, self._seats]

    def wait_for_everyone(self) -> None:
        self._env.wait_for_everyone()

    def tracks(self) -> Tracks:
        return self._env.tracks()
