"""The library against values that were computed at 60 digits."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fishworld import information as info

REFERENCE = json.loads(Path(__file__).with_name("entropic.json").read_text("utf-8"))


def cases(kind):
    return pytest.mark.parametrize("case", REFERENCE[kind], ids=lambda case: case.get("name"))


@cases("gaussian")
def test_gaussian_example(case):
    example = info.GaussianExample(case["lambda"], case["sigma_A"])
    for name in ("attention_optimal", "weighted_optimal"):
        expected = case[name]["m"], case[name]["variance"]
        assert_allclose(getattr(example, name), expected, atol=1e-13)


@cases("mep")
def test_update(case):
    message = case["prior"], case["topics"], case["data"]
    if case["status"] == "infeasible":
        with pytest.raises(info.InfeasibleMessageError, match="infeasible"):
            info.max_entropy_update(*message)
        return
    update = info.max_entropy_update(*message)
    assert update.status == info.Status[case["status"].upper()]
    assert_allclose(update.posterior, case["posterior"], rtol=1e-9)
    gain = info.relative_entropy(update.posterior, case["prior"])
    assert gain == pytest.approx(case["kl_posterior_prior"], abs=1e-11)
    if case["status"] == "boundary":
        assert np.isnan(update.multiplier).all()
        return
    tilt = np.exp(update.multiplier @ case["topics"] - update.log_partition)
    assert_allclose(tilt * case["prior"] / sum(case["prior"]), case["posterior"], rtol=1e-9)
    if case["multiplier_unique"]:
        assert_allclose(update.multiplier, case["multiplier"], atol=1e-9)
        assert update.log_partition == pytest.approx(case["log_partition"], abs=1e-9)


@cases("divergences")
def test_divergences(case):
    p, q, w = case["p_alice"], case["p_bob"], case["w"]
    for name, value in {
        "eq1_relative_entropy": info.relative_entropy(p, q),
        "eq2_weighted": info.weighted_relative_entropy(p, q, w),
        "eq4_attention": info.attention_entropy(p, q, w),
        "attention_alice": info.attention(p, w),
        "attention_bob": info.attention(q, w),
    }.items():
        assert_allclose(value, np.array(case[name], float), atol=1e-14, rtol=0, err_msg=name)


@cases("topic_gradient")
def test_topic_gradient(case):
    assert case["quartic"] == 0
    alice = info.QuadraticUtility(case["target_alice"], case["w"])
    bob = info.QuadraticUtility(case["target_bob"], case["w"], case["M"])
    problem = case["prior"], case["p_alice"], case["topics"], alice, bob
    outcome = info.honest_outcome(*problem)
    assert_allclose(outcome.update.posterior, case["posterior"], rtol=1e-10)
    assert_allclose(outcome.update.multiplier, case["multiplier"], rtol=1e-10)
    assert_allclose(outcome.action, case["action_bob"], rtol=1e-10)
    assert outcome.utility == pytest.approx(case["utility_alice"], rel=1e-10)
    assert_allclose(info.topic_gradient(*problem), case["gradient"], atol=1e-10)
