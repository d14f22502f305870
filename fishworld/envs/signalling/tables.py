"""Settings in the form that kernels read: one record of numbers, and tables."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.settings import BOBS, CHANNELS, LOSSES, SignallingSettings
from fishworld.information import arrays
from fishworld.kernels.vectors import Floats

ATTENTION_LOSS, RELATIVE_LOSS, WEIGHTED_LOSS, REGRET = range(len(LOSSES))
CLEAR, MUTED, SCRAMBLED = range(len(CHANNELS))
TRUSTING, WARY, DEAF = range(len(BOBS))

REACH = 3.0
"""Generated beliefs, weights and topics see the situations as spread over ±REACH."""
_LAST_STEP = 2.6
"""The usual topics include smooth steps, whose centres are spread over ± this."""

# The settings that kernels read as they are: whole numbers and flags, and then real numbers.
_COPIED_WHOLE = (
    "rounds",
    "conversations",
    "bandwidth",
    "n_offsets",
    "n_clues",
    "chain_updates",
    "continuous",
    "lying",
)
_COPIED_REAL = (
    "max_harm",
    "max_offset",
    "max_tilt",
    "min_bias",
    "max_bias",
    "initial_trust",
    "max_evidence",
    "max_prior_mean",
    "min_prior_width",
    "max_prior_width",
    "prior_floor",
    "clue_noise",
    "belief_floor",
    "max_weight_slope",
)
_CODES = ("loss", "channel", "listener", "attention_framing", "has_table", "n_cases")
"""The whole numbers that `_rules` works out from the settings."""
RULES = np.dtype(
    [(name, np.int64) for name in _COPIED_WHOLE + _CODES]
    + [(name, np.float64) for name in _COPIED_REAL]
)


class GameTables(NamedTuple):
    """What all instances of a batch share. A table that the user did not give has no rows."""

    rules: NDArray[Any]
    situations: Floats
    positions: Floats
    """The situations, moved and scaled to span ±REACH."""
    topics: Floats
    """[topic, situation], within ±1."""
    utilities: Floats
    """[player, action, situation]"""
    priors: Floats
    beliefs: Floats
    weights: Floats


def _step_centres(settings: SignallingSettings) -> Floats:
    count = settings.n_step_topics
    return np.linspace(-_LAST_STEP, _LAST_STEP, count) if count > 1 else np.zeros(count)


def topic_names(settings: SignallingSettings) -> list[str]:
    if settings.topics is not None:
        return [f"topic {index}" for index in range(settings.n_topics)]
    if settings.continuous:
        return [f"P{degree + 1}" for degree in range(settings.n_basis)]
    return ["P1", "P2", *(f"step at {centre:+.1f}" for centre in _step_centres(settings))]


def _topics(settings: SignallingSettings, positions: Floats) -> Floats:
    """The user's topics, or else Legendre polynomials, followed by steps if topics are discrete."""
    if settings.topics is not None:
        # Moving and scaling a topic changes no honest message, and gives offsets one meaning.
        topics = np.array(settings.topics)
        spans = np.ptp(topics, axis=1, keepdims=True)
        lowest = topics.min(axis=1, keepdims=True)
        return np.asarray((2 * (topics - lowest) - spans) / np.where(spans > 0, spans, 1.0))
    degree = settings.n_basis if settings.continuous else 2
    polynomials = np.polynomial.legendre.legvander(positions / REACH, degree).T[1:].clip(-1, 1)
    if settings.continuous:
        return np.ascontiguousarray(polynomials)
    steps = np.tanh((positions - _step_centres(settings)[:, None]) / settings.step_width)
    return np.ascontiguousarray(np.vstack([polynomials, steps]))


def _utilities(settings: SignallingSettings, n_situations: int) -> Floats:
    """Both players' utility tables, with no actions if the user gave none."""
    if settings.bob_utility is None:
        return np.zeros((2, 0, n_situations))
    both = np.array([settings.alice_utility or settings.bob_utility, settings.bob_utility])
    both -= both.max(axis=2, keepdims=True)  # An offset changes no regret, but would cost digits.
    return np.ascontiguousarray(both.transpose(0, 2, 1))


def _cases(settings: SignallingSettings, n_situations: int) -> dict[str, Floats]:
    """The user's priors, beliefs and weights, each as [case, situation]."""
    cases = {name: np.zeros((0, n_situations)) for name in arrays.CASES}
    if settings.bob_utility is not None:  # A table says what matters, so no weights are drawn.
        cases["weights"] = np.ones((1, n_situations))
    for name in arrays.CASES:
        given = getattr(settings, name)
        if given is not None:
            cases[name] = np.atleast_2d(arrays.probabilities(name, given))
    return cases


def _rules(settings: SignallingSettings, n_cases: int) -> NDArray[Any]:
    """The settings as one record of `RULES`."""
    rules = np.zeros(1, RULES)
    for name in _COPIED_WHOLE + _COPIED_REAL:
        rules[name] = getattr(settings, name)
    rules["loss"] = LOSSES.index(settings.loss)
    rules["channel"] = CHANNELS.index(settings.channel)
    rules["listener"] = BOBS.index(settings.usual_bob)
    rules["attention_framing"] = settings.framing == "attention"
    rules["has_table"] = settings.bob_utility is not None
    rules["n_cases"] = n_cases
    return rules


def tables_for(settings: SignallingSettings) -> GameTables:
    if settings.situations is None:
        situations = np.linspace(-REACH, REACH, settings.n_situations or 0)
    else:
        situations = np.array(settings.situations)
    positions = REACH * (2 * (situations - situations[0]) / np.ptp(situations) - 1)
    cases = _cases(settings, len(situations))
    n_cases = max(len(table) for table in cases.values())
    return GameTables(
        rules=_rules(settings, max(n_cases, 1)),
        situations=situations,
        positions=positions,
        topics=_topics(settings, positions),
        utilities=_utilities(settings, len(situations)),
        **cases,
    )
