"""Playing a user's policy that moves one agent in real Gymnasium environments.

This is the loop that defines a score. Each episode has a new wrapper round a real environment, so
any wrapper works. A callable plays one episode at a time, wherever it keeps its memory. A model or
a batched function is asked about many environments at once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.envs.episode import EpisodeEnv
from fishworld.envs.making import make_env
from fishworld.evaluation.blame import blaming_the_policy
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.slots import Slots, check_length, may_never_end, policy_seed
from fishworld.policies.agent_env import refuse_early_end
from fishworld.policies.independence import CopiesInterfereError
from fishworld.policies.users import UsersPolicy
from fishworld.policies.wrapped import Agent, WrappedActor, Wrapping
from fishworld.protocols import Batch, Scores


class Played(NamedTuple):
    """Enough of an episode to play it again."""

    actions: list[Any]
    """Those that reached the environment."""
    last_state: NDArray[Any]


def needs_plain_loop(plan: Plan) -> bool:
    """Whether the policy moves one agent, and it or its wrapper takes one observation at a time.

    Co-players that run in Python are quick only in one shared batch. So among those, a model or a
    batched function leaves that batch only if its wrapper cannot play there.
    """
    policy = plan.policy
    if plan.n_agents > 1 or not isinstance(policy, UsersPolicy):
        return False
    wrapping = policy.wrapping(plan.settings)
    if policy.copier(wrapping) is not None:
        return True
    if wrapping.is_per_agent and any(count for _, count in wrapping.env.batch.background):
        try:
            policy.check_copies(plan.settings)
        except CopiesInterfereError:
            return True
        return False
    return wrapping.is_per_agent


class _EnvFailed(BaseException):
    """Carries the environment's own error past the code that blames the policy for any other."""


class _EvaluationEnv(EpisodeEnv):
    """One slot's environment, which keeps its own errors apart from the policy's."""

    def __init__(self, plan: Plan, everyone: bool) -> None:
        super().__init__(make_env(plan.settings, 1))
        if everyone:
            self.batch.wait_for_everyone()
        self._may_never_end = may_never_end(self.batch)
        self._only_ours = plan.only_ours

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check.in_range(action, "the agent")
        if self._may_never_end:
            try:
                check_length(self.batch, len(self.actions) + 1)
            except ValueError as error:
                raise _EnvFailed(error) from None
        try:
            return super().step(action)
        except Exception as error:
            if self.is_over:  # The wrapper has stepped past the end.
                raise
            if self._only_ours:
                raise _EnvFailed(error) from None
            with blaming_the_policy("among the others, "):
                raise


class _Episode:
    """One episode under way, behind a wrapper of its own."""

    def __init__(self, env: _EvaluationEnv, wrapping: Wrapping, seed: int) -> None:
        self.env = env
        self.seed = seed
        self.wrapped = wrapping.wrap(env)
        if self.wrapped is env:
            self.observation, _ = env.reset()  # Seeding takes long, and only a wrapper needs it.
        else:
            env.action_space.seed(seed // 2)  # So that it differs from `np_random`.
            self.observation, _ = self.wrapped.reset(seed=seed)

    def step(self, action: Any) -> None:
        self.observation, _, terminated, truncated, _ = self.wrapped.step(action)
        if (terminated or truncated) and not self.env.is_over:
            refuse_early_end(self.wrapped, len(self.env.actions))


class PlainLoop:
    """Plays some of the episodes of a plan that `needs_plain_loop`."""

    def __init__(self, plan: Plan, episodes: range, everyone: bool, keep: bool = False) -> None:
        """With `everyone`, the co-players play to their end. With `keep`, `played` is filled."""
        assert isinstance(plan.policy, UsersPolicy)
        self._policy = plan.policy
        self._wrapping = plan.policy.wrapping(plan.settings)
        self._new_copy = plan.policy.copier(self._wrapping)
        self._seed = policy_seed(plan, episodes)
        n_wanted = 1 if self._new_copy else len(episodes)
        n_slots = plan.slots_for(n_wanted, in_step=False)
        self._envs = [_EvaluationEnv(plan, everyone) for _ in range(n_slots)]
        self._slots = Slots(plan, episodes, n_slots, everyone)
        self._keep = keep
        self.played: dict[int, Played] = {}
        """By their places in `episodes`."""

    def play(self) -> Scores:
        """Play every episode to its end. Call it with the global generators seeded."""
        try:
            if self._new_copy:
                self._play_one_by_one(self._new_copy)
            else:
                self._play_together()
        except _EnvFailed as failure:
            [error] = failure.args
        else:
            return self._slots.scores
        raise error

    def _play_one_by_one(self, new_copy: Callable[[int], Agent]) -> None:
        check = ActionCheck(self._wrapping.action_space)
        has_wrapper = bool(self._wrapping.layers)
        while len(self._slots.deal()):
            episode = self._begin(0)
            with blaming_the_policy():
                agent = new_copy(episode.seed)
                while not episode.env.is_over:
                    action = agent(episode.observation)
                    episode.step(check.in_range(action, "the agent") if has_wrapper else action)
            self._finish(0)

    def _play_together(self) -> None:
        n_slots = len(self._envs)
        with blaming_the_policy():
            inner = self._policy.start_inside(self._wrapping, n_slots, self._seed)
        actor = WrappedActor(self._wrapping, inner)
        episodes: dict[int, _Episode] = {}
        running = np.zeros(n_slots, np.bool_)
        seeds = np.zeros(n_slots, np.uint64)
        while True:
            first = np.zeros(n_slots, np.bool_)
            if self._slots.is_time_to_deal(running):
                for slot in self._slots.ended(running).tolist():
                    self._finish(slot)
                for slot in self._slots.deal().tolist():
                    episodes[slot] = self._begin(slot)
                    seeds[slot] = episodes[slot].seed
                    first[slot] = True
                    running[slot] = not self._envs[slot].is_over  # A wrapper may step in `reset`.
                if not (running.any() or first.any()):
                    return
            if running.any():
                rewards = np.array([env.reward for env in self._envs])
                infos = np.array([env.info for env in self._envs])
                batch = Batch(np.empty(0), first, running.copy(), seeds, rewards, infos)
                active = [episodes[slot] for slot in np.flatnonzero(running).tolist()]
                self._step_all(actor, batch, active)
                running[batch.active] = [not episode.env.is_over for episode in active]

    @staticmethod
    def _step_all(actor: WrappedActor, batch: Batch, episodes: list[_Episode]) -> None:
        with blaming_the_policy():
            observations = [episode.observation for episode in episodes]
            actions = actor.ask(batch, observations, [episode.wrapped for episode in episodes])
            for episode, action in zip(episodes, actions, strict=True):
                episode.step(action)

    def _begin(self, slot: int) -> _Episode:
        env = self._envs[slot]
        seed = env.begin(int(self._slots.streams[self._slots.occupants[slot]]))
        with blaming_the_policy():
            return _Episode(env, self._wrapping, seed)

    def _finish(self, slot: int) -> None:
        env = self._envs[slot]
        scores = env.play_to_the_end()
        if self._keep:
            place = int(self._slots.occupants[slot])
            self.played[place] = Played(env.actions, env.batch.state()[0].copy())
        self._slots.keep(np.array([slot]), scores)
