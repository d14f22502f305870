import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld.errors import BadActionError, BadTypeError, BadValueError, TooLargeError
from tests.forage.plain import FORAGE, STAY, Forage


@pytest.mark.parametrize(
    "settings",
    [
        {"size": 9, "portions": 30},
        {"size": (6, 11), "n_fish": 3, "portions": 7.5, "shared_reward": 0.3},
        {"size": (8, 5), "n_fish": 40, "portions": 400, "shared_reward": 1},
        {"size": 5, "n_fish": 1, "portions": 1},
    ],
)
def test_a_plain_model_agrees_step_for_step(settings):
    simulator = fishworld.Simulator(1, env=FORAGE, max_steps=150, **settings)
    observations, rng = simulator.reset(seed=5), np.random.default_rng(0)
    plain, n_fish = Forage(simulator.settings, simulator.state()[0]), simulator.shape[1]
    n_patches = 0
    for step in range(1, 151):
        np.testing.assert_array_equal(observations[0], [*map(plain.observation, range(n_fish))])
        actions = rng.integers(7, size=n_fish).clip(max=STAY)
        observations, rewards, terminated, truncated, _ = simulator.step([actions])
        state = simulator.state()[0]
        assert rewards[0] == pytest.approx(plain.step(actions, state[:2]))
        assert state[:3].tolist() == [*plain.food, plain.left]
        assert not terminated.any()
        assert (truncated == (step == 150)).all()
        n_patches += plain.is_new
    assert n_patches > 3


@pytest.mark.parametrize("shared_reward", [0, 0.4, 1])
def test_rewards_sum_to_the_portions_removed(shared_reward):
    simulator = fishworld.Simulator(20, env=FORAGE, size=9, shared_reward=shared_reward)
    simulator.reset(seed=0)
    earned, n_emptied = np.zeros(20), np.zeros(20)
    for actions in np.random.default_rng(0).integers(5, size=(200, *simulator.shape)):
        observations, rewards, _, _, eaten = simulator.step(actions)
        earned += rewards.sum(axis=1)
        n_emptied += observations[:, 0, 154]
    assert earned == pytest.approx(100 * n_emptied + 100 - simulator.state()[:, 2])
    assert earned == pytest.approx(eaten.sum(axis=1))
    assert n_emptied.min() > 0


def gulping_sweeps(n_worlds, steps, **settings):
    """The rewards of fish that search as `sweep` does and stay on the patch: [step, world]."""
    simulator = fishworld.Simulator(n_worlds, env=FORAGE, n_focal=1, max_steps=steps, **settings)
    sweep, rewards = fishworld.baselines.make("sweep", 0), []
    observations = simulator.reset(seed=1)
    for _ in range(steps):
        moves = sweep(observations[..., :155])
        actions = np.where(observations[..., :25].any(axis=-1), STAY, moves)
        observations, earned, *_ = simulator.step(actions)
        rewards.append(earned[:, 0])
    return np.array(rewards)


def test_a_lone_sweep_eats_at_the_exact_rate():
    rates = gulping_sweeps(400, 2000, n_fish=1)[500:].mean(axis=0)
    # It finds a patch in 58.08 moves, and the 100 portions then take 50 gulps.
    assert rates.mean() == pytest.approx(100 / (58.08 + 50), abs=3 * rates.std() / 20)


def test_with_an_endless_patch_a_sweep_returns_its_exact_mean_among_any_co_players():
    settings = {"env": FORAGE, "n_focal": 1, "n_fish": 3, "portions": 1e9}
    simulator = fishworld.Simulator(625, others={"sly": 1, "scrounger": 1}, **settings)
    for world in range(625):
        scene = {"food": divmod(world, 25), "positions": [(0, 0), (3, 9), (20, 4)]}
        observations = simulator.reset(seed=0, mask=np.arange(625) == world, options=scene)
    sweep = fishworld.baselines.make("sweep", 0)
    for _ in range(500):
        moves = sweep(observations[..., :155])
        actions = np.where(observations[..., :25].any(axis=-1), STAY, moves)
        observations, *_, eaten = simulator.step(actions)
    assert eaten.mean() == pytest.approx(884.80, abs=1e-9)


def test_a_far_splash_is_capped_and_a_scrounger_still_arrives():
    env = fishworld.parallel_env(FORAGE, size=(700, 9), n_fish=2, portions=1e6)
    observations, _ = env.reset(options={"food": (300, 1), "positions": [(300, 1), (0, 8)]})
    scrounger = fishworld.baselines.make("scrounger", size=(700, 9))
    observations, *_ = env.step(scrounger(observations))
    assert observations["fish_1"][155:].tolist() == [1, 0, 2, 255, 0]
    assert observations["fish_0"][12] == 255
    for _ in range(305):
        observations, rewards, *_ = env.step(scrounger(observations))
    assert rewards == {"fish_0": 2, "fish_1": 2}


def test_patches_fall_evenly_and_whatever_the_fish_do():
    cells = []
    for action in (0, STAY):
        simulator = fishworld.Simulator(50, env=FORAGE, size=5, n_fish=1, portions=1)
        simulator.reset(seed=0)
        cells.append([])
        for _ in range(100):
            simulator.step(np.full((50, 1), action))
            cells[-1].append(simulator.state()[:, :2] @ (5, 1))
    np.testing.assert_array_equal(*cells)
    counts = np.bincount(np.ravel(cells[0]).astype(int), minlength=25)
    assert ((counts - 200) ** 2 / 200).sum() < 52  # Chi-squared's 99.9th percentile.


def test_hidden_neighbours_still_splash():
    env = fishworld.parallel_env(FORAGE, n_fish=3, neighbours="hidden")
    env.reset(options={"food": (0, 0), "positions": [(0, 1), (0, 2), (5, 20)]})
    observations, *_ = env.step(dict.fromkeys(env.agents, STAY))
    assert not observations["fish_0"][25:150].any()
    assert observations["fish_2"][156:].tolist() == [5, 5, 0, 0]


def test_only_an_episodes_first_observation_begins_it():
    simulator = fishworld.Simulator(1, env=FORAGE, size=5, n_fish=2, portions=1)
    begins = fishworld.game(FORAGE).begins
    assert begins(simulator.settings, simulator.reset(seed=0)[0]).all()
    observations = simulator.step([[0, STAY]]).observations[0]
    assert observations[:, 154].all()
    assert not begins(simulator.settings, observations).any()


def test_a_world_that_is_over_waits_with_zeros():
    simulator = fishworld.Simulator(1, env=FORAGE, size=5, n_fish=2, max_steps=1)
    simulator.reset(seed=0)
    assert simulator.step([[0, STAY]]).truncated.all()
    *zeros, eaten = simulator.step([[9, 9]])
    assert not any(each.any() for each in zeros)
    assert eaten.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"portions": 0}, BadValueError),
        ({"portions": float("nan")}, BadValueError),
        ({"portions": "many"}, BadTypeError),
        ({"shared_reward": 1.5}, BadValueError),
        ({"n_decoys": 1}, BadTypeError),
        ({"likelihood": np.ones((4, 25, 25))}, BadTypeError),
    ],
)
def test_bad_settings_are_refused_by_name(settings, error):
    with pytest.raises(error, match=next(iter(settings))):
        gym.make(FORAGE, **settings)


def test_bad_actions_and_sizes_are_refused():
    env = gym.make(FORAGE)
    env.reset(seed=0)
    for action in (-1, 5):
        with pytest.raises(BadActionError, match=r"4 \(stay\)"):
            env.step(action)
    with pytest.raises(TooLargeError):
        fishworld.Simulator(10**7, env=FORAGE, n_fish=10_000)


def test_it_keeps_the_protocol():
    fishworld.check_game(FORAGE)
