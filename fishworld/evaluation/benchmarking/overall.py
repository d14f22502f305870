"""The overall score: how many times better one policy is than another, over several scenarios.

The score is a geometric mean of ratios. `log_ratio` gives its logarithm, which is an ordinary mean
with a standard error, and `exponential` turns that into the score.
"""

import math
from collections.abc import Sequence

from fishworld.evaluation.results import Estimate, Result


def log_ratio(results: Sequence[Result], others: Sequence[Result]) -> Estimate | None:
    """The mean over scenarios of ln(how many times better `results` are than `others`).

    Both lists have one result for each scenario. The answer is None unless all means are positive.
    If the step limit cut a search short on either side, the answer is marked as a bound.
    """
    if any(result.mean <= 0 for result in (*results, *others)):
        return None
    terms = []
    for own, other in zip(results, others, strict=True):
        # A result against itself gives exactly 0, and no bound, even if searches were truncated.
        term = _log(own) * 0 if own is other else _log(own) - _log(other)
        terms.append(-term if own.metric.lower_is_better else term)
    mean = Estimate.total(terms) / len(terms)
    # Say which episodes it comes from, so that it is only ever paired with a mean of the same ones.
    mean.worlds = {"each scenario's episodes": [result.worlds for result in results]}
    return mean


def exponential(estimate: Estimate) -> Estimate:
    """e to the power of an estimate, with the error that follows from the estimate's own."""
    value = math.exp(estimate.mean)
    return estimate.mapped(value, slope=value)


def _log(result: Result) -> Estimate:
    """The natural logarithm of a result's mean, with its error."""
    return result.figure.mapped(math.log(result.mean), slope=1 / result.mean)
