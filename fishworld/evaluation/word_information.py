"""What a word tells about one part of its speaker's observation, in bits.

A part can have more values than there are steps in the sample. The mutual information of the raw
counts would then be large even for babble. So the word is predicted from the part, with counts from
other episodes only, and the estimate is how many bits better that prediction is than one that
ignores the part. A pattern that is only noise does not carry over to other episodes, so a small
sample makes this estimate too low and not too high.

The prediction is refined in three stages: by whether the part shows anything, by which of its bytes
are not zero, and by their exact values. Each stage falls back on the one before where it has few
counts. So "they call whenever the shark is in view" is found long before each place of the shark
has been seen.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.jackknife import N_GROUPS, ratio
from fishworld.evaluation.moves import Integers, Step
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout

Hashes = NDArray[np.uint64]

_N_WORDS = 256
"""A word is a byte."""
_PRIOR_WEIGHTS = np.array([0.1, 1, 10, 100, 1e3, 1e4, 1e6])
"""How many counts the prediction of the stage before may be worth. The best of these is used."""
_NEGLIGIBLE_BITS = 0.01
_STEPS_BETWEEN_MERGES = 256


class WordsAbout(NamedTuple):
    """What the focal fish's words tell about one part of their own observations.

    A part is *shown* if any of its bytes is not zero. Silence counts as a word.
    """

    information: Estimate
    """I(word; the part), in bits a step. It is a lower bound, ≥, if the sample is too small."""
    presence_information: Estimate
    """I(word; whether the part is shown), which is at most 1 bit."""
    speaks_when_shown: Estimate | None
    """The share of steps with a word, among those at which the part is shown."""
    speaks_otherwise: Estimate | None
    """The same among the other steps. Either share is None if there are hardly any such steps."""


class WordTable(NamedTuple):
    """How often each word went with each value of a part. The arrays are its columns."""

    groups: Integers
    """The group of episodes."""
    words: Integers
    patterns: Hashes
    """Stands for which of the part's bytes are not zero. It is 0 if the part is not shown."""
    values: Hashes
    """Stands for the part's bytes."""
    counts: Integers

    @classmethod
    def of(cls, groups: Integers, words: Integers, parts: NDArray[np.uint8]) -> "WordTable":
        """A row for each step of a fish, from its group, its word and the [step, byte] part."""
        multipliers = np.random.PCG64(0).random_raw(parts.shape[1]) | np.uint64(1)
        counts = np.ones(len(words), np.int64)
        return cls(groups, words, (parts != 0) @ multipliers, parts @ multipliers, counts)

    @classmethod
    def merged(cls, tables: Sequence["WordTable"]) -> "WordTable":
        """The sum of several tables, with equal rows joined."""
        whole = cls._make(np.concatenate(column) for column in zip(*tables, strict=True))
        keys = (_numbered(whole.values) * _N_WORDS + whole.words) * N_GROUPS + whole.groups
        _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
        distinct = cls._make(column[firsts] for column in whole)
        return distinct._replace(counts=np.bincount(rows, whole.counts).astype(np.int64))


class WordCounts:
    """Counts the focal fish's words against parts of their observations, as a rollout goes."""

    def __init__(self, rollout: Rollout, parts: Sequence[str]) -> None:
        self._rollout = rollout
        self._tables: dict[str, list[WordTable]] = {name: [] for name in parts}
        self._observed: dict[str, NDArray[np.uint8]] = {}

    def before_step(self) -> None:
        """Keep what the fish observed as they chose, since the step overwrites it."""
        observations = self._rollout.timestep.observations
        for name in self._tables:
            self._observed[name] = observations[:, self._rollout.env.layout[name]].copy()

    def add(self, step: Step) -> None:
        """Count a step that has just been made."""
        if not self._tables:
            return
        env = self._rollout.env
        running, fish = np.nonzero(step.active[:, : env.n_agents])
        slots = step.slots[running]
        rows = slots * env.n_agents + fish
        groups = (self._rollout.episodes.start + step.worlds[running]) % N_GROUPS

        # The rules may replace the word of a fish that has just finished, so take the one that it
        # chose. To leave it out would hide the very calls that get a fish caught.
        said = env.unwrapped.messages()
        assert said is not None
        chosen = self._rollout.actions[rows, 1]
        words = np.where(env.tracks().present[slots, fish], said[slots, fish, 0], chosen)

        for name, tables in self._tables.items():
            tables.append(WordTable.of(groups, words, self._observed[name][rows]))
            if len(tables) > _STEPS_BETWEEN_MERGES:
                tables[:] = [WordTable.merged(tables)]

    def finish(self) -> dict[str, WordTable]:
        return {name: WordTable.merged(tables) for name, tables in self._tables.items()}


def estimates_from(
    table: WordTable, silence: int | None, worlds: Mapping[str, Any] | None = None
) -> WordsAbout:
    """The estimates from one part's table, which must have steps from at least two groups."""
    is_shown = table.patterns != 0
    everything = np.zeros(len(is_shown), np.int64)
    word_counts, all_counts = _counts_in_other_groups(table, everything)
    blind = (word_counts + 1 / _N_WORDS) / (all_counts + 1)

    by_presence = _refined(table, blind, is_shown)
    by_pattern = _refined(table, by_presence, table.patterns)
    by_value = _refined(table, by_pattern, table.values)

    speaks = table.counts * (table.words != silence)

    def share_of_words(among: NDArray[np.bool_]) -> Estimate | None:
        steps = _by_group(table, table.counts * among)
        return ratio(_by_group(table, speaks * among), steps, worlds)

    return WordsAbout(
        information=_bits_gained(table, by_value / blind, table.values, worlds),
        presence_information=_bits_gained(table, by_presence / blind, is_shown, worlds),
        speaks_when_shown=share_of_words(is_shown),
        speaks_otherwise=share_of_words(~is_shown),
    )


def _refined(
    table: WordTable, prior: NDArray[np.float64], contexts: NDArray[Any]
) -> NDArray[np.float64]:
    """[row]: the probability of the row's word in its context, by the other groups' counts.

    The counts are blended with `prior`, whose weight is whichever suits the other groups best.
    """
    word_counts, all_counts = _counts_in_other_groups(table, _numbered(contexts))

    def blend(weight: float | NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray((word_counts + weight * prior) / (all_counts + weight))

    scores = np.array([_by_group(table, table.counts * np.log(blend(w))) for w in _PRIOR_WEIGHTS])
    scores_of_others = scores.sum(axis=1, keepdims=True) - scores  # [weight, group]
    best_weights = _PRIOR_WEIGHTS[scores_of_others.argmax(axis=0)]
    return blend(best_weights[table.groups])


def _counts_in_other_groups(
    table: WordTable, contexts: Integers
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """[row]: how often the other groups had its context with its word, and with any word."""

    def elsewhere(keys: Integers) -> NDArray[np.float64]:
        return _totals(table, keys) - _totals(table, keys * N_GROUPS + table.groups)

    return elsewhere(contexts * _N_WORDS + table.words), elsewhere(contexts)


def _bits_gained(
    table: WordTable,
    likelihood_ratios: NDArray[np.float64],
    contexts: NDArray[Any],
    worlds: Mapping[str, Any] | None,
) -> Estimate:
    """The mean log of these ratios, marked as a bound unless the sample was large enough.

    It errs low and the information of the raw counts errs high, so the gap between them tells.
    """
    gains = _by_group(table, table.counts * np.log2(likelihood_ratios))
    bits = ratio(gains, _by_group(table, table.counts), worlds)
    assert bits is not None
    bits = bits.mapped(max(bits.mean, 0.0), slope=1)
    gap = _raw_information(table, _numbered(contexts)) - bits.mean
    return bits.bounded(below=gap > max(bits.stderr, _NEGLIGIBLE_BITS))


def _raw_information(table: WordTable, contexts: Integers) -> float:
    """I(word; context) of the counts as they are, in bits."""
    joint = _totals(table, contexts * _N_WORDS + table.words)
    independent = _totals(table, contexts) * _totals(table, table.words) / table.counts.sum()
    return float(np.average(np.log2(joint / independent), weights=table.counts))


def _totals(table: WordTable, keys: Integers) -> NDArray[np.float64]:
    """[row]: the sum of the counts of all the rows that have its key."""
    numbers = _numbered(keys)
    return np.asarray(np.bincount(numbers, table.counts)[numbers], np.float64)


def _by_group(table: WordTable, amounts: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(table.groups, amounts, minlength=N_GROUPS)


def _numbered(keys: NDArray[Any]) -> Integers:
    """Equal keys get equal numbers, from 0 upwards."""
    return np.unique(keys, return_inverse=True)[1].astype(np.int64)
