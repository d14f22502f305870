"""`threads`, `copy=False` and the size of a batch change no result."""

import copy
import gc
import multiprocessing
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import fishworld


def played(env, n_steps=25):
    env.action_space.seed(0)
    steps = [copy.deepcopy(env.reset(seed=3))]
    for step in range(n_steps):
        steps.append(copy.deepcopy(env.step(env.action_space.sample())))
        if step == 7:
            steps.append(
                copy.deepcopy(env.reset(options={"reset_mask": np.arange(env.num_envs) % 2 > 0}))
            )
    return steps


@pytest.mark.parametrize("env_id", fishworld.ids())
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_vector_options_change_no_result(env_id, mode, monkeypatch):
    def make(**options):
        return gym.make_vec(env_id, 5, autoreset_mode=mode, max_episode_steps=6, **options)

    expected = played(make())
    for options in ({"copy": False}, {"threads": 2}, {"threads": 3, "copy": False}):
        assert data_equivalence(played(make(**options)), expected, exact=True), options
    monkeypatch.setattr("fishworld.envs.array_adapter._COPIED_BYTES", 0)
    for options in ({}, {"threads": 2}):
        assert data_equivalence(played(make(**options)), expected, exact=True), options


@pytest.mark.parametrize("autoreset", [False, True])
def test_simulator_options_change_no_result(autoreset):
    def run(**options):
        worlds = fishworld.Simulator(
            41,
            size=9,
            others={"learned-school": 2, "social": 2},
            max_steps=9,
            autoreset=autoreset,
            **options,
        )
        steps = [worlds.reset(seed=1).copy()]
        for actions in np.random.default_rng(0).integers(4, size=(22, *worlds.shape)):
            steps += [*map(np.copy, worlds.step(actions)), worlds.searching, worlds.state()]
        return [*steps, worlds.reset(mask=np.arange(41) < 30).copy()]

    expected = run(copy=False)
    assert data_equivalence(run(), expected, exact=True)
    assert data_equivalence(run(threads=2), expected, exact=True)


def test_a_bad_action_in_one_share_moves_no_other():
    env, twin = (gym.make_vec("Fishworld-v0", 4, threads=2) for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=r"instance 3 must be .* not -1"):
        env.step([0, 0, 0, -1])
    assert data_equivalence(env.step([1] * 4), twin.step([1] * 4))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_threads_work_in_a_forked_child_and_in_a_copy():
    env = gym.make_vec("Fishworld-v0", 6, threads=2)
    expected, (receiver, sender) = played(env), multiprocessing.Pipe(False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sender.send(played(env)), daemon=True
    )
    child.start()
    assert receiver.poll(60)
    assert data_equivalence(receiver.recv(), expected, exact=True)
    assert data_equivalence(played(copy.deepcopy(env)), played(gym.make_vec("Fishworld-v0", 6)))


def test_threads_end_with_their_environment():
    before = set(threading.enumerate())
    env = gym.make_vec("Fishworld-v0", 6, threads=3, copy=False)
    played(env, 2)
    started = set(threading.enumerate()) - before
    assert len(started) == 2
    del env
    time.sleep(0.05)
    gc.collect()
    for thread in started:
        thread.join(20)
        assert not thread.is_alive()


def test_views_cannot_be_written_to():
    env = gym.make_vec("Fishworld-v0", 2, copy=False)
    with pytest.raises(ValueError, match="read-only"):
        env.reset()[0][:] = 0
