"""The search for the profile in which the agents do best on average."""

import itertools

import numpy as np

from fishworld.evaluation.execution import progress_bar
from fishworld.populations.arena import Arena, Profiles, first_world
from fishworld.populations.sample import all_profiles, n_profiles

_MOST_ON_GRID = 64


def find_best_team(arena: Arena) -> Profiles:
    """The best of a grid of profiles, and then of ever nearer neighbours, until it stays best."""
    n_agents, n_policies = arena.n_agents, arena.n_policies
    n_parts = 1
    while n_parts < n_agents and n_profiles(n_parts + 1, n_policies) <= _MOST_ON_GRID:
        n_parts += 1
    bounds = np.round(all_profiles(n_parts, n_policies).cumsum(axis=1) * n_agents / n_parts)
    corners = np.eye(n_policies, dtype=np.int64)
    moves = np.array([to - away for to, away in itertools.product(corners, corners)])
    steps = [2**n for n in reversed(range((-(-n_agents // n_parts) - 1).bit_length()))]
    with progress_bar("seeking the best team", 1 + len(steps), arena.progress) as show:
        best = _winner(arena, np.diff(bounds.astype(np.int64), prepend=0))
        for n_done, step in enumerate(steps, 1):
            show(n_done)
            leaders: list[list[int]] = []
            while best.tolist() not in leaders:
                leaders.append(best.tolist())
                near = np.unique(best + step * moves, axis=0)
                best = _winner(arena, near[(near >= 0).all(axis=1)])
        show(1 + len(steps))
    return best


def _winner(arena: Arena, profiles: Profiles) -> Profiles:
    """Successive halving: the better half play as many worlds again. All meet the same ones."""
    totals, n_played = np.zeros(len(profiles)), 0
    while len(profiles) > 1:
        n_worlds = max(n_played, arena.share_of_episodes(32))
        first = first_world("teams") + n_played
        scores = arena.scores([(first, np.tile(each, (n_worlds, 1))) for each in profiles])
        totals += arena.sign * (np.sum(scores, axis=1) * profiles).sum(axis=1)
        n_played += n_worlds
        n_kept = 1 if n_played >= arena.episodes else max(len(profiles) // 2, 2)
        kept = np.argsort(-totals, kind="stable")[:n_kept]
        profiles, totals = profiles[kept], totals[kept]
    return profiles[0]  # type: ignore[no-any-return]
