import numpy as np
import pytest

import fishworld
from fishworld.baselines import decide
from tests.forage.plain import FORAGE, STAY, Forage, offset, towards

NAMES = list(fishworld.game(FORAGE).scripted)


def returns(policy, episodes, **settings):
    return fishworld.evaluate(policy, env=FORAGE, episodes=episodes, workers=1, **settings)


def first_among(policy, n_scroungers, episodes):
    others = {"scrounger": n_scroungers, "producer": 9 - n_scroungers}
    return returns(policy, episodes, others=others)


@pytest.mark.parametrize("name", NAMES)
def test_a_forager_chooses_alike_outside_a_world_and_inside(name):
    settings = {"size": (14, 17), "n_fish": 6, "portions": 25, "observe_prob": 0.8}
    names = {"peeker" if name == "producer" else "producer": 2, name: 3}
    policies = {fishworld.game(FORAGE).scripted[each]: count for each, count in names.items()}
    inside, outside = (
        fishworld.Simulator(4, env=FORAGE, others=others, **settings)
        for others in (names, policies)
    )
    for simulator in (inside, outside):
        simulator.reset(seed=3)
    for actions in np.random.default_rng(0).integers(5, size=(300, 4, 1)):
        for simulator in (inside, outside):
            simulator.step(actions)
        np.testing.assert_array_equal(inside.state(), outside.state())


@pytest.mark.parametrize("name", ["producer", "scrounger", "peeker", "sly"])
def test_a_forager_does_what_its_description_says(name):
    simulator = fishworld.Simulator(1, env=FORAGE, size=15, n_fish=4, portions=40)
    observations = simulator.reset(seed=2)[0]
    plain = Forage(simulator.settings, simulator.state()[0])
    ours, rest = (fishworld.baselines.make(each, 0, size=15) for each in (name, "producer"))
    age, knows, n_checked = 0, False, 0
    for _ in range(500):
        age, knows = (1, False) if plain.is_new else (age + 1, knows)
        knows |= name in ("scrounger", "peeker") and plain.splash and plain.actions[0] == STAY
        feeding = [plain.food in plain.square(fish) for fish in range(4)]
        watched = any(feeding[n] and plain.positions[n] in plain.square(0) for n in (1, 2, 3))
        approach = towards(*offset(plain.positions[0], plain.food, plain.shape))
        action = ours(observations[0])
        if feeding[0]:
            assert action == (approach if name == "sly" and not watched else STAY)
        elif knows:
            assert action == approach
        else:
            assert (action == STAY) == (name == "scrounger" or (name == "peeker" and age % 6 == 0))
        n_checked += feeding[0]
        actions = [action, *rest(observations[1:])]
        observations = simulator.step([actions]).observations[0]
        plain.step(actions, simulator.state()[0, :2])
    assert n_checked > 20


def test_sly_returns_to_a_patch_that_it_has_lost_from_view():
    on_the_patch, after_moving_north = np.zeros((2, 160), np.uint8)
    on_the_patch[[12, 154]] = after_moving_north[150] = 1
    sly = fishworld.baselines.make("sly")
    assert [sly(on_the_patch), sly(after_moving_north)] == [0, 2]


def test_short_calls_change_nothing(monkeypatch):
    def play():
        envs = fishworld.Simulator(3, env=FORAGE, n_focal=1, others="peeker")
        envs.reset(seed=0)
        for _ in range(40):
            envs.step(np.zeros((3, 1), int))
        return envs.state().tolist(), returns("sly", 3, max_steps=60).mean

    whole = play()
    monkeypatch.setattr(decide, "WORK_PER_CALL", 2**17)
    assert play() == whole


def test_nobody_gains_by_switching_at_six_scroungers():
    assert first_among("scrounger", 5, 600).mean > first_among("producer", 5, 600).mean + 8
    assert first_among("producer", 6, 600).mean > first_among("scrounger", 6, 600).mean + 5


def test_hiding_helps_only_among_scroungers():
    assert first_among("sly", 6, 500).mean > first_among("producer", 6, 500).mean + 12
    assert first_among("sly", 0, 500).mean < first_among("producer", 0, 500).mean - 5
