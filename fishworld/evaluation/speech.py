"""How often the focal fish speak, and how often what they say is true."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.talk.belief import block_offset
from fishworld.baselines.trust.claims import has_claims
from fishworld.evaluation.jackknife import N_GROUPS, ratio
from fishworld.evaluation.moves import Step
from fishworld.evaluation.results import Estimate
from fishworld.grid.actions import silence_of
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.rules import rules_of
from fishworld.grid.torus import Torus, is_sensed, new_torus
from fishworld.kernels.compiler import Bound, as_int, kernel
from fishworld.protocols import BatchedEnv

ACTIVITIES = ("feeding", "searching")
Counts = NDArray[np.int64]
"""[activity, group of worlds, (steps, words, words that can be judged, true words)]"""
_STEPS, _WORDS, _JUDGED, _TRUE = range(4)


class Speech(NamedTuple):
    """What the focal fish say during one activity."""

    speaks: Estimate
    """The share of their steps with a word."""
    true: Estimate | None
    """The share of those words that are true. None if they hardly speak, or words name no block."""


class Minutes:
    """Counts words as a rollout goes."""

    def __init__(self, env: BatchedEnv, first_world: int) -> None:
        settings, self._env, self._first_world = env.settings, env, first_world
        self.counts: Counts = np.zeros((len(ACTIVITIES), N_GROUPS, 4), np.int64)
        self._torus, self._count = new_torus(settings.shape, settings.sensor_range), Bound(_count)
        self._silence, rules = silence_of(settings), rules_of(settings)
        self._names_blocks = rules is not None and (rules.talks or has_claims(settings))

    def add(self, step: Step) -> None:
        """Call this once the step has been made."""
        if (said := self._env.unwrapped.messages()) is not None:
            after, groups = self._env.tracks(), (self._first_world + step.worlds) % N_GROUPS
            spoken = said, after.positions, after.present, after.food, self._env.n_agents
            words: tuple[Any, bool] = self._silence, self._names_blocks
            self._count.call(self._torus, step, groups, *spoken, *words, self.counts)


@kernel
def _count(
    torus: Torus,
    step: Step,
    groups: Any,
    said: Any,
    positions: Any,
    present: Any,
    foods: Any,
    n_focal: int,
    silence: int,
    names_blocks: bool,
    counts: Counts,
) -> None:
    for place, slot in enumerate(step.slots):
        for fish in range(n_focal):
            if not present[slot, fish]:  # Nobody chooses a finder's last word.
                continue
            was, food = step.positions[place, fish], step.food[place]
            is_feeding = is_sensed(torus, as_int(food[0]) - was[0], as_int(food[1]) - was[1])
            own, word = counts[0 if is_feeding else 1, groups[place]], as_int(said[slot, fish, 0])
            own[_STEPS] += 1
            own[_WORDS] += word != silence
            if word != silence and names_blocks:
                (down, right), now, food = (
                    block_offset(torus, word),
                    positions[slot, fish],
                    foods[slot],
                )
                down, right = food[0] - now[0] - down, food[1] - now[1] - right
                asserts = (said[slot, fish, 1] / MAX_COUNT) ** 2 > 0.5
                own[_JUDGED] += 1
                own[_TRUE] += asserts == is_sensed(torus, down % torus.rows, right % torus.columns)


def speech_from(counts: NDArray[np.int64], worlds: Mapping[str, Any]) -> Speech | None:
    """From one activity's counts. None if hardly any fish was ever so occupied."""

    speaks = ratio(counts[:, _WORDS], counts[:, _STEPS], worlds)
    return speaks and Speech(speaks, ratio(counts[:, _TRUE], counts[:, _JUDGED], worlds))
