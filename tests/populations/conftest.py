import pytest

import fishworld
from fishworld import registry
from tests.populations.games import GAMES


@pytest.fixture(scope="session")
def _with_one_shot_games():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_REGISTRY", registry._REGISTRY.copy())
        for env, game in GAMES.items():
            fishworld.register(env, game)
        return registry._REGISTRY


@pytest.fixture(autouse=True)
def _one_shot_games(monkeypatch, _with_one_shot_games):
    monkeypatch.setattr(registry, "_REGISTRY", _with_one_shot_games.copy())
