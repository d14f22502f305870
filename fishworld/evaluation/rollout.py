"""The one loop that plays episodes, for `evaluate`, `record`, `analyse`, `watch` and the rest."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.envs.making import make_env
from fishworld.errors import (
    BadActionError,
    BadValueError,
    DoesNotFitError,
    PolicyError,
    UsageError,
)
from fishworld.evaluation.plan import Plan
from fishworld.kernels.streams import EVALUATION, POLICY, streams_for
from fishworld.policies.audit import Audit, global_generators
from fishworld.protocols import REFUSED, SKIP, Batch, Mask, Scores

VACANT = -1
LONGEST_WITHOUT_LIMIT = 10_000
_IDLE_SHARE = 8
"""Slots take their next episodes together, once one in this many is idle."""


class PolicyFailedError(PolicyError):
    """It failed for a batch, so the world is not yet known."""


@contextlib.contextmanager
def _blaming_the_policy(whose: str = "") -> Iterator[None]:
    try:
        yield
    except (DoesNotFitError, MemoryError, PolicyError):
        raise
    except UsageError as error:
        raise PolicyFailedError(f"{whose}{error}") from None
    except Exception as error:
        raise PolicyFailedError(f"{whose}{type(error).__name__}: {error}") from error


class Rollout:
    """Plays some of a plan's episodes to their end, several at once in the slots of one batch.

    Iterating pauses before each step, with `actions` chosen for the `active` agents. Call `step()`
    to see what comes of them. `scores` is whole once the loop has ended.
    """

    def __init__(self, plan: Plan, episodes: range, *, everyone: bool = False) -> None:
        """With `everyone`, episodes last until all agents have finished, and all are scored."""
        self.plan, self.episodes, self._everyone = plan, episodes, everyone
        n_slots = 1 if plan.plain else min(plan.n_slots, len(episodes))
        self.env = env = make_env(plan.settings, n_slots)
        if everyone:
            env.wait_for_everyone()
        self.timestep = env.new_timestep()
        self.occupants = np.full(env.n_envs, VACANT)
        """[slot]: its episode's place in `episodes`."""
        self.first: Mask = np.zeros(env.n_envs, np.bool_)
        """[slot]: whether its episode is beginning."""
        self._seed = int(streams_for(POLICY, plan.seed, episodes.start, 1)[0] >> np.uint64(32))
        self._check = ActionCheck(env.action_space, env.action_help)
        self._streams = streams_for(EVALUATION, plan.seed, episodes.start, len(episodes))
        self._n_begun, self._pending = 0, False
        self._may_never_end = env.step_limit is None and not env.unwrapped.always_ends
        self._ages = np.zeros(env.n_envs, np.int64)
        self.scores: Scores

    def __iter__(self) -> Iterator["Rollout"]:
        env, is_ours = self.env, self.plan.thread_safe
        observations = self.timestep.observations.view()
        observations.flags.writeable = False
        audit = Audit(self.plan.plain)
        audited = contextlib.nullcontext if is_ours else audit.current
        with contextlib.nullcontext() if is_ours else global_generators(self._seed):
            with _blaming_the_policy(), audited():
                self.actor = self.plan.policy.start(env.settings, len(observations), self._seed)
            while self._fill_slots(audited):
                if self._may_never_end:
                    self._refuse_endless_episodes()
                self.active = env.active()
                first = self.first.repeat(env.n_agents)
                rows = first, self.active.ravel(), env.policy_streams().ravel()
                self.actions = self._ask(
                    Batch(observations, *rows, self.timestep.rewards, self.timestep.infos)
                )
                self._pending = True
                yield self
                self.step()
                self.first = np.zeros_like(self.first)
            with _blaming_the_policy():
                audit.close()

    def finish(self) -> Scores:
        """Play all the episodes without pausing."""
        for _ in self:
            pass
        return self.scores

    def step(self) -> None:
        """Make the chosen step, unless it has been made."""
        if not self._pending:
            return
        self._pending = False
        try:
            outcome = self.env.step(self.actions, self.timestep, SKIP, True)
        except Exception:
            if self.plan.only_ours:
                raise
            with _blaming_the_policy("among the others, "):
                raise
        if outcome == REFUSED:
            try:
                self._check.explain(
                    self.env, self.actions, SKIP, self.episodes.start + self.occupants
                )
            except BadActionError as error:
                raise PolicyError(f"with seed {self.plan.seed}, {error}") from None

    def _refuse_endless_episodes(self) -> None:
        self._ages[self.first] = 0
        self._ages += self.env.running()
        if self._ages.max() > LONGEST_WITHOUT_LIMIT:
            raise BadValueError(
                f"an episode of {self.plan.settings.env} has lasted {LONGEST_WITHOUT_LIMIT:,} "
                f"steps, and may never end; give {type(self.env.unwrapped).__name__} a step_limit"
            )

    def _ask(self, batch: Batch) -> NDArray[Any]:
        with _blaming_the_policy():
            return self._check.many(self.actor(batch), batch.active.shape)

    def _fill_slots(self, audited: Callable[[], Any]) -> bool:
        """Score the ended episodes, and begin the next. Returns whether any is running."""
        env, running = self.env, self.env.running()
        n_running, n_left = np.count_nonzero(running), len(self.episodes) - self._n_begun
        if n_running and (not n_left or (env.n_envs - n_running) * _IDLE_SHARE < env.n_envs):
            return True
        ended = ~running & (self.occupants != VACANT)
        if ended.any():
            self._keep_scores(ended)
        free = np.flatnonzero(~running)[:n_left]
        if len(free):
            self.occupants[free] = self._n_begun + np.arange(len(free))
            self._n_begun += len(free)
            self.first[free] = True
            with audited():  # This starts the other agents' actors.
                env.seed(self.first, self._streams[self.occupants])
            env.reset(self.first)
            env.observe(self.first, self.timestep)
        return bool(n_running or len(free))

    def _keep_scores(self, ended: Mask) -> None:
        width = None if self._everyone else self.env.n_agents
        parts = [part[ended, :width] for part in self.env.scores()]
        if not hasattr(self, "scores"):
            kinds = np.result_type(parts[0], np.int64), np.bool_
            self.scores = Scores(
                *(np.empty((len(self.episodes), parts[0].shape[1]), kind) for kind in kinds)
            )
        for kept, part in zip(self.scores, parts, strict=True):
            kept[self.occupants[ended]] = part
        self.occupants[ended] = VACANT


def play(plan: Plan, episodes: range, *, everyone: bool = False) -> Scores:
    """The episodes' scores. If the policy fails, the error names the world."""
    if plan.scripted and plan.settings.game.play_out:
        streams = streams_for(EVALUATION, plan.seed, episodes.start, len(episodes))
        if scores := plan.settings.game.play_out(plan.scripted, plan.settings, streams, everyone):
            return scores  # type: ignore[no-any-return]

    def attempt(some: range) -> Scores | PolicyFailedError:
        rollout = Rollout(plan, some, everyone=everyone)
        try:
            return rollout.finish()
        except PolicyFailedError as error:
            return error

    outcome = attempt(episodes)
    if isinstance(outcome, Scores):
        return outcome
    # A whole batch fails at once, so halve the list for as long as a half fails alone.
    while len(episodes) > 1:
        for half in (episodes[: len(episodes) // 2], episodes[len(episodes) // 2 :]):
            if isinstance(again := attempt(half), PolicyFailedError):
                episodes, outcome = half, again
                break
        else:
            break
    where = (
        f"world {episodes[0]}"
        if len(episodes) == 1
        else f"one of worlds {episodes[0]}-{episodes[-1]}"
    )
    message = f"with seed {plan.seed}, the policy failed in {where}: {outcome}"
    raise PolicyError(message) from outcome.__cause__
