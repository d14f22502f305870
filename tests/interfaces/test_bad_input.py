import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

import fishworld

REFUSAL = (TypeError, ValueError)
MAKERS = {
    "single": lambda **settings: gym.make("Fishworld-v0", **settings),
    "vector": lambda **settings: gym.make_vec("Fishworld-v0", 2, **settings),
    "parallel": lambda **settings: fishworld.parallel_env(**{"n_focal": 2} | settings),
    "aec": lambda **settings: fishworld.env(**{"n_focal": 2} | settings),
    "simulator": lambda **settings: fishworld.Simulator(2, **{"n_focal": 1} | settings),
}
GOOD_ACTIONS = {
    "single": 1,
    "vector": [1, 2],
    "parallel": {"fish_0": 1, "fish_1": 2},
    "aec": 1,
    "simulator": [[1], [2]],
}


@pytest.mark.parametrize("interface", MAKERS)
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 4}, "size.*5 to 1,024, not 4"),
        ({"size": 10**9}, "1,024"),
        ({"size": (9, 9, 9)}, "rows, columns"),
        ({"size": "25"}, "whole number"),
        ({"sensor_range": -1}, "sensor_range"),
        ({"n_fish": 0}, "n_fish.*1 to 10,000"),
        ({"n_fish": True}, "n_fish"),
        ({"n_focal": 11}, "n_focal"),
        ({"others": "infotaxi"}, "'infotaxi'.*infotaxis"),
        ({"others": {"social": 3}}, "lists 3 fish"),
        ({"others": 3}, "a policy must be"),
        ({"max_steps": 0}, "max_steps"),
        ({"max_steps": 5, "max_cycles": 6}, "disagree"),
        ({"neighbours": "none"}, "'hidden'"),
        ({"observe_prob": float("nan")}, "observe_prob"),
        ({"n_decoys": 10}, "n_decoys"),
        ({"likelihood": [1, 2]}, "likelihood"),
        ({"n_fishes": 3}, "unknown setting 'n_fishes'"),
    ],
)
def test_an_impossible_setting_is_named(interface, settings, message):
    with pytest.raises(REFUSAL, match=message):
        MAKERS[interface](**settings)


BAD_MOVES = [-1, 4, 1.0, "1", None, True, [0, 1], 2**70]


@pytest.mark.parametrize("others", ["social", "learned-school"])
@pytest.mark.parametrize(
    ("interface", "action"),
    [
        *((interface, move) for interface in ("single", "aec") for move in BAD_MOVES),
        *(("parallel", {"fish_0": 0, "fish_1": move}) for move in BAD_MOVES),
        ("parallel", {"fish_0": 0}),
        ("parallel", {"fish_0": 0, "fish_1": 0, "shark": 0}),
        ("parallel", [0, 0]),
        *(("vector", moves) for moves in ([0, -1], [0, 4], [0.0, 1.0], [0], [[0, 1]], 1, None)),
        *(("simulator", moves) for moves in ([[0], [4]], [0, 1], [[True], [False]])),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(interface, action, others):
    env = MAKERS[interface](n_fish=60, others=others)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(REFUSAL, match="action"):
        env.step(action)
    for _ in range(4):
        steps = [each.step(GOOD_ACTIONS[interface]) for each in (env, twin)]
        assert data_equivalence(*((env.last(), twin.last()) if interface == "aec" else steps))


@pytest.mark.parametrize("interface", MAKERS)
def test_a_step_before_reset_is_refused(interface):
    with pytest.raises(ResetNeeded, match="reset"):
        MAKERS[interface]().step(GOOD_ACTIONS[interface])


def test_a_step_after_the_end_is_refused():
    env = gym.make("Fishworld-v0", size=5)
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(ResetNeeded, match="over"):
        env.step(0)


@pytest.mark.parametrize(
    "options",
    [
        {"food": (25, 0)},
        {"food": (-1, 0)},
        {"food": (1.5, 2)},
        {"positions": [(0, 0)]},
        {"food": 3},
    ],
)
def test_a_bad_scene_is_refused_and_changes_nothing(options):
    env = fishworld.parallel_env()
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match=r"\(0, 0\) to \(24, 24\)"):
        env.reset(seed=1, options=options)
    np.testing.assert_array_equal(env.state(), before)


def test_a_batch_beyond_memory_is_refused_before_allocating():
    with pytest.raises(MemoryError, match="GiB"):
        gym.make_vec("Fishworld-v0", 10**7, size=1024, n_fish=10_000)
