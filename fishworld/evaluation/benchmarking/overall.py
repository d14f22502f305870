"""One score for a game: how many times better than its reference, over a set of scenarios."""

import math
from collections.abc import Sequence

import numpy as np

from fishworld.evaluation.results import Estimate, Result


def log_ratio(results: Sequence[Result], others: Sequence[Result]) -> Estimate | None:
    """The mean over scenarios of ln(how many times better). None unless all means are positive."""
    if any(each.mean <= 0 for each in (*results, *others)):
        return None
    terms = []
    for own, other in zip(results, others, strict=True):
        # Equal scores were truncated alike, and so their ratio is no bound.
        is_same = np.array_equal(own.scores, other.scores)
        term = _log(own) * 0 if is_same else _log(own) - _log(other)
        terms.append(-term if own.metric.lower_is_better else term)
    mean = Estimate.total(terms) / len(terms)
    mean.worlds = {"each scenario's worlds": [each.worlds for each in results]}
    return mean


def exponential(estimate: Estimate) -> Estimate:
    return estimate.mapped(math.exp(estimate.mean), slope=math.exp(estimate.mean))


def _log(result: Result) -> Estimate:
    return result.figure.mapped(math.log(result.mean), slope=1 / result.mean)
