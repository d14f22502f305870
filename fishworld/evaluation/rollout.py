"""The loop that plays episodes in a batch, for `evaluate`, `record`, `analyse` and the rest."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.envs.background import WithBackground
from fishworld.envs.making import make_env
from fishworld.errors import BadActionError, DoesNotFitError, PolicyError
from fishworld.evaluation.blame import PolicyFailedError, blaming_the_policy
from fishworld.evaluation.plain_loop import PlainLoop, Played, needs_plain_loop
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.slots import Slots, check_length, may_never_end, policy_seed
from fishworld.kernels.streams import EVALUATION, streams_for
from fishworld.policies.mixture import Mixture
from fishworld.policies.own_shares import OwnShares
from fishworld.policies.users import UsersPolicy
from fishworld.protocols import REFUSED, SKIP, Actor, Batch, Mask, Scores


class Rollout:
    """Plays some of a plan's episodes to their end, several at once in the slots of one batch.

    Iterating pauses before each step, with `actions` chosen for the `active` agents. Call `step()`
    to see what comes of them. `scores` is whole once the loop has ended.

    A plain loop cannot pause inside a wrapper's step. So a policy that needs one plays its episodes
    there first, and the batch then repeats its actions.
    """

    def __init__(self, plan: Plan, episodes: range, *, everyone: bool = False) -> None:
        """With `everyone`, episodes last until all agents have finished, and all are scored."""
        self.plan = plan
        self.episodes = episodes
        self._everyone = everyone
        is_plain = needs_plain_loop(plan)
        self._repeats = is_plain and (plan.co_players_repeat or _has_wrapper(plan))
        """Whether actions come from the plain loop. If there is no wrapper, one slot will do."""
        if not is_plain:
            n_slots = plan.slots_for(len(episodes))
        elif plan.co_players_repeat:
            n_slots = min(plan.n_slots, len(episodes))
        else:  # Co-players are seeded as in the plain loop only if they too have a single slot.
            n_slots = plan.slots_for(1, in_step=False)
        self.env = make_env(plan.settings, n_slots)
        if everyone:
            self.env.wait_for_everyone()
        self.timestep = self.env.new_timestep()
        self._slots = Slots(plan, episodes, n_slots, everyone)
        self.occupants = self._slots.occupants
        """[slot]: its episode's place in `episodes`."""
        self.first: Mask = np.zeros(n_slots, np.bool_)
        """[slot]: whether its episode is beginning."""
        self._ages = np.zeros(n_slots, np.int64)
        self._check = ActionCheck(self.env.action_space, self.env.action_help)
        self._played: dict[int, Played] = {}
        self._is_step_due = False

    @property
    def scores(self) -> Scores:
        """[episode, agent]"""
        return self._slots.scores

    def __iter__(self) -> Iterator["Rollout"]:
        env = self.env
        observations = self.timestep.observations.view()
        observations.flags.writeable = False
        seed = policy_seed(self.plan, self.episodes)
        must_check_length = may_never_end(env)
        with self.plan.seeded_generators(seed):
            self.actor = self._start_actor(seed)
            own_shares, focal_rows = self._count_own_shares()
            while self._fill_slots():
                if must_check_length:
                    check_length(env, self._ages[env.running()].max() + 1)
                self.active = env.active()
                batch = Batch(
                    observations=observations,
                    first=self.first.repeat(env.n_agents),
                    active=self.active.ravel(),
                    streams=env.policy_streams().ravel(),
                    rewards=self.timestep.rewards,
                    infos=self.timestep.infos,
                    own_shares=own_shares.update(self.first)[focal_rows],
                )
                with blaming_the_policy():
                    self.actions = self._check.many(self.actor(batch), batch.active.shape)
                self._is_step_due = True
                yield self
                self.step()
                self.first = np.zeros_like(self.first)
                self._ages += 1

    def finish(self) -> Scores:
        """Play all the episodes without pausing."""
        for _ in self:
            pass
        return self.scores

    def step(self) -> None:
        """Make the chosen step, unless it has been made."""
        if not self._is_step_due:
            return
        self._is_step_due = False
        is_ours = self.plan.only_ours
        with contextlib.nullcontext() if is_ours else blaming_the_policy("among the others, "):
            outcome = self.env.step(self.actions, self.timestep, SKIP, True)
        if outcome == REFUSED:
            numbers = self.episodes.start + self.occupants
            try:
                self._check.explain(self.env, self.actions, SKIP, numbers)
            except BadActionError as error:
                raise PolicyError(f"with seed {self.plan.seed}, {error}") from None

    def _start_actor(self, seed: int) -> Actor:
        if self._repeats:
            loop = PlainLoop(self.plan, self.episodes, self._everyone, keep=True)
            loop.play()
            self._played = loop.played
            return self._repeat_actions
        with blaming_the_policy():
            return self.plan.policy.start(self.env.settings, len(self.timestep.rewards), seed)

    def _count_own_shares(self) -> tuple[OwnShares, NDArray[np.int64] | slice]:
        """What counts each agent's share of like co-players, and the focal agents' rows in it."""
        if isinstance(self.env, WithBackground):
            self.env.own_shares.assign(self.env.focal_rows, self.actor)
            return self.env.own_shares, self.env.focal_rows
        own_shares = OwnShares(self.env)
        own_shares.assign(np.arange(len(self.timestep.rewards)), self.actor)
        return own_shares, slice(None)

    def _repeat_actions(self, batch: Batch) -> NDArray[Any]:
        """An actor that does what the policy did in the plain loop."""
        actions = self._check.zeros(len(batch.active))
        for slot in np.flatnonzero(batch.active).tolist():
            taken = self._played[self.occupants[slot]].actions
            if self._ages[slot] >= len(taken):
                raise _not_repeated()
            actions[slot] = taken[self._ages[slot]]
        return actions

    def _fill_slots(self) -> bool:
        """Score the ended episodes, and begin the next. Returns whether any is running."""
        env = self.env
        running = env.running()
        if not self._slots.is_time_to_deal(running):
            return True
        ended = self._slots.ended(running)
        if len(ended):
            self._check_repeats(ended)
            values, cut_short = env.scores()
            self._slots.keep(ended, Scores(values[ended], cut_short[ended]))
        dealt = self._slots.deal()
        if len(dealt):
            self.first[dealt] = True
            self._ages[dealt] = 0
            env.seed(self.first, self._slots.streams[self.occupants])
            env.reset(self.first)
            env.observe(self.first, self.timestep)
        return bool(running.any() or len(dealt))

    def _check_repeats(self, ended: NDArray[np.intp]) -> None:
        """Co-players with randomness of their own must have acted as they did in the plain loop."""
        if self._repeats and not self.plan.co_players_repeat:
            [slot] = ended
            expected = self._played[self.occupants[slot]].last_state
            if not np.array_equal(self.env.state()[slot], expected):
                raise _not_repeated()


def _has_wrapper(plan: Plan) -> bool:
    return isinstance(plan.policy, UsersPolicy) and plan.policy.wrapping(plan.settings).is_per_agent


def _not_repeated() -> DoesNotFitError:
    return DoesNotFitError(
        "to follow a wrapped policy step by step, its episodes are played twice, but its "
        "co-players acted differently the second time. Let them draw from a random generator in "
        "their own attributes, not from a global one"
    )


def play(plan: Plan, episodes: range, *, everyone: bool = False) -> Scores:
    """The episodes' scores, by the quickest way. If the policy fails, the error names where."""
    if scores := _play_in_kernels(plan, episodes, everyone):
        return scores

    def attempt(some: range) -> Scores | PolicyFailedError:
        try:
            if not needs_plain_loop(plan):
                return Rollout(plan, some, everyone=everyone).finish()
            with plan.seeded_generators(policy_seed(plan, some)):
                return PlainLoop(plan, some, everyone).play()
        except PolicyFailedError as error:
            return error

    outcome = attempt(episodes)
    if isinstance(outcome, Scores):
        return outcome
    # A whole batch fails at once, so halve the list for as long as a half fails alone.
    while len(episodes) > 1:
        middle = len(episodes) // 2
        for half in (episodes[:middle], episodes[middle:]):
            if isinstance(again := attempt(half), PolicyFailedError):
                episodes, outcome = half, again
                break
        else:
            break
    where = f"episode {episodes[0]}"
    if len(episodes) > 1:
        where = f"one of episodes {episodes[0]}-{episodes[-1]}"
    message = f"with seed {plan.seed}, the policy failed in {where}: {outcome}"
    raise PolicyError(message) from outcome.__cause__


def _play_in_kernels(plan: Plan, episodes: range, everyone: bool) -> Scores | None:
    """The scores, if the environment can play a scripted policy without any Python."""
    game = plan.settings.game
    focal: Any = plan.scripted
    if isinstance(plan.policy, Mixture) and game.rules is not None:
        focal = plan.policy.scripted(plan.settings)
    if not (focal and game.play_out):
        return None
    streams = streams_for(EVALUATION, plan.seed, episodes.start, len(episodes))
    scores: Scores | None = game.play_out(focal, plan.settings, streams, everyone)
    return scores
