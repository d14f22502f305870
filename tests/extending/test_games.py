"""The conformance suite, over every id and over games that break the protocol."""

import dataclasses
import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import fishworld
from fishworld import registry
from fishworld.cli import main

BUILT_IN = [env for env in fishworld.ids() if isinstance(registry.lookup(env).source, str)]
EXAMPLE = Path(__file__).parents[2] / "examples" / "own_world.py"
WALLS = "FishworldWalls-v0"

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding")


@pytest.fixture(autouse=True)
def _forget_example(own_registry, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("own_world", None)


@pytest.mark.parametrize(
    "env", [*BUILT_IN, f"{EXAMPLE}:{WALLS}"], ids=lambda env: env.split(":")[-1]
)
def test_every_game_conforms(env):
    fishworld.check_game(env)


def test_the_example_works_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    world = ["--env", f"{EXAMPLE}:{WALLS}", "--size", "11", "--n-walls", "3", "--episodes", "5"]
    assert main(["evaluate", "social", "--json", *world]) == 0
    times = json.loads(capsys.readouterr().out)["search_times"]
    dataset = fishworld.record("social", "walls-v0", env=WALLS, size=11, n_walls=3, episodes=5)
    assert [[-episode.rewards.sum()] for episode in dataset] == times
    assert dataset.recover_environment().unwrapped.settings.n_walls == 3


@dataclasses.dataclass(frozen=True)
class CoinSettings(fishworld.Settings):
    bias: float = fishworld.setting(0.75, "the chance of heads", (0.0, 1.0))


class Coin(fishworld.NumpyEnv):
    """Call ten tosses."""

    def __init__(self, settings, n_envs):
        super().__init__(
            settings, n_envs, spaces.Box(0, 1, (1,)), spaces.Discrete(2), step_limit=10
        )
        self.heads = np.zeros((n_envs, 1))

    def _reset(self, env, options):
        self.heads[env] = 0

    def _toss(self, env):
        return self.rngs[env].random() < self.settings.bias

    def _step(self, actions, active):
        for env in np.flatnonzero(active):
            self.heads[env] = self._toss(env)
        return actions == self.heads, np.zeros_like(active)

    def _observe(self):
        return self.heads[..., None]


def heads(observation):
    return 1


def test_a_game_with_no_fish_is_scored_by_its_return():
    fishworld.register("Coin-v0", fishworld.Game(CoinSettings, Coin, {"heads": heads}))
    fishworld.check_game("Coin-v0")
    result = fishworld.evaluate("heads", episodes=400)
    assert abs(result.mean - 7.5) < 3 * result.stderr
    assert (result.env, result.truncated, result.returns.shape) == ("Coin-v0", 0, (400,))
    with pytest.raises(ValueError, match="bias must be a number from 0 to 1"):
        gym.make("Coin-v0", bias=2)


class Unseeded(Coin):
    def _toss(self, env):
        return np.random.default_rng().random() < 0.5


class Entangled(Coin):
    def _toss(self, env):
        return super()._toss(0)


class Flat(Coin):
    def _observe(self):
        return self.heads


class Overflowing(Coin):
    def _observe(self):
        return 2 * self.heads[..., None]


@pytest.mark.parametrize(
    ("make_env", "message"),
    [
        (Unseeded, "self.rngs"),
        (Entangled, "rest of its batch"),
        (Flat, r"Flat, _observe's result .* shape \(1, 1, 1\)"),
        (Overflowing, "outside its space"),
        (lambda settings, n_envs: object(), "must return a fishworld.NumpyEnv"),
    ],
)
def test_a_broken_game_is_told_what_to_mend(make_env, message):
    fishworld.register("Broken-v0", fishworld.Game(CoinSettings, make_env))
    with pytest.raises((TypeError, ValueError), match=message):
        fishworld.check_game("Broken-v0")


def test_a_bad_registration_is_refused():
    class Undecorated(CoinSettings):
        tosses: int = fishworld.setting(3, "how many")

    with pytest.raises(TypeError, match="@dataclass"):
        fishworld.register("Bad-v0", fishworld.Game(Undecorated, Coin))
    with pytest.raises(ValueError, match="Fishworld's own"):
        fishworld.register("Fishworld-v0", fishworld.Game(CoinSettings, Coin))
