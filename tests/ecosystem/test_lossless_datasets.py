"""A dataset holds exactly what was played, whatever the spaces are."""

from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium import spaces

import fishworld

pytestmark = pytest.mark.usefixtures("own_registry")
PICTURE = np.random.default_rng(0).integers(0, 3, (32, 32, 3), np.uint8)
PICTURES = spaces.Box(0, 255, PICTURE.shape, np.uint8)


@dataclass(frozen=True)
class EchoSettings(fishworld.Settings):
    paints: bool = fishworld.setting(True, "an action is a picture, and not one number")


class Echo(fishworld.NumpyEnv):
    """It shows a picture, and rewards the sum of the action."""

    def __init__(self, settings, n_envs):
        actions = PICTURES if settings.paints else spaces.Box(0, 1, (1,), np.float32)
        super().__init__(settings, n_envs, PICTURES, actions, step_limit=3)

    def _reset(self, env, options):
        pass

    def _step(self, actions, active):
        return actions.reshape(*active.shape, -1).sum(axis=2) * 1.0, np.zeros_like(active)

    def _observe(self):
        return np.tile(PICTURE, (self.n_envs, 1, 1, 1, 1))


def first_episode(policy, **settings):
    fishworld.register("Echo-v0", fishworld.Game(EchoSettings, Echo))
    return fishworld.record(policy, "echo-v0", env="Echo-v0", episodes=2, **settings)[0]


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def test_observations_and_actions_that_look_like_images_are_not_compressed():
    episode = first_episode(lambda observation: PICTURE)
    assert np.array_equal(episode.observations, [PICTURE] * 4)
    assert np.array_equal(episode.actions, [PICTURE] * 3)


def test_a_stored_action_is_the_one_that_was_played():
    episode = first_episode(lambda observation: np.array([0.1]), paints=False)
    assert episode.actions.dtype == np.float32
    assert episode.rewards.tolist() == episode.actions[:, 0].tolist()
