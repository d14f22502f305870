"""The search for the profile in which the agents do best on average."""

import itertools
import math

import numpy as np

from fishworld.evaluation.progress import progress_bar
from fishworld.populations.arena import Arena, first_episode
from fishworld.populations.playing import Profiles
from fishworld.populations.sample import all_profiles, n_profiles

_MOST_ON_GRID = 64


def find_best_team(arena: Arena) -> Profiles:
    """The best of a coarse grid of profiles, improved by moving ever fewer agents at a time."""
    n_parts = 1  # The grid divides the agents into this many equal parts.
    while n_parts < arena.n_agents and n_profiles(n_parts + 1, arena.n_policies) <= _MOST_ON_GRID:
        n_parts += 1
    spacing = math.ceil(arena.n_agents / n_parts)
    step_sizes = [2**power for power in reversed(range((spacing - 1).bit_length()))]

    with progress_bar("seeking the best team", 1 + len(step_sizes), arena.progress) as show:
        best = _winner(arena, _grid(arena, n_parts))
        for n_done, step_size in enumerate(step_sizes, start=1):
            show(n_done)
            best = _climb(arena, best, step_size)
        show(1 + len(step_sizes))
    return best


def _grid(arena: Arena, n_parts: int) -> Profiles:
    """Every way to give the parts to the policies, rounded to whole agents."""
    parts_so_far = all_profiles(n_parts, arena.n_policies).cumsum(axis=1)
    agents_so_far = np.round(parts_so_far * arena.n_agents / n_parts).astype(np.int64)
    return np.diff(agents_so_far, prepend=0)  # type: ignore[no-any-return]


def _climb(arena: Arena, best: Profiles, step_size: int) -> Profiles:
    """Move so many agents from one policy to another, until an earlier winner wins again."""
    one_agent = np.eye(arena.n_policies, dtype=np.int64)
    moves = np.array([to - away for to, away in itertools.product(one_agent, one_agent)])
    winners: list[list[int]] = []
    while best.tolist() not in winners:
        winners.append(best.tolist())
        neighbours = np.unique(best + step_size * moves, axis=0)
        best = _winner(arena, neighbours[(neighbours >= 0).all(axis=1)])
    return best


def _winner(arena: Arena, profiles: Profiles) -> Profiles:
    """Successive halving: the better half play as many episodes again. All meet the same ones."""
    totals = np.zeros(len(profiles))
    n_played = 0
    while len(profiles) > 1:
        n_episodes = max(n_played, arena.share_of_episodes(32))
        first = first_episode("teams") + n_played
        played = arena.scores([(first, np.tile(each, (n_episodes, 1))) for each in profiles])
        by_policy = np.array([scores.values.sum(axis=0) for scores in played])
        totals += arena.sign * (by_policy * profiles).sum(axis=1)
        n_played += n_episodes

        n_kept = 1 if n_played >= arena.episodes else max(len(profiles) // 2, 2)
        kept = np.argsort(-totals, kind="stable")[:n_kept]
        profiles, totals = profiles[kept], totals[kept]
    return profiles[0]  # type: ignore[no-any-return]
