"""The overall score: how many times better one policy is than another, over several scenarios."""

import math
from collections.abc import Sequence

from fishworld.evaluation.results import Estimate, Result


def log_ratio(results: Sequence[Result], others: Sequence[Result]) -> Estimate | None:
    """The mean over scenarios of ln(how many times better `results` are than `others`).

    Both lists have one result for each scenario. The answer is None unless all means are positive.
    A truncated search on either side makes it a bound.
    """
    if any(result.mean <= 0 for result in (*results, *others)):
        return None
    terms = []
    for own, other in zip(results, others, strict=True):
        # A result equals itself exactly, however many of its searches were truncated.
        term = _log(own) * 0 if own is other else _log(own) - _log(other)
        terms.append(-term if own.metric.lower_is_better else term)
    mean = Estimate.total(terms) / len(terms)
    mean.worlds = {"each scenario's episodes": [result.worlds for result in results]}
    return mean


def exponential(estimate: Estimate) -> Estimate:
    value = math.exp(estimate.mean)
    return estimate.mapped(value, slope=value)


def _log(result: Result) -> Estimate:
    return result.figure.mapped(math.log(result.mean), slope=1 / result.mean)
