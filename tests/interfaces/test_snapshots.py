"""`Simulator.snapshot` and `restore`, held against instances that were simply played on."""

import copy

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import fishworld
from fishworld import worlds, wrappers
from fishworld.errors import BadTypeError, BadValueError
from tests.interfaces.fish_worlds import CASES, random_actions

N_WORLDS = 4


def play(simulator, actions):
    return [(*simulator.step(each), simulator.searching, simulator.state()) for each in actions]


def assert_same(found, expected, order=slice(None)):
    for found_step, expected_step in zip(found, expected, strict=True):
        for found_part, expected_part in zip(found_step, expected_step, strict=True):
            np.testing.assert_array_equal(found_part, expected_part[order])


@pytest.mark.parametrize("settings", CASES)
def test_rows_go_on_as_their_instances_did_in_any_place_of_another_simulator(settings):
    original = fishworld.Simulator(N_WORLDS, autoreset=True, **settings)
    actions = random_actions(original, 70)
    original.reset(seed=0)
    observations = play(original, actions[:15])[-1][0]
    rows = original.snapshot()
    expected = play(original, actions[15:])

    order = [3, 0, 0, 2, 1]
    other = fishworld.Simulator(len(order), autoreset=True, **settings)
    other.reset(seed=99)
    play(other, actions[:30, order])
    np.testing.assert_array_equal(other.restore(rows[order]), observations[order])
    np.testing.assert_array_equal(other.snapshot(), rows[order])
    assert_same(play(other, actions[15:, order]), expected, order)


@pytest.mark.parametrize(
    "options", [{"threads": 2}, {"copy": False}, {"dtype": "float32"}, {"autoreset": True}]
)
@pytest.mark.parametrize("n_worlds", [5, 200])  # Large results are not copied, but made anew.
def test_going_back_undoes_finishing_under_every_option(options, n_worlds):
    world = {"size": 9, "max_steps": 12}
    plain = fishworld.Simulator(n_worlds, autoreset="autoreset" in options, **world)
    actions = random_actions(plain, 16)
    plain.reset(seed=0)
    play(plain, actions[:4])
    assert 0 < plain.searching.mean() < 1
    rows = plain.snapshot()
    expected = play(plain, actions[4:])

    simulator = fishworld.Simulator(n_worlds, **options, **world)
    for _ in range(2):  # The first time, it has not even been reset.
        simulator.restore(rows)
        np.testing.assert_array_equal(simulator.snapshot(), rows)
        found = [copy.deepcopy(play(simulator, [each])[0]) for each in actions[4:12]]
        assert_same(found, expected[:8])


@pytest.fixture
def simulator():
    simulator = fishworld.Simulator(2)
    simulator.reset(seed=0)
    return simulator


def test_a_snapshot_is_the_callers_own_and_a_copied_simulator_takes_it(simulator):
    rows = simulator.snapshot()
    kept = rows.copy()
    twin = copy.deepcopy(simulator)
    simulator.step(np.ones(simulator.shape, int))
    np.testing.assert_array_equal(rows, kept)
    twin.restore(np.asfortranarray(simulator.snapshot()))
    np.testing.assert_array_equal(twin.state(), simulator.state())


def test_a_change_to_any_byte_is_refused_and_changes_nothing(simulator):
    rows = simulator.snapshot()
    simulator.step(np.ones(simulator.shape, int))
    before = simulator.snapshot()
    rng = np.random.default_rng(0)
    for column in range(rows.shape[1]):
        damaged = rows.copy()
        damaged[1, column] ^= 1 << rng.integers(8)
        with pytest.raises(BadValueError, match="row 1 is no intact snapshot"):
            simulator.restore(damaged)
    np.testing.assert_array_equal(simulator.snapshot(), before)


@pytest.mark.parametrize(
    "settings", [{"size": 40}, {"max_steps": 7}, {"observe_prob": 0.5}, {"n_fish": 11}]
)
def test_rows_of_other_settings_are_refused(simulator, settings):
    other = fishworld.Simulator(2, **settings)
    other.reset(seed=0)
    with pytest.raises(BadValueError, match="other settings"):
        simulator.restore(other.snapshot())


@pytest.mark.heavy
@pytest.mark.usefixtures("own_registry")
@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_rows_are_refused_once_a_rule_has_been_edited():
    def simulator_with(cost):
        def reward(world, fish):
            return -cost

        game = worlds.variant(worlds.SEARCH, reward=reward, metric=fishworld.RETURN)
        fishworld.register("Costly-v0", game)
        return fishworld.Simulator(1, env="Costly-v0")

    first = simulator_with(1.0)
    observations = first.reset(seed=0)
    np.testing.assert_array_equal(simulator_with(1.0).restore(first.snapshot()), observations)
    with pytest.raises(BadValueError, match="other rules"):
        simulator_with(2.0).restore(first.snapshot())


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (np.zeros_like, BadValueError, "no intact snapshot"),
        (lambda rows: (rows[0] // 2 + rows[1] // 2)[None].repeat(2, 0), BadValueError, "no intact"),
        (lambda rows: rows[:, :-8], BadValueError, "cut short"),
        (lambda rows: rows[:1], BadValueError, "one row for each of the 2 instances"),
        (lambda rows: rows[0], BadValueError, "one row for each of the 2 instances"),
        (lambda rows: rows.astype(float), BadTypeError, "uint8, not of float64"),
        (lambda rows: None, BadTypeError, "uint8"),
    ],
)
def test_what_is_no_snapshot_is_refused(simulator, spoil, error, message):
    with pytest.raises(error, match=message):
        simulator.restore(spoil(simulator.snapshot()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_focal": 1, "others": lambda observation: 0}, "co-players that run in Python"),
        ({"env": "Signalling-v0"}, "only fish environments have snapshots"),
    ],
)
def test_an_environment_whose_state_lies_elsewhere_is_refused(simulator, settings, message):
    elsewhere = fishworld.Simulator(2, **settings)
    with pytest.raises(BadValueError, match=message):
        elsewhere.snapshot()
    with pytest.raises(BadValueError, match=message):
        elsewhere.restore(simulator.snapshot())


def test_what_remembers_the_episode_outside_the_rows_cannot_restore(simulator):
    rows = simulator.snapshot()
    with pytest.raises(BadValueError, match="render_mode"):
        fishworld.Simulator(2, render_mode="ansi").restore(rows)
    with pytest.raises(BadValueError, match="wrapper"):
        wrappers.UnseenMap(simulator).restore(rows)


def test_a_snapshot_needs_an_episode():
    with pytest.raises(ResetNeeded):
        fishworld.Simulator(2).snapshot()
