"""Co-players whose policies run in Python. Callers see the focal agents only."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.policies.mapping import rows_of
from fishworld.policies.named import ready_to_play
from fishworld.policies.own_shares import OwnShares
from fishworld.policies.users import users_policies
from fishworld.protocols import (
    REFUSED,
    RESTART,
    Actor,
    Batch,
    BatchedEnv,
    Mask,
    Policy,
    Scores,
    Streams,
    Timestep,
    Tracks,
)


class WithBackground(BatchedEnv):
    """Runs the policies of `env.background`, and leaves only the focal agents to its caller."""

    def __init__(self, env: BatchedEnv, first_slot: int = 0) -> None:
        """The focal agents have the slots from `first_slot` on, and the co-players the rest."""
        self.take_after(env)
        self._env = env
        self.n_agents = env.n_agents - sum(count for _, count in env.background)
        self._focal_slots = slice(first_slot, first_slot + self.n_agents)
        rows = np.arange(env.n_envs * env.n_agents).reshape(env.n_envs, env.n_agents)
        self.focal_rows = rows[:, self._focal_slots].ravel()
        self.own_shares = OwnShares(env)
        self._check = ActionCheck(env.action_space, env.action_help)
        self._timestep = env.new_timestep()
        """That of all the agents."""
        self._actions = self._check.zeros(rows.size)
        self._first = np.zeros(env.n_envs, np.bool_)

        self._groups: list[tuple[Policy, NDArray[np.int64]]] = []
        free_rows = np.delete(rows, self._focal_slots, axis=1)
        for source, count in env.background:
            policy = ready_to_play(source, env.settings)
            if count:
                self._groups.append((policy, free_rows[:, :count].ravel()))
                free_rows = free_rows[:, count:]
        self._actors: dict[int, Actor] = {}
        for number in range(len(self._groups)):
            self._start(number, 0)

        users = users_policies(policy for policy, _ in self._groups)
        if len(users) > 1 and len(self._groups) > 1:  # Two of them may be one class's objects.
            for each in users:
                each.check_copies(env.settings)

    def _start(self, number: int, seed: int) -> None:
        """Give a group of co-players a new actor."""
        policy, rows = self._groups[number]
        self._actors[number] = policy.start(self.settings, len(rows), seed)
        self.own_shares.assign(rows, self._actors[number])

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
        for number, (policy, _) in enumerate(self._groups):
            if mask.all() and not policy.uses_streams:
                self._start(number, (int(streams[0]) + number) % 2**32)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        self._env.reset(mask, options)
        self._env.observe(mask, self._timestep)
        self._first[mask] = True

    def observe(self, mask: Mask, out: Timestep) -> None:
        rows = np.flatnonzero(mask.repeat(self.n_agents))
        for everyones, focal in zip(self._timestep, out, strict=True):
            focal[rows] = everyones[self.focal_rows[rows]]

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        # Checked first, so that a refused step leaves the policies' memories unchanged.
        if self._check.would_refuse(self, actions, on_done):
            return REFUSED
        self._actions[self.focal_rows] = actions
        batch = self._batch()
        for number, (_, rows) in enumerate(self._groups):
            chosen = self._actors[number](rows_of(batch, rows))
            self._actions[rows] = self._check.many(chosen, rows.shape)

        self._first[:] = ~self._env.running() if on_done == RESTART else False
        n_finished = self._env.step(self._actions, self._timestep, on_done, True)
        if n_finished == REFUSED:
            self._check.explain(self._env, self._actions, on_done)
        for number, (_, rows) in enumerate(self._groups):
            # An actor behind a user's wrapper is paused until it has seen the step's results.
            if see := getattr(self._actors[number], "see", None):
                see(rows_of(self._batch(), rows))
        for everyones, focal in zip(self._timestep, out, strict=True):
            everyones.take(self.focal_rows, 0, focal, "clip")  # The default mode copies twice.
        return n_finished

    def _batch(self) -> Batch:
        """What all the agents are shown now."""
        return Batch(
            observations=self._timestep.observations,
            first=self._first.repeat(self._env.n_agents),
            active=self._env.active().ravel(),
            streams=self._env.policy_streams().ravel(),
            rewards=self._timestep.rewards,
            infos=self._timestep.infos,
            own_shares=self.own_shares.update(self._first),
        )

    def running(self) -> Mask:
        return self._env.running()

    def active(self) -> Mask:
        return self._env.active()[:, self._focal_slots]

    def scores(self) -> Scores:
        return self._env.scores()

    def state(self) -> NDArray[Any]:
        return self._env.state()

    def policy_streams(self) -> Streams:
        return self._env.policy_streams()[:, self._focal_slots]

    def wait_for_everyone(self) -> None:
        self._env.wait_for_everyone()

    def tracks(self) -> Tracks:
        return self._env.tracks()
