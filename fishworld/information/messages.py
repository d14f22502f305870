"""How Alice chooses what to say (Eqs. 45-53)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fishworld import checks
from fishworld.errors import BadTypeError, BadValueError
from fishworld.information.arrays import Floats, finite_array, probabilities, same_situations
from fishworld.information.update import max_entropy_update
from fishworld.information.utilities import SmoothUtility, Utility, as_utility, best_action
from fishworld.information.workspace import Status, Update


class Message(NamedTuple):
    """The claim that `topics`, of shape `(n, states)`, have expectations `data`."""

    topics: Floats
    data: Floats


class Outcome(NamedTuple):
    """An honest message, Bob's update and action, and Alice's expected utility (Eq. 46)."""

    message: Message
    update: Update
    action: Floats
    utility: float


def _one_belief(name: str, values: ArrayLike) -> Floats:
    """One normalised belief, where a batch is not allowed."""
    belief = probabilities(name, values)
    if belief.ndim != 1:
        raise BadValueError(f"{name} must be one vector, not shape {belief.shape}")
    return belief


def _smooth(name: str, utility: object) -> SmoothUtility:
    if not isinstance(utility, SmoothUtility):
        raise BadTypeError(f"{name} needs derivatives: pass a QuadraticUtility or a SmoothUtility")
    return utility


def honest_message(belief: ArrayLike, topics: ArrayLike) -> Message:
    """The topics, with their true expectations (Eq. 35)."""
    belief = _one_belief("belief", belief)
    topics = np.atleast_2d(finite_array("topics", topics))
    same_situations(belief=belief, topics=topics)
    return Message(topics, topics @ belief)


def manipulative_message(
    belief: ArrayLike, alice_utility: SmoothUtility, bob_utility: SmoothUtility
) -> Message:
    """The claim that Bob's utility is flat at Alice's best action (Eq. 45).

    Whatever his prior, he then takes that action, provided that his utility is concave and the
    claim is feasible.
    """
    aim = best_action(_one_belief("belief", belief), _smooth("alice_utility", alice_utility))
    topics = _smooth("bob_utility", bob_utility).gradients(aim).T
    return Message(topics, np.zeros(len(topics)))


def honest_outcome(
    prior: ArrayLike,
    belief: ArrayLike,
    topics: ArrayLike,
    alice_utility: Utility | ArrayLike,
    bob_utility: Utility | ArrayLike,
) -> Outcome:
    """What follows when Alice speaks honestly on `topics` (Eqs. 46-51)."""
    belief = _one_belief("belief", belief)
    message = honest_message(belief, topics)
    if message.topics.ndim != 2:
        raise BadValueError(f"topics must have shape (n, states), not {message.topics.shape}")
    update = max_entropy_update(_one_belief("prior", prior), *message)
    alice, bob = as_utility(alice_utility), as_utility(bob_utility)
    if alice.actions != bob.actions:
        raise BadValueError(f"alice_utility rates {alice.actions}, but bob_utility {bob.actions}")
    action = bob.best_action(update.posterior)
    values = alice.values(action)
    same_situations(belief=belief, alice_utility=values)
    possible_values = np.where(belief > 0, values, 0.0)  # Or zero times -inf would give NaN.
    return Outcome(message, update, action, float(belief @ possible_values))


def best_honest_topic(
    prior: ArrayLike,
    belief: ArrayLike,
    candidates: ArrayLike,
    alice_utility: Utility | ArrayLike,
    bob_utility: Utility | ArrayLike,
) -> tuple[int, Outcome]:
    """The index and outcome of the candidate that serves Alice best (Eq. 52).

    `candidates` has shape `(count, states)`, or `(count, n, states)` for n topics at once.
    """
    outcomes = [
        honest_outcome(prior, belief, topics, alice_utility, bob_utility)
        for topics in finite_array("candidates", candidates, min_axes=2)
    ]
    if not outcomes:
        raise BadValueError("candidates must hold at least one topic")
    return max(enumerate(outcomes), key=lambda entry: entry[1].utility)


def _gradient(outcome: Outcome, belief: Floats, alice: SmoothUtility, bob: SmoothUtility) -> Floats:
    """Eq. 53: a topic moves Bob's belief, which moves his action, which changes Alice's utility."""
    posterior = outcome.update.posterior
    multiplier = outcome.update.multiplier
    deviations = outcome.message.topics - outcome.message.data[:, None]
    alices_slope = belief @ alice.gradients(outcome.action)
    bobs_curvature = bob.curvature(posterior, outcome.action)
    # What Alice gains from a little more of Bob's belief in each situation.
    pull = -bob.gradients(outcome.action) @ np.linalg.solve(bobs_curvature, alices_slope)
    # Regressing the pull on the topics applies their inverse covariance without forming it.
    roots = np.sqrt(posterior)
    lengths = abs(deviations * roots).max(axis=1).clip(min=1e-300)
    regressors = deviations.T * roots[:, None] / lengths
    fit = np.linalg.lstsq(regressors, pull * roots)[0] / lengths
    unexplained = posterior * (pull - fit @ deviations)
    return np.asarray(np.outer(multiplier, unexplained) - np.outer(fit, posterior - belief))


def topic_gradient(
    prior: ArrayLike,
    belief: ArrayLike,
    topics: ArrayLike,
    alice_utility: SmoothUtility,
    bob_utility: SmoothUtility,
) -> Floats:
    """The derivative of Alice's utility by each entry of her honest topics (Eq. 53, corrected)."""
    alice = _smooth("alice_utility", alice_utility)
    bob = _smooth("bob_utility", bob_utility)
    outcome = honest_outcome(prior, belief, topics, alice, bob)
    if outcome.update.status == Status.BOUNDARY:
        raise BadValueError("there is no gradient: these topics put Alice's data on the boundary")
    return _gradient(outcome, _one_belief("belief", belief), alice, bob).reshape(np.shape(topics))


def optimise_topic(
    prior: ArrayLike,
    belief: ArrayLike,
    topics: ArrayLike,
    alice_utility: SmoothUtility,
    bob_utility: SmoothUtility,
    max_steps: int = 200,
) -> Outcome:
    """Climb the gradient from `topics` by L-BFGS. Returns the best outcome met: a local optimum."""
    from scipy.optimize import minimize

    checks.whole_number("max_steps", max_steps, 1, 10**6)
    belief = _one_belief("belief", belief)
    best = honest_outcome(prior, belief, topics, alice_utility, bob_utility)
    ranges = np.ptp(best.message.topics, axis=1, keepdims=True)
    # A topic's scale and offset change no message, and the utility's must not change the search.
    lowest = best.message.topics.min(axis=1, keepdims=True)
    start = (best.message.topics - lowest) / np.where(ranges > 0, ranges, 1.0)
    origin = best.utility
    unit = abs(topic_gradient(prior, belief, start, alice_utility, bob_utility)).max() or 1.0

    def loss_and_gradient(entries: Floats) -> tuple[float, Floats]:
        nonlocal best
        trial = entries.reshape(start.shape).copy()
        outcome = honest_outcome(prior, belief, trial, alice_utility, bob_utility)
        if outcome.utility > best.utility:
            best = outcome
        gradient = _gradient(outcome, belief, alice_utility, bob_utility)
        return (origin - outcome.utility) / unit, -np.nan_to_num(gradient).ravel() / unit

    minimize(
        loss_and_gradient,
        start.ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": max_steps, "ftol": 1e-14, "gtol": 1e-10},
    )
    return best
