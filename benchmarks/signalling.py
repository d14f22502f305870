"""The signalling games, and the maximum-entropy solver beside SciPy's."""

import gymnasium
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.timing import Burst, scaled
from fishworld.information import max_entropy_update

Floats = NDArray[np.float64]

N_SITUATIONS = 32
N_TOPICS = 3
BATCH = 1024


def _honest_messages() -> tuple[Floats, Floats, Floats]:
    """Priors, topics and data like those of `Signalling-v0`, for a batch of updates."""
    rng = np.random.default_rng(0)
    situations = np.linspace(-3, 3, N_SITUATIONS)

    means = rng.uniform(-1, 1, (BATCH, 1))
    widths = rng.uniform(1, 2, (BATCH, 1))
    priors = np.exp(-(((situations - means) / widths) ** 2) / 2) + 0.05
    priors /= priors.sum(axis=1, keepdims=True)

    # Alice's belief has a narrow peak at each of three clues.
    clues = rng.uniform(-2, 2, (3, BATCH, 1))
    peaks = np.exp(-(((situations - clues) / 0.2) ** 2) / 2).sum(axis=0)
    beliefs = 0.95 * peaks / peaks.sum(axis=1, keepdims=True) + 0.05 * priors

    # Each topic is a smooth step, at a place of its own.
    all_centres = np.tile(np.linspace(-2.6, 2.6, 14), (BATCH, 1))
    centres = rng.permuted(all_centres, axis=1)[:, :N_TOPICS]
    topics = np.tanh((situations - centres[..., None]) / 0.2)
    return priors, topics, np.vecdot(topics, beliefs[:, None])


def _solve_with_scipy(prior: Floats, topics: Floats, data: Floats) -> Floats:
    """The Lagrange multipliers of one problem."""
    log_prior = np.log(prior)

    def dual(multiplier: Floats) -> tuple[float, Floats]:
        logs = log_prior + multiplier @ topics
        top = logs.max()
        weights = np.exp(logs - top)
        mass = weights.sum()
        value = top + np.log(mass) - multiplier @ data
        gradient = topics @ weights / mass - data
        return value, gradient

    return minimize(dual, np.zeros(len(data)), jac=True, method="L-BFGS-B").x


def solver() -> Burst:
    """Our solver, on the whole batch at once. Counts problems."""
    problems = _honest_messages()
    return Burst(lambda: len(max_entropy_update(*problems).posterior))


def scipy_solver() -> Burst:
    """L-BFGS-B on the dual, for one problem at a time."""
    problems = list(zip(*_honest_messages(), strict=True))[: scaled(100)]
    return Burst(lambda: len([_solve_with_scipy(*problem) for problem in problems]))


def conversations(n_instances: int = BATCH) -> Burst:
    """Counts Alice's messages."""
    env = gymnasium.make_vec("Signalling-v0", n_instances)
    env.reset(seed=0)
    env.action_space.seed(0)
    rounds = [env.action_space.sample() for _ in range(3)]

    def run() -> int:
        # The step that only begins the next episode is timed, but not counted.
        for actions in (*rounds, rounds[0]):
            env.step(actions)
        return len(rounds) * n_instances

    return Burst(run)
