import pytest

import fishworld
from tests.populations.games import GAMES


@pytest.fixture(autouse=True)
def _one_shot_games(own_registry):
    for env, game in GAMES.items():
        fishworld.register(env, game)
