"""The speed of the maximum-entropy solver and of the signalling games, each beside its peer."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.timing import Burst, rate
from fishworld.information import max_entropy_update

Floats = NDArray[np.float64]

N_STATES, N_TOPICS, BATCH = 32, 3, 1024


def _rate(burst: Burst, seconds: float) -> float:
    burst()  # Compiles.
    return rate(burst, seconds)


def _honest_messages() -> tuple[Floats, Floats, Floats]:
    """Priors, topics and data like the game's: three smooth steps, and a belief with peaks."""
    rng, s = np.random.default_rng(0), np.linspace(-3, 3, N_STATES)
    means, widths = rng.uniform(-1, 1, (BATCH, 1)), rng.uniform(1, 2, (BATCH, 1))
    priors = np.exp(-(((s - means) / widths) ** 2) / 2) + 0.05
    priors /= priors.sum(axis=1, keepdims=True)
    peaks = np.exp(-(((s - rng.uniform(-2, 2, (3, BATCH, 1))) / 0.2) ** 2) / 2).sum(axis=0)
    beliefs = 0.95 * peaks / peaks.sum(axis=1, keepdims=True) + 0.05 * priors
    centres = rng.permuted(np.tile(np.linspace(-2.6, 2.6, 14), (BATCH, 1)), axis=1)[:, :N_TOPICS]
    topics = np.tanh((s - centres[..., None]) / 0.2)
    return priors, topics, np.vecdot(topics, beliefs[:, None])


def _solve_with_scipy(prior: Floats, topics: Floats, data: Floats) -> Floats:
    log_prior = np.log(prior)

    def dual(multiplier: Floats) -> tuple[float, Floats]:
        logs = log_prior + multiplier @ topics
        weights = np.exp(logs - (top := logs.max()))
        mass = weights.sum()
        return top + np.log(mass) - multiplier @ data, topics @ weights / mass - data

    return minimize(dual, np.zeros(len(data)), jac=True, method="L-BFGS-B").x


def _scipy_rate(seconds: float) -> float:
    problems = list(zip(*_honest_messages(), strict=True))[:100]
    return _rate(lambda: len([_solve_with_scipy(*problem) for problem in problems]), seconds)


def solver_rates(seconds: float = 0.5) -> tuple[float, float]:
    """Solves per CPU second: a batched `max_entropy_update`, and SciPy's L-BFGS-B on the dual."""
    problems = _honest_messages()
    ours = _rate(lambda: len(max_entropy_update(*problems).posterior), seconds)
    # SciPy gets a process with one BLAS thread: idle ones spin, and can slow it a hundredfold.
    peer = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.signalling", str(seconds)],
        cwd=Path(__file__).parent.parent,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    return ours, float(peer)


def game_rates(seconds: float = 0.5) -> tuple[float, float]:
    """Agent steps per CPU second: 1,024 games of `Signalling-v0`, and MPE2's nearest game."""
    from mpe2 import simple_speaker_listener_v4

    games = gymnasium.make_vec("Signalling-v0", BATCH)
    games.reset(seed=0)
    games.action_space.seed(0)
    rounds = [games.action_space.sample() for _ in range(3)]

    def ours() -> int:
        # The step that only begins the next episode is timed, but not counted.
        for actions in (*rounds, rounds[0]):
            games.step(actions)
        return len(rounds) * BATCH

    peer = simple_speaker_listener_v4.parallel_env()
    peer.reset(seed=0)
    ticks = [{agent: peer.action_space(agent).sample() for agent in peer.agents} for _ in range(25)]

    def speaker_listener() -> int:
        peer.reset()
        for actions in ticks:
            peer.step(actions)
        return sum(map(len, ticks))

    return _rate(ours, seconds), _rate(speaker_listener, seconds)


if __name__ == "__main__":
    print(_scipy_rate(float(sys.argv[1])))
