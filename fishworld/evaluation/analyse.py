"""`fishworld.analyse`: play a policy, and measure what its moves and words tell."""

import math
import operator
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld import registry
from fishworld.checks import fits_in_memory, one_of, whole_number
from fishworld.errors import BadValueError, UndersampledWarning
from fishworld.evaluation.collective import MEASURES, CollectiveStatistics, Sums, collective_from
from fishworld.evaluation.evaluate import worlds_in
from fishworld.evaluation.execution import TASKS_PER_WORKER, Workers
from fishworld.evaluation.jackknife import N_GROUPS, jackknife
from fishworld.evaluation.move_counts import MoveCounts, checked, shape_of_counts
from fishworld.evaluation.move_information import (
    ACTIVITIES,
    Analysis,
    Counts,
    after_moving,
    bits_in_moves,
)
from fishworld.evaluation.moves import steps_of
from fishworld.evaluation.plan import MAX_EPISODES, Plan
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout
from fishworld.evaluation.speech import SpeechCounts, speech_from
from fishworld.evaluation.word_information import WordCounts, WordTable, estimates_from
from fishworld.grid.actions import silence_of
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import N_MOVES, new_torus
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike


def analyse(
    policy: PolicyLike,
    *,
    words_about: str | Iterable[str] = (),
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **arguments: Any,
) -> Any:
    """Measure what the moves and words of `policy` tell, and how its fish swim together.

    `words_about` names parts of the observation, as in `env.layout`. For each, the result's
    `words_about[name]` says how much a focal fish's word tells about that part of what it sees.

    The other arguments are those of `evaluate`, and so are the episodes that are played. Returns
    an `Analysis`, or the environment's own kind: each has `title`, `rows()` and `as_json()`.
    """
    pool = Workers(workers, ray)
    plan = Plan.of(policy, **arguments)
    whole_number("episodes", plan.episodes, N_GROUPS, MAX_EPISODES)
    parts = _parts_named(words_about, plan)
    if own_analysis := plan.settings.game.analysis:
        return registry.load(own_analysis)(plan, pool, progress)

    _refuse_what_cannot_be_analysed(plan, pool)
    tallies = plan.map(partial(_tally, parts=parts), pool, "analysing", progress)
    analysis = _analysis_from(_total_of(tallies), plan)
    if analysis.undersampled:
        warnings.warn(
            f"{analysis.n_moves:,} moves are too few to remove the bias at size "
            f"{plan.settings.size} (the shuffled null is {analysis.null} bit); "
            "ask for more episodes",
            UndersampledWarning,
            stacklevel=2,
        )
    return analysis


def _parts_named(names: str | Iterable[str], plan: Plan) -> list[str]:
    """The argument `words_about` as a list of parts that this environment has."""
    settings = plan.settings
    names = [*names] if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if names and (settings.game.analysis or silence_of(settings) is None):
        raise BadValueError(
            f"words_about needs a fish environment with words, which {settings.env} is not"
        )
    return [one_of("words_about", name, tuple(layout_of(settings))) for name in names]


def _refuse_what_cannot_be_analysed(plan: Plan, pool: Workers) -> None:
    settings = plan.settings
    Rollout(plan, range(1)).env.tracks()  # It raises in an environment that has no positions.
    if not isinstance(settings, GridSettings):
        raise BadValueError(f"to be analysed, {settings.env}'s settings must extend GridSettings")
    n_tables = 3 + min(TASKS_PER_WORKER * pool.n_cores, len(plan.chunks()))
    n_bytes = 8 * n_tables * math.prod(shape_of_counts(settings)) + 24 * plan.episodes
    fits_in_memory(f"the counts of {plan.episodes:,} episodes of size {settings.size}", n_bytes)


class _Tally(NamedTuple):
    """All that is counted in some episodes."""

    counts: Counts
    """[true or shuffled food, group, move, row, column]"""
    collective: Sums
    speech: NDArray[np.int64]
    n_truncated: int
    scores: list[NDArray[np.float64]]
    """This and the next hold an item for each chunk of episodes."""
    words: list[dict[str, WordTable]]


def _tally(plan: Plan, episodes: range, parts: Sequence[str] = ()) -> _Tally:
    """Play one chunk of episodes. This is what a worker does."""
    rollout = Rollout(plan, episodes)
    moves = MoveCounts(rollout)
    collective = CollectiveStatistics(rollout)
    speech = SpeechCounts(rollout)
    words = WordCounts(rollout, parts)
    for unchecked in steps_of(rollout, words.before_step):
        step = checked(unchecked, plan.settings)
        for counter in (moves, collective, speech, words):
            counter.add(step)
    return _Tally(
        counts=moves.counts,
        collective=collective.finish(),
        speech=speech.counts,
        n_truncated=int(rollout.scores.cut_short.sum()),
        scores=[rollout.scores.values.mean(axis=1)],
        words=[words.finish()],
    )


def _total_of(tallies: Iterable[_Tally]) -> _Tally:
    """Tallies are large, so each is added as it comes."""
    remaining = iter(tallies)
    total = next(remaining)
    for tally in remaining:
        total = _Tally._make(map(operator.add, total, tally))
    return total


def _analysis_from(total: _Tally, plan: Plan) -> Analysis:
    """Turn counts into estimates."""
    settings = plan.settings
    anyone_stayed = total.counts[:, :, N_MOVES].any()
    true, shuffled = total.counts if anyone_stayed else total.counts[:, :, :N_MOVES]
    if np.count_nonzero(true.any(axis=(1, 2, 3))) < 2:
        raise BadValueError(
            f"there are no moves to analyse: at size {settings.size} and sensor_range "
            f"{settings.sensor_range}, nearly every fish senses the food from the start"
        )
    worlds = worlds_in(plan)
    score = Estimate.of(np.concatenate(total.scores), worlds)
    word_tables = {
        part: WordTable.merged([chunk[part] for chunk in total.words]) for part in total.words[0]
    }
    return Analysis(
        policy=plan.name,
        env=settings.env,
        settings=described(settings),
        seed=plan.seed,
        episodes=plan.episodes,
        information=jackknife(bits_in_moves, after_moving(true), worlds),
        information_before=jackknife(bits_in_moves, true, worlds),
        null=jackknife(bits_in_moves, after_moving(shuffled), worlds),
        metric=settings.game.metric,
        score=score.bounded(below=total.n_truncated > 0),
        truncated=total.n_truncated / (plan.episodes * settings.n_focal),
        torus=new_torus(settings.shape, settings.sensor_range),
        counts=true,
        collective={
            name: collective_from(sums, worlds)
            for name, sums in zip(MEASURES, total.collective, strict=True)
        },
        speech={
            activity: speech_from(counts, worlds)
            for activity, counts in zip(ACTIVITIES, total.speech, strict=True)
        },
        words_about={
            part: estimates_from(table, silence_of(settings), worlds)
            for part, table in word_tables.items()
        },
    )
