"""The world of unlike fish. Unless a test is heavy, it needs only the kernels of `check_game`."""

import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld import baselines
from fishworld.papers.similarity import against_my_food
from fishworld.protocols import SKIP
from fishworld.registry import settings_for
from fishworld.rendering import palette
from tests.kinds.plain import World

KINDS = "FishworldKinds-v0"
NORTH, EAST, SOUTH, WEST = range(4)


def times(policy, env=KINDS, **world):
    return fishworld.evaluate(policy, env=env, **{"episodes": 60, "workers": 1} | world).samples


@pytest.mark.parametrize(
    ("shape", "sensor_range", "n_fish"),
    [
        ((9, 14), 2, 12),
        ((11, 13), 2, 70),
        ((12, 70), 2, 270),
        pytest.param((7, 9), 1, 40, marks=pytest.mark.heavy),
    ],
)
def test_both_kinds_see_what_the_plain_rules_say(shape, sensor_range, n_fish):
    rng, n_decoys, tags_seen = np.random.default_rng(0), n_fish // 3, set()
    # Decoys that are moved from outside have rows, in which their observations can be checked.
    others = {lambda observation: 0: n_decoys}
    world = {"size": shape, "sensor_range": sensor_range, "n_fish": n_fish, "n_decoys": n_decoys}
    settings = settings_for(KINDS, n_focal=n_fish - n_decoys, others=others, **world)
    env, only = settings.game.make_env(settings, 1), np.ones(1, bool)
    out = env.new_timestep()
    food, decoy, *positions = rng.integers(0, shape, (n_fish + 2, 2)).tolist()
    plain = World(shape, sensor_range, food, decoy, positions, n_decoys)
    env.reset(only, {"food": food, "decoy": decoy, "positions": positions})
    env.observe(only, out)
    for _ in range(6):
        for fish in np.flatnonzero(env.active()):
            np.testing.assert_array_equal(out.observations[fish], plain.observation(fish))
            tags_seen |= set(out.observations[fish, env.layout["tags"]].tolist())
        moves = rng.integers(4, size=n_fish)
        plain.step(dict(enumerate(moves)))
        env.step(moves, out, SKIP, False)
        assert (~env.tracks().present[0]).tolist() == list(map(plain.found, range(n_fish)))
    assert tags_seen == {0, 1, 2}


@pytest.mark.parametrize(
    "control", [{"observe_prob": 0.5}, {"neighbours": "presence"}, {"neighbours": "hidden"}]
)
def test_just_the_noticed_cells_are_tagged(control):
    worlds = fishworld.Simulator(20, env=KINDS, **control)
    seen = worlds.reset(seed=0)
    counts = seen[..., worlds.layout["neighbours"]].reshape(20, 48, 5, 25).sum(axis=2)
    np.testing.assert_array_equal(seen[..., worlds.layout["tags"]] > 0, counts > 0)


def test_an_unnoticed_stranger_leaves_no_tag_on_a_shared_cell():
    env = gym.make(KINDS, n_fish=3, observe_prob=0.5)
    scene = {"food": (20, 20), "decoy": (15, 15), "positions": [(5, 5)] * 3}
    tags = [env.reset(seed=seed, options=scene)[0][155 + 12] for seed in range(600)]
    assert np.bincount(tags) / 600 == pytest.approx([0.25, 0.25, 0.5], abs=0.06)


@pytest.mark.parametrize("similarity", [0, 0.3, 1])
def test_the_kinds_share_a_cell_with_the_probability_of_their_similarity(similarity):
    worlds = fishworld.Simulator(4000, env=KINDS, n_fish=2, similarity=similarity)
    worlds.reset(seed=0)
    food, decoy = np.split(worlds.state()[:, :4], 2, axis=1)
    error = np.sqrt(similarity * (1 - similarity) / 4000)
    assert (food == decoy).all(axis=1).mean() == pytest.approx(similarity, abs=3 * error)


@pytest.mark.parametrize(("similarity", "decoy"), [(1, [3, 4]), (0, [1, 2])])
def test_a_decoy_that_is_placed_by_hand_stays_there(similarity, decoy):
    env = fishworld.parallel_env(env=KINDS, similarity=similarity)
    env.reset(seed=0, options={"food": (1, 2), "decoy": decoy})
    assert env.state()[:4].tolist() == [1, 2, *decoy]


def test_tags_change_no_trajectory():
    np.testing.assert_array_equal(times("planner"), times("planner", tags=False))
    np.testing.assert_array_equal(times("planner"), times("discerning", tags=False))
    tagged, plain = (gym.make(KINDS, tags=tags).reset(seed=3)[0] for tags in (True, False))
    assert (len(tagged), len(plain)) == (180, 155)
    np.testing.assert_array_equal(tagged[:155], plain)


def test_with_no_similarity_it_is_the_search_world_with_decoys():
    expected = times("planner", "FishworldCrowd-v0", n_decoys=47)
    np.testing.assert_array_equal(times("planner", similarity=0), expected)


@pytest.mark.parametrize("name", ["planner", "discerning"])
def test_with_full_similarity_each_fish_is_the_planner_without_decoys(name):
    expected = times("planner", "FishworldCrowd-v0", episodes=200)
    np.testing.assert_array_equal(times(name, similarity=1, episodes=200), expected)


def test_a_discerning_fish_gains_from_tags_and_needs_only_its_observations():
    world = {"similarity": 0, "episodes": 400}
    gains = times("planner", **world) - times("discerning", **world)
    assert gains.mean() > 3 * gains.std() / 20
    outside = baselines.make("discerning", env=KINDS)
    np.testing.assert_array_equal(times(outside), times("discerning"))


@pytest.mark.parametrize("similarity", [0, 0.9])
def test_a_stranger_that_vanishes_draws_a_discerning_fish_only_if_they_are_similar(similarity):
    """A fish that was swimming east, beside it, is gone."""
    first, second = np.zeros((2, 200, 180), np.uint8)
    first[:, 154] = second[:, 150 + SOUTH] = 1
    first[:, 25 * (1 + EAST) + 13], first[:, 155 + 13] = 1, 2
    fish = baselines.make("discerning", env=KINDS, similarity=similarity, n_fish=10, seed=0)
    fish(first)
    assert (fish(second) == (EAST if similarity else SOUTH)).all()


def test_the_gains_take_tags_away_with_the_neighbours():
    def follower(observation):
        return EAST if observation[155:].any() else NORTH

    world = {"size": 9, "n_fish": 12, "n_focal": 3, "max_steps": 20}
    scenario = fishworld.Scenario("few", KINDS, episodes=30, **world)
    policies = {"follower": follower, "blind": lambda observation: NORTH}
    follows, blind = fishworld.benchmark(policies, scenarios=[scenario], workers=1).rows
    assert follows["social_gain"] == pytest.approx(blind["search_time"] - follows["search_time"])
    assert follows["social_gain"] != 0 == blind["social_gain"]


def test_the_first_kind_is_focal_wherever_many_agents_act():
    def n_agents(**settings):
        return len(fishworld.parallel_env(env=KINDS, **settings).possible_agents)

    assert [n_agents(), n_agents(n_fish=7), n_agents(n_decoys=0)] == [48, 4, 95]
    assert [n_agents(others="sweep", n_decoys=5), n_agents(others={"sweep": 90})] == [90, 5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"similarity": 1.01}, "similarity must be a number from 0 to 1"),
        ({"similarity": float("nan")}, "similarity"),
        ({"tags": "kinds"}, "tags"),
        ({"n_fish": "many"}, "n_fish"),
        ({"n_decoys": 95}, "n_decoys"),
        ({"n_focal": 49}, r"n_decoys \(at most n_fish - n_focal\)"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fishworld.Simulator(10**7, env=KINDS, **settings)


def test_pictures_and_text_show_the_kinds_and_a_player_sees_them_only_by_tags():
    def has_purple(picture):
        return (picture == palette.rgb(palette.PURPLE)).all(axis=-1).any()

    scene = {"food": (20, 20), "decoy": (15, 15), "positions": [(5, 5), (5, 6), (5, 3)]}
    for tags in (True, False):
        env = gym.make(KINDS, n_fish=3, tags=tags, render_mode="ansi")
        observation, _ = env.reset(seed=0, options=scene)
        assert env.render().splitlines()[6][7:14] == "x + ● o"
        player = fishworld.game(KINDS).player(env.unwrapped.settings, False)
        player.see(observation)
        assert has_purple(player.picture("")) == tags
    env = gym.make(KINDS, n_fish=3, render_mode="rgb_array")
    env.reset(seed=0, options=scene)
    row = env.render()[100:120]
    assert (has_purple(row[:, 60:80]), has_purple(row[:, 120:140])) == (True, False)


@pytest.mark.parametrize("similarity", [0, 0.6])
def test_the_figure_expects_the_counts_that_decoys_give_against_the_food(similarity):
    """The paths of decoys in this world, against the formula on a lone fish in the search world."""
    world = {"size": 7, "episodes": 3000, "workers": 1}
    alone = fishworld.analyse("infotaxis", n_fish=1, **world).counts.sum(axis=0)
    counts = np.zeros((4, 7, 7))
    kinds = {"env": KINDS, "n_fish": 2, "similarity": similarity, "groups": True}
    for path in fishworld.trajectories("infotaxis", **kinds, **world):
        moved = path.moves[:, 1] < 4
        offsets = (path.food[moved] - path.positions[moved, 1] + 3) % 7
        np.add.at(counts, (path.moves[moved, 1], *offsets.T), 1)
    expected = against_my_food(alone, similarity) * counts.sum() / alone.sum()
    assert ((counts - expected) ** 2 / expected).mean() < 2
    assert ((counts - counts.mean()) ** 2 / expected).mean() > 3 * similarity
