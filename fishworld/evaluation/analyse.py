"""`fishworld.analyse`: counting a policy's moves against where the food was (4.13)."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fishworld import registry
from fishworld.checks import fits_in_memory, whole_number
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.errors import BadValueError, UndersampledWarning
from fishworld.evaluation.collective import MEASURES, Census, Sums, collective_from
from fishworld.evaluation.evaluate import worlds_in
from fishworld.evaluation.execution import TASKS_PER_WORKER, Workers
from fishworld.evaluation.jackknife import N_GROUPS, jackknife
from fishworld.evaluation.move_information import Analysis, Counts, after_moving, bits_in_moves
from fishworld.evaluation.moves import Integers, Step, steps_of
from fishworld.evaluation.plan import MAX_EPISODES, Plan
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout
from fishworld.evaluation.signalling.measures import analyse_pair
from fishworld.evaluation.speech import ACTIVITIES, Minutes, speech_from
from fishworld.grid.rules import is_usual_search
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import N_MOVES, new_torus, wrap
from fishworld.kernels.compiler import Bound, as_int, kernel
from fishworld.kernels.streams import FITTING, streams_for
from fishworld.policies.resolve import described
from fishworld.protocols import Game, PolicyLike

_N_CHOICES = N_MOVES + 1  # The last is to stay.


class _Tally(NamedTuple):
    counts: Counts
    """[true or shuffled food, group, move, row, column]"""
    scores: Any
    """[world]"""
    n_truncated: int
    collective: Sums
    words: Counts


def analyse(
    policy: PolicyLike,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **world: Any,
) -> Any:
    """Measure how much the moves of `policy` tell about the food, and how its fish swim together.

    The arguments are those of `evaluate`, and so are the worlds that are played. Returns an
    `Analysis`, or what the game's own analysis does: each has `title`, `rows()` and `as_json()`.
    """
    pool, plan = Workers(workers, ray), Plan.of(policy, **world)
    whole_number("episodes", plan.episodes, N_GROUPS, MAX_EPISODES)
    return _analysis_of(plan.settings.game)(plan, pool, progress)


def analyses_moves(game: Game) -> bool:
    """Whether `analyse` gives an `Analysis` in this game."""
    return _analysis_of(game) is _analyse_moves


def _analysis_of(game: Game) -> Callable[[Plan, Workers, bool], Any]:
    """The game's own, or else the one for its kind of settings."""
    return registry.load(game.analysis or _BY_SETTINGS.dispatch(game.settings))


def _analyse_moves(plan: Plan, pool: Workers, progress: bool) -> Analysis:
    world, episodes = plan.settings, plan.episodes
    Rollout(plan, range(1)).env.tracks()  # Refuses a game that has none.
    if not isinstance(world, GridSettings):
        raise BadValueError(f"to be analysed, {world.env}'s settings must extend GridSettings")
    shape = (2, N_GROUPS, _N_CHOICES, *world.shape)
    n_copies = 3 + min(TASKS_PER_WORKER * pool.n_cores, len(plan.chunks()))
    what = f"the counts of {episodes:,} worlds of size {world.size}"
    fits_in_memory(what, 8 * n_copies * int(np.prod(shape)) + 24 * episodes)

    counts, scores, n_truncated, collective, words = np.zeros(shape, np.int64), [], 0, [], []
    for tally in plan.map(_tally, pool, "analysing", progress):
        counts += tally.counts
        scores.append(tally.scores)
        n_truncated += tally.n_truncated
        collective.append(tally.collective)
        words.append(tally.words)
    true, shuffled = counts if counts[:, :, N_MOVES].any() else counts[:, :, :N_MOVES]
    if true.any(axis=(1, 2, 3)).sum() < 2:
        raise BadValueError(
            f"there are no moves to analyse: at size {world.size} and sensor_range "
            f"{world.sensor_range}, nearly every fish senses the food from the start"
        )
    worlds = worlds_in(plan)
    analysis = Analysis(
        policy=plan.name,
        env=world.env,
        settings=described(world),
        seed=plan.seed,
        episodes=episodes,
        information=jackknife(bits_in_moves, after_moving(true), worlds),
        information_before=jackknife(bits_in_moves, true, worlds),
        null=jackknife(bits_in_moves, after_moving(shuffled), worlds),
        metric=world.game.metric,
        score=Estimate.of(np.concatenate(scores), worlds).bounded(below=n_truncated > 0),
        truncated=n_truncated / (episodes * world.n_focal),
        torus=new_torus(world.shape, world.sensor_range),
        counts=true,
        collective={
            name: collective_from(sums, worlds)
            for name, sums in zip(MEASURES, np.sum(collective, axis=0), strict=True)
        },
        speech={
            name: speech_from(counted, worlds)
            for name, counted in zip(ACTIVITIES, np.sum(words, axis=0), strict=True)
        },
    )
    if analysis.undersampled:
        warnings.warn(
            f"{analysis.n_moves:,} moves are too few to remove the bias at size {world.size} "
            f"(the shuffled null is {analysis.null} bit); ask for more episodes",
            UndersampledWarning,
            stacklevel=3,
        )
    return analysis


_BY_SETTINGS: Any = functools.singledispatch(_analyse_moves)
_BY_SETTINGS.register(SignallingSettings, analyse_pair)


def _tally(plan: Plan, worlds: range) -> _Tally:
    settings, n_cells = plan.settings, int(np.prod(plan.settings.shape))
    counts = np.zeros((2, N_GROUPS, _N_CHOICES, *settings.shape), np.int64)
    # Shifting a whole world's food at random, not each move's, keeps the correlations along a path
    # that set the size of the bias.
    dealt = streams_for(FITTING, plan.seed, worlds.start, len(worlds)) % np.uint64(n_cells)
    shifts = np.column_stack(np.unravel_index(dealt.astype(np.int64), settings.shape))
    rollout, count = Rollout(plan, worlds), Bound(_count_moves)
    torus = new_torus(settings.shape, settings.sensor_range)
    census = Census(torus, settings.n_fish, plan.n_agents, worlds.start, is_usual_search(settings))
    minutes = Minutes(rollout.env, worlds.start)
    for step in (_checked(each, settings) for each in steps_of(rollout)):
        census.add(step)
        minutes.add(step)
        count.call(step, plan.n_agents, worlds.start, shifts, counts)
    scores, cut_short = rollout.scores
    return _Tally(
        counts, scores.mean(axis=1), int(cut_short.sum()), census.finish(), minutes.counts
    )


def _checked(step: Step, settings: GridSettings) -> Step:
    """Kernels check no index, and a user's `tracks()` may hold anything."""
    positions, food = (np.asarray(part, np.int16) for part in (step.positions, step.food))
    moves, shape = np.asarray(step.moves, np.uint8), (len(step.worlds), settings.n_fish)
    fits = (positions.shape, moves.shape, food.shape) == ((*shape, 2), shape, (shape[0], 2))
    if not (fits and moves.max() < _N_CHOICES and _are_cells(positions, food, *settings.shape)):
        raise BadValueError(
            f"{settings.env}'s tracks() must give a cell of the torus for the food and for each "
            "of n_fish, and moves from 0 to 4"
        )
    active = np.asarray(step.active, np.bool_)
    parts = step._replace(positions=positions, moves=moves, active=active, food=food)
    return Step(*map(np.ascontiguousarray, parts))


@kernel
def _are_cells(positions: Any, food: Any, rows: int, columns: int) -> bool:
    fits = True
    for world in range(len(food)):
        fits &= (0 <= food[world, 0] < rows) & (0 <= food[world, 1] < columns)
        for fish in range(positions.shape[1]):
            row, column = positions[world, fish, 0], positions[world, fish, 1]
            fits &= (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    return fits


@kernel
def _count_moves(
    step: Step, n_focal: int, first_world: int, shifts: Integers, counts: Counts
) -> None:
    rows, columns = counts.shape[-2:]
    for place in range(len(step.worlds)):
        world = step.worlds[place]
        food_row, food_column = as_int(step.food[place, 0]), as_int(step.food[place, 1])
        shift, group = shifts[world], (first_world + world) % N_GROUPS
        if step.ages[place] == 0:
            shift[0], shift[1] = (shift[0] - food_row) % rows, (shift[1] - food_column) % columns
        for fish in range(n_focal):
            if step.active[place, fish]:
                row = wrap(wrap(food_row - step.positions[place, fish, 0], rows) + rows // 2, rows)
                column = wrap(food_column - step.positions[place, fish, 1], columns)
                column, move = wrap(column + columns // 2, columns), step.moves[place, fish]
                counts[0, group, move, row, column] += 1
                counts[
                    1, group, move, wrap(row + shift[0], rows), wrap(column + shift[1], columns)
                ] += 1
