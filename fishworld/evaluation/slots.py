"""Dealing a list of episodes to the slots of a batch, and collecting their scores."""

import numpy as np
from numpy.typing import NDArray

from fishworld.errors import BadValueError
from fishworld.evaluation.plan import Plan
from fishworld.kernels.streams import EVALUATION, POLICY, streams_for
from fishworld.protocols import BatchedEnv, Mask, Scores

VACANT = -1
LONGEST_WITHOUT_LIMIT = 10_000
_IDLE_SHARE = 8
"""Slots take their next episodes together, once one in this many is idle."""


class Slots:
    """Keeps track of which episode each slot is playing, and of what each episode has scored."""

    def __init__(self, plan: Plan, episodes: range, n_slots: int, everyone: bool) -> None:
        """With `everyone`, the co-players' scores are kept too."""
        self.streams = streams_for(EVALUATION, plan.seed, episodes.start, len(episodes))
        """[episode]"""
        self.occupants = np.full(n_slots, VACANT)
        """[slot]: its episode's place in `episodes`."""
        self.scores: Scores
        self._n_scored = None if everyone else plan.n_agents
        self._n_begun = 0

    def is_time_to_deal(self, running: Mask) -> bool:
        """Whether enough slots are idle to be worth scoring and refilling."""
        n_running = int(np.count_nonzero(running))
        n_idle = len(running) - n_running
        has_more = self._n_begun < len(self.streams)
        return not n_running or (has_more and n_idle * _IDLE_SHARE >= len(running))

    def ended(self, running: Mask) -> NDArray[np.intp]:
        """The slots whose episodes are over, and not yet scored."""
        return np.flatnonzero(~running & (self.occupants != VACANT))

    def keep(self, slots: NDArray[np.intp], scores: Scores) -> None:
        """Store the scores of these slots, a row for each, and so vacate them."""
        values = scores.values[:, : self._n_scored]
        if not hasattr(self, "scores"):
            shape = len(self.streams), values.shape[1]
            dtype = np.result_type(values, np.int64)
            self.scores = Scores(np.empty(shape, dtype), np.empty(shape, np.bool_))
        self.scores.values[self.occupants[slots]] = values
        self.scores.cut_short[self.occupants[slots]] = scores.cut_short[:, : self._n_scored]
        self.occupants[slots] = VACANT

    def deal(self) -> NDArray[np.intp]:
        """Give the next episodes to the vacant slots. Returns the slots that got one."""
        n_left = len(self.streams) - self._n_begun
        slots = np.flatnonzero(self.occupants == VACANT)[:n_left]
        self.occupants[slots] = self._n_begun + np.arange(len(slots))
        self._n_begun += len(slots)
        return slots


def policy_seed(plan: Plan, episodes: range) -> int:
    """The seed of the actor that plays these episodes, and of the global generators meanwhile."""
    return int(streams_for(POLICY, plan.seed, episodes.start, 1)[0] >> np.uint64(32))


def may_never_end(env: BatchedEnv) -> bool:
    """Whether neither a step limit nor its rules are sure to end an episode."""
    return env.step_limit is None and not env.unwrapped.always_ends


def check_length(env: BatchedEnv, n_steps: int) -> None:
    """Refuse an episode that has gone on for so long, in an environment that `may_never_end`."""
    if n_steps > LONGEST_WITHOUT_LIMIT:
        raise BadValueError(
            f"an episode of {env.settings.env} has lasted {LONGEST_WITHOUT_LIMIT:,} steps, "
            f"and may never end; give {type(env.unwrapped).__name__} a step_limit"
        )
