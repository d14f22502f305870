"""A run that was trained with a user's network opens wherever that class is given again."""

from pathlib import Path

import pytest

import fishworld
from fishworld.baselines.learned import user_networks
from fishworld.errors import UsageError

NETWORK = f"{Path(__file__).parents[2] / 'examples' / 'intrinsic_reward.py'}:CuriousGRU"
POND = fishworld.Scenario("pond", size=7, max_steps=20, episodes=10)


def test_evaluate_and_benchmark_take_the_network(tmp_path, monkeypatch):
    def forget_networks():
        monkeypatch.setattr(user_networks, "_GIVEN", [])

    forget_networks()
    settings = {"algorithm": "ippo", "n_envs": 16, "steps": 500, **POND.settings}
    [run] = fishworld.train(tmp_path / "run", network=NETWORK, **settings)
    expected = fishworld.evaluate(run, scenario=POND).mean
    forget_networks()
    with pytest.raises(UsageError, match="network"):
        fishworld.evaluate(run, scenario=POND)
    assert fishworld.evaluate(run, scenario=POND, network=NETWORK).mean == expected
    forget_networks()
    outcome = fishworld.benchmark({"mine": run}, scenario=POND, network=NETWORK)
    assert outcome.scores["mine", "pond"].seen.mean == expected
