"""A table that is continued notices changes, and survives formatters and SIGTERM."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces

import fishworld
from tests.populations.test_known_games import table_of

STORM = {"cost": 100.0}


class Sea(fishworld.NumpyEnv):
    """Sailing earns 1, but is costly in a storm. Storms are too rare for a trial to meet."""

    def __init__(self, settings, n_envs):
        super().__init__(settings, n_envs, spaces.Box(0, 1, (1,)), spaces.Discrete(2), n_agents=2)
        self.storm = np.zeros((n_envs, 2), np.float32)

    def _reset(self, env, options):
        self.storm[env] = self.rngs[env].random() < 0.005

    def _step(self, actions, active):
        return actions * np.where(self.storm, -STORM["cost"], 1.0), active

    def _observe(self):
        return self.storm[..., None]


class Sailor(fishworld.Policy):
    def __init__(self, is_careful, note=""):
        self.is_careful, self.note = is_careful, note

    def start(self, settings, n_rows, seed):
        return lambda batch: (batch.observations[:, 0] * self.is_careful == 0).astype(int)


@pytest.fixture
def sea(tmp_path):
    fishworld.register("Sea-v0", fishworld.Game(fishworld.Settings, Sea))

    def table(sailor):
        policies = {"careful": Sailor(True), "sailor": sailor}
        return fishworld.payoffs(policies, env="Sea-v0", out=tmp_path / "table.json", workers=1)

    return table


def test_a_rare_change_of_a_policy_is_refused_and_a_harmless_one_is_not(sea, tmp_path):
    before = sea(Sailor(False)).payoff("sailor", among="careful")
    text = (tmp_path / "table.json").read_bytes()
    with pytest.raises(ValueError, match="sailor no longer scores"):
        sea(Sailor(True))
    assert (tmp_path / "table.json").read_bytes() == text
    continued = sea(Sailor(False, note="edited"))
    assert continued.n_worlds == 1000
    assert continued.payoff("sailor", among="careful") == before


def test_a_rare_change_of_the_rules_is_refused(sea, monkeypatch):
    sea(Sailor(False)).payoff("sailor", among="careful")
    monkeypatch.setitem(STORM, "cost", 50.0)
    with pytest.raises(ValueError, match="no longer scores"):
        sea(Sailor(False))


@pytest.mark.parametrize("ask", [lambda t: t.invasions("careful"), lambda t: t.add(Sailor(True))])
def test_a_policy_that_changes_between_questions_is_refused(sea, ask):
    sailor = Sailor(False)
    table = sea(sailor)
    table.payoff("sailor", among="careful")
    sailor.is_careful = True
    with pytest.raises(ValueError, match="sailor no longer scores"):
        ask(table)


def test_a_formatter_may_sort_the_keys_and_respell_the_numbers(tmp_path):
    path = tmp_path / "table.json"
    gains = table_of("ba", out=path, noise=0.0).invasions({"a": 1, "b": 2})

    def as_jq_does(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    content = json.loads(path.read_bytes(), parse_float=as_jq_does, parse_int=as_jq_does)
    path.write_text(json.dumps(content, indent=2, sort_keys=True), "utf-8")
    for table in (fishworld.load_payoffs(path), table_of("ba", out=path, noise=0.0)):
        n_episodes = table.n_worlds
        assert table.names == ["b", "a"]
        assert table.invasions({"a": 1, "b": 2}) == gains
        assert table.n_worlds == n_episodes


TERMINATED_MIDWAY = """
import signal, sys, fishworld
from tests.populations.games import GAMES, OneShot
fishworld.register("OneShot-v0", GAMES["OneShot-v0"])
table = fishworld.payoffs(["a", "b"], env="OneShot-v0", episodes=5000, out=sys.argv[1], workers=1)
steps, step = iter(range(2)), OneShot._step
def terminated(*arguments):
    if next(steps, None) is None:
        signal.raise_signal(signal.SIGTERM)
    return step(*arguments)
OneShot._step = terminated
table.payoff("a", among="b")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no exit status for signals")
def test_sigterm_keeps_what_has_been_played_and_still_ends_the_program(tmp_path):
    path = tmp_path / "table.json"
    ended = subprocess.run([sys.executable, "-c", TERMINATED_MIDWAY, path], check=False)
    assert ended.returncode == -signal.SIGTERM
    assert fishworld.load_payoffs(path).n_worlds == 2 * 1024
