import pytest

import fishworld
from tests.ecosystem.samples import BRIEF_TRAINING, SMALL


@pytest.fixture(scope="session")
def trained_fish(tmp_path_factory):
    return fishworld.train(tmp_path_factory.mktemp("fish"), **SMALL, **BRIEF_TRAINING)[0]


@pytest.fixture(scope="session")
def trained_alice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alice")
    return fishworld.train(folder, env="Signalling-v0", **BRIEF_TRAINING)[0]
