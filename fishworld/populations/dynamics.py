"""Replicator dynamics: each policy's share grows at the rate of its gain over the mean."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import softmax

from fishworld.evaluation.progress import progress_bar
from fishworld.evaluation.results import Float64Array
from fishworld.populations.arena import Arena
from fishworld.populations.results import Dynamics
from fishworld.populations.sample import (
    Replicates,
    Sample,
    errors,
    probe,
    replicated,
    support_of,
    surveys,
)

N_TIMES = 201
_N_ROUNDS = 3
_N_STOPS = 6
_USUAL_DURATION = 50
"""In units of the time that a usual difference of scores takes to multiply a share by e."""


def follow(arena: Arena, start: Float64Array, duration: float | None) -> Dynamics:
    """The path of a population from the shares `start`.

    A survey gives a rough path. Each round then plays more episodes at stops along the last one.
    """
    support = support_of(start)
    sample = Sample(arena, surveys(arena, support), "surveying")
    times = np.linspace(0, duration or _USUAL_DURATION / sample.scale, N_TIMES)
    n_episodes = arena.share_of_episodes(_N_STOPS * len(support))
    with progress_bar("following the dynamics", _N_ROUNDS, arena.progress) as show:
        for number in range(_N_ROUNDS):
            [path] = _integrate(sample, start[None], times)
            probes = [
                probe(f"path {number}, stop {stop}", n_episodes, policy, shares)
                for stop, shares in enumerate(_stops_along(path))
                for policy in support
            ]
            sample = sample.extended(probes)
            show(number + 1)

    paths = _integrate(sample, replicated(start), times)
    return Dynamics(
        times,
        shares=dict(zip(arena.policies, paths[0].T, strict=True)),
        stderrs=dict(zip(arena.policies, errors(paths).T, strict=True)),
        truncated=bool(sample.cut_short(start).any()),
    )


def _stops_along(path: Float64Array) -> Float64Array:
    """[stop, policy]: shares at equal distances along a path, without those that are tiny."""
    step_lengths = abs(np.diff(path, axis=0, prepend=path[:1])).sum(axis=1)
    distance = np.cumsum(step_lengths)
    stops = path[np.searchsorted(distance, np.linspace(0, distance[-1], _N_STOPS))]
    return np.where(stops > 1e-3, stops, 0)


def _integrate(sample: Sample, starts: Replicates, times: Float64Array) -> Replicates:
    """[replicate, time, policy]. It works on the shares' logarithms, so none falls below zero."""
    present = starts[0] > 0

    def shares_at(logs: Float64Array) -> Float64Array:
        return softmax(np.where(present, logs, -np.inf), axis=-1)

    def rates(_: float, logs: Float64Array) -> Float64Array:
        gains = sample.gains(shares_at(logs.reshape(starts.shape)))
        return np.where(present, gains, 0).ravel()

    first_logs = np.log(np.where(present, starts, 1)).ravel()
    solution = solve_ivp(rates, (0, times[-1]), first_logs, t_eval=times, rtol=1e-5, atol=1e-5)
    logs = solution.y.reshape(*starts.shape, len(times))
    return shares_at(logs.transpose(0, 2, 1))
