"""How often the focal fish speak, and how often what they say is true.

Both are counted apart for the steps at which the food is in the speaker's square, and for the rest.
What makes a word true is for the environment to say, with its rule `is_true`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.jackknife import N_GROUPS, ratio
from fishworld.evaluation.moves import Step
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.actions import silence_of
from fishworld.grid.rules import rules_of

_STEPS, _WORDS, _JUDGED_WORDS, _TRUE_WORDS = range(4)


class Speech(NamedTuple):
    """What the focal fish say during one activity."""

    speaks: Estimate
    """The share of their steps with a word."""
    true: Estimate | None
    """The share of those words that are true. None if they hardly speak, or words claim nothing."""


class SpeechCounts:
    """Counts the focal fish's words as a rollout goes."""

    def __init__(self, rollout: Rollout) -> None:
        self._env = rollout.env
        self._first_episode = rollout.episodes.start
        self._silence = silence_of(self._env.settings)
        rules = rules_of(self._env.settings)
        self._is_true = rules.is_true if rules else None
        self.counts = np.zeros((2, N_GROUPS, 4), np.int64)
        """[food in the square or not, group of episodes, (steps, words, judged, true)]"""

    def add(self, step: Step) -> None:
        """Count a step that has just been made."""
        said = self._env.unwrapped.messages()
        if said is None:
            return
        settings = self._env.settings
        after = self._env.tracks()
        # A fish that has just finished is left out, since its last word may not be its own choice.
        running, fish = np.nonzero(after.present[step.slots, : self._env.n_agents])
        slots = step.slots[running]

        gaps = abs(step.positions[running, fish] - step.food[running])
        is_away = np.minimum(gaps, settings.shape - gaps).max(axis=1) > settings.sensor_range
        groups = (self._first_episode + step.worlds[running]) % N_GROUPS
        bins = is_away * N_GROUPS + groups
        speaks = said[slots, fish, 0] != self._silence
        self._count(_STEPS, bins)
        self._count(_WORDS, bins[speaks])

        if self._is_true is not None:
            slots, fish, bins = slots[speaks], fish[speaks], bins[speaks]
            positions = after.positions[slots, fish]
            is_true = self._is_true(settings, said[slots, fish], positions, after.food[slots])
            self._count(_JUDGED_WORDS, bins)
            self._count(_TRUE_WORDS, bins[np.asarray(is_true, np.bool_)])

    def _count(self, column: int, bins: NDArray[np.int64]) -> None:
        self.counts[..., column] += np.bincount(bins, minlength=2 * N_GROUPS).reshape(2, N_GROUPS)


def speech_from(counts: NDArray[np.int64], worlds: Mapping[str, Any]) -> Speech | None:
    """The estimates from one half of `SpeechCounts.counts`. None if it has hardly any steps."""
    speaks = ratio(counts[:, _WORDS], counts[:, _STEPS], worlds)
    if speaks is None:
        return None
    return Speech(speaks, ratio(counts[:, _TRUE_WORDS], counts[:, _JUDGED_WORDS], worlds))
