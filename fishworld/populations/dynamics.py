"""Replicator dynamics: each policy's share grows at the rate of its gain over the mean."""

import itertools

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import softmax

from fishworld.evaluation.execution import progress_bar
from fishworld.populations.arena import Arena, Floats
from fishworld.populations.sample import Replicates, Sample, Scheme, replicated

N_TIMES = 201
_N_ROUNDS = 3
_N_STOPS = 6
_USUAL_DURATION = 50
"""In units of the time that a usual difference of scores takes to multiply a share by e."""


def follow(arena: Arena, start: Floats, duration: float | None) -> tuple[Floats, Replicates]:
    """The times, and [replicate, time, policy]. Each round plays along the last one's path."""
    support = tuple(np.flatnonzero(start).tolist())
    faces = [*itertools.combinations(support, 2), support]
    sample = Sample(arena, [Scheme.survey(arena, face) for face in faces], "surveying")
    times = np.linspace(0, duration or _USUAL_DURATION / sample.spread, N_TIMES)
    n_worlds = arena.share_of_episodes(_N_STOPS * len(support))
    with progress_bar("following the dynamics", _N_ROUNDS, arena.progress) as show:
        for n in range(_N_ROUNDS):
            [path] = _integrate(sample, start[None], times)
            distance = np.cumsum(abs(np.diff(path, axis=0, prepend=path[:1])).sum(axis=1))
            stops = path[np.searchsorted(distance, np.linspace(0, distance[-1], _N_STOPS))]
            purposes = (f"path {n}, stop {stop}" for stop in range(_N_STOPS))
            sample = sample.extended(
                [
                    Scheme.probe(purpose, n_worlds, policy, np.where(stop > 1e-3, stop, 0))
                    for purpose, stop in zip(purposes, stops, strict=True)
                    for policy in support
                ]
            )
            show(n + 1)
    return times, _integrate(sample, replicated(start), times)


def _integrate(sample: Sample, starts: Replicates, times: Floats) -> Replicates:
    present = starts[0] > 0

    def shares_at(logs: Floats) -> Floats:
        return softmax(np.where(present, logs, -np.inf), axis=-1)

    def rates(_: float, logs: Floats) -> Floats:
        return (sample.gains(shares_at(logs.reshape(starts.shape))) * present).ravel()  # type: ignore[no-any-return]

    first = np.log(np.where(present, starts, 1)).ravel()
    logs = solve_ivp(rates, (0, times[-1]), first, t_eval=times, rtol=1e-5, atol=1e-5).y
    return shares_at(logs.reshape(*starts.shape, -1).transpose(0, 2, 1))
