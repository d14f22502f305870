import numpy as np
import pytest

import fishworld

SETTINGS = {"size": 10, "n_fish": 7, "n_focal": 5, "max_steps": 15}


@pytest.mark.parametrize("copy", [False, True])
def test_each_world_equals_a_parallel_environment_with_zeros_for_finished_fish(copy):
    simulator = fishworld.Simulator(3, autoreset=True, copy=copy, **SETTINGS)
    envs = [fishworld.parallel_env(**SETTINGS) for _ in range(3)]
    first = [list(env.reset(seed=4 + world)[0].values()) for world, env in enumerate(envs)]
    np.testing.assert_array_equal(simulator.reset(seed=4), first)
    for actions in np.random.default_rng(0).integers(0, 4, (50, 3, 5)):
        searching = simulator.searching
        report = simulator.step(np.where(searching, actions, -7))
        for world, env in enumerate(envs):
            names = env.possible_agents
            assert searching[world].tolist() == [name in env.agents for name in names]
            if env.agents:
                expected = env.step(dict(zip(names, actions[world], strict=True)))[:4]
            else:
                expected = env.reset()[0], {}, {}, {}
            for ours, theirs in zip(report, expected, strict=False):
                for fish, name in enumerate(names):
                    np.testing.assert_array_equal(ours[world, fish], theirs.get(name, 0))


def test_without_autoreset_worlds_wait_for_a_masked_reset():
    simulator = fishworld.Simulator(2, **SETTINGS)
    simulator.reset(seed=0)
    returns = sum(simulator.step(np.zeros((2, 5), int)).rewards for _ in range(20))
    assert not simulator.searching.any()
    np.testing.assert_array_equal(simulator.step(np.zeros((2, 5), int)).infos, -returns)
    observations = simulator.reset(mask=[False, True])
    assert observations.any(axis=2).tolist() == simulator.searching.tolist()
    assert simulator.searching.tolist() == [[False] * 5, [True] * 5]


def test_results_are_the_callers_own_unless_copy_is_off():
    simulator = fishworld.Simulator(8, n_fish=95)
    first = simulator.reset(seed=0)
    kept, reports = first.copy(), []
    for move in range(4):
        reports.append(simulator.step(np.full(simulator.shape, move)))
    np.testing.assert_array_equal(first, kept)
    assert [report.observations[..., -5:-1].sum((0, 1)).argmax() for report in reports] == [
        0,
        1,
        2,
        3,
    ]
    with pytest.raises(ValueError, match="read-only"):
        fishworld.Simulator(2, copy=False).reset()[:] = 0


@pytest.mark.parametrize("dtype", [None, "float32"])
def test_states_spaces_and_pictures_are_those_of_parallel_environments(dtype):
    settings = SETTINGS | {"dtype": dtype, "render_mode": "ansi"}
    simulator, env = fishworld.Simulator(3, **settings), fishworld.parallel_env(**settings)
    simulator.reset(seed=4)
    env.reset(seed=6)
    assert simulator.state_space == env.state_space
    assert simulator.observation_space == env.observation_space("fish_0")
    assert simulator.action_space == env.action_space("fish_0")
    while env.agents:
        observations = simulator.step(np.ones(simulator.shape, int)).observations
        env.step(dict.fromkeys(env.agents, 1))
        assert simulator.observation_space.contains(observations[2, 0])
        assert all(map(simulator.state_space.contains, simulator.state()))
        np.testing.assert_array_equal(simulator.state()[2], env.state(), strict=True)
        assert simulator.render(2) == env.render()
