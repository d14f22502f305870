import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.features import Features
from fishworld.envs.making import make_env
from fishworld.registry import settings_for
from fishworld.training.env_batch import EnvBatch
from fishworld.training.settings import TrainingSettings
from fishworld.training.vec_env import SlotVecEnv

REWARD_SCALE = 0.02
BEGINNING = 125
"""The input that holds the "none" flag."""


def rollout(settings, n_steps):
    batch = EnvBatch(make_env(settings, 32), settings, TrainingSettings(inputs="unseen"))
    env = SlotVecEnv([batch], REWARD_SCALE)
    env.act = lambda inputs: np.zeros(len(inputs), int)
    env.seed(0)
    inputs = env.reset()
    for _ in range(n_steps):
        before, (inputs, *rest) = inputs.copy(), env.step(np.zeros(32, int))
        yield before, *rest


def test_no_finished_fish_reaches_the_learner():
    n_free = 0
    for inputs, rewards, dones, _ in rollout(
        settings_for("Fishworld-v0", size=11, n_focal=10, max_steps=6), 200
    ):
        assert inputs.any(axis=1).all()
        # Only a fish that began beside the food goes unpaid, and it ends at once.
        free = rewards == 0
        assert (inputs[free, BEGINNING] == 1).all()
        assert dones[free].all()
        assert rewards[~free] == pytest.approx(-REWARD_SCALE)
        n_free += free.sum()
    assert n_free > 50


def test_timeouts_are_marked_for_bootstrapping_and_finds_are_not():
    # Straight on for six steps covers 5 of the 11 columns, whole.
    endings = [
        info
        for _, _, dones, infos in rollout(
            settings_for("Fishworld-v0", size=11, n_focal=1, max_steps=6), 600
        )
        for done, info in zip(dones, infos, strict=True)
        if done
    ]
    assert np.mean([info["TimeLimit.truncated"] for info in endings]) == pytest.approx(
        6 / 11, abs=0.03
    )
    assert not any(
        info["terminal_observation"][BEGINNING] for info in endings if info["TimeLimit.truncated"]
    )


@pytest.mark.parametrize("kind", ["raw", "unseen", "belief"])
def test_turning_the_whole_scene_changes_no_input(kind):
    rng, settings = np.random.default_rng(0), settings_for("Fishworld-v0", n_fish=40)
    cells, moves = rng.integers(0, 9, (41, 2)), rng.integers(0, 4, (4, 40))
    cells[0] = 17, 17
    lasts = []
    for turns in range(4):
        env, look = fishworld.parallel_env(n_fish=40), Features(settings, kind, 1)
        observations, _ = env.reset(options={"food": cells[0], "positions": cells[1:]})
        look(observations["fish_0"][None], np.array([0]))
        for row in (moves + turns) % 4:
            observations = env.step(dict(zip(env.possible_agents, row, strict=True)))[0]
            inputs, _ = look(observations["fish_0"][None], np.array([0]))
        lasts.append(inputs)
        cells = cells[:, ::-1] * (1, -1) % 25
    assert lasts[0][0, :100].sum() > 2
    np.testing.assert_allclose(lasts[1:], [lasts[0]] * 3, atol=1e-4)
