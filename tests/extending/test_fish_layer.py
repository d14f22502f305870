"""Fish worlds written on the public layer: the examples."""

import dataclasses
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld import registry, worlds
from fishworld.baselines.learned.inputs import features_for
from fishworld.errors import DoesNotFitError, UndersampledWarning
from fishworld.grid.layout import Layout
from fishworld.rendering.scene import Scene
from fishworld.rendering.text import draw_text

EXAMPLES = Path(__file__).parents[2] / "examples"
IDS = {
    "own_world": "FishworldWalls-v0",
    "two_foods": "FishworldTwoFoods-v0",
    "current": "FishworldCurrent-v0",
}
WALLS, TWO_FOODS, CURRENT = (f"{EXAMPLES / name}.py:{env}" for name, env in IDS.items())

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding")


@pytest.fixture(scope="module", autouse=True)
def _forget_examples(own_registry_for_module):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", sys.path.copy())
        yield
    for name in IDS:
        sys.modules.pop(name, None)


def steps(env, n_steps=80, **settings):
    """The observations, rewards and flags of twenty worlds in which all fish act at random."""
    batch = fishworld.Simulator(20, env=env, autoreset=True, **settings)
    batch.reset(seed=5)
    moves = np.random.default_rng(0).integers(4, size=(n_steps, *batch.shape))
    return [np.array(part) for part in zip(*map(batch.step, moves), strict=True)]


@pytest.mark.parametrize("observe_prob", [1.0, 0.4])
@pytest.mark.parametrize("neighbours", ["moves", "presence", "shuffled", "hidden"])
def test_without_walls_the_example_is_fishworld(neighbours, observe_prob):
    world = {"size": 12, "n_fish": 30, "n_focal": 24, "n_decoys": 2}
    world |= {"neighbours": neighbours, "observe_prob": observe_prob}
    (seen, *rest), ours = steps(WALLS, n_walls=0, **world), steps("Fishworld-v0", **world)
    for mine, expected in zip([seen[..., :155], *rest], ours, strict=True):
        assert_array_equal(mine, expected)
    assert not seen[..., 155:].any()


def test_walls_are_sensed_drawn_and_never_entered():
    env = fishworld.parallel_env(WALLS, n_walls=20, render_mode="ansi")
    env.reset(seed=1)
    walls = env.state()[-625:].reshape(25, 25)
    for _ in range(30):
        seen = env.step(dict.fromkeys(env.agents, 2))[0]
        places = env.state()[4:44].reshape(10, 4)[:, :2]
        assert not walls[*places.T].any()
        for name, view in seen.items():
            around = np.roll(walls, 2 - places[int(name[5:])], (0, 1))[:5, :5]
            assert_array_equal(view[env.layout["walls"]], around.ravel())
    assert env.render().count("#") > walls.sum() > 50


def test_a_learners_inputs_hold_the_walls_turned_with_its_view():
    settings = registry.settings_for(WALLS)
    view = np.zeros((3, 180), np.uint8)
    view[[0, 1, 2], [150 + worlds.NORTH, 150 + worlds.NORTH, 150 + worlds.EAST]] = 1
    view[[1, 2], [155 + 7, 155 + 13]] = 1  # The cell ahead of each.
    inputs, _ = features_for(settings, "map", 3)(view, np.arange(3))
    assert np.flatnonzero(inputs[0] != inputs[1]).tolist() == [inputs.shape[1] - 25 + 7]
    assert_array_equal(inputs[1, -25:], inputs[2, -25:])


def test_the_features_wrapper_turns_the_walls_too():
    env, n_seen = fishworld.Simulator(40, env=WALLS, n_fish=1), 0
    wrapped = fishworld.wrappers.Features(fishworld.Simulator(40, env=WALLS, n_fish=1))
    env.reset(seed=0), wrapped.reset(seed=0)
    east = np.full(env.shape, worlds.EAST)  # That is to the right, for a fish that faces north.
    for seen, inputs in zip(env.step(east)[0][:, 0], wrapped.step(east)[0][:, 0], strict=True):
        if seen[150 + worlds.EAST]:
            assert_array_equal(inputs[-29:-4], np.rot90(seen[155:].reshape(5, 5)).ravel())
            n_seen += seen[155:].any()
    assert n_seen > 5


def test_shipped_fish_play_in_a_variant_as_at_home():
    home = fishworld.evaluate("learned-map", episodes=30)
    away = fishworld.evaluate("learned-map", env=WALLS, n_walls=0, episodes=30)
    assert_array_equal(away.samples, home.samples)


@pytest.mark.heavy
def test_a_fish_that_learned_of_walls_needs_them(tmp_path):
    fishworld.train(tmp_path, env=WALLS, steps=2000, n_envs=16, minibatch=256, workers=1)
    assert fishworld.evaluate(tmp_path, episodes=5, max_steps=20).env == "FishworldWalls-v0"
    with pytest.raises(DoesNotFitError, match="reads walls"):
        fishworld.evaluate(tmp_path, env="Fishworld-v0", episodes=5)


def test_a_baseline_that_is_turned_aside_is_not_taken_for_several_fish():
    env = gym.make(registry.lookup(WALLS).id, size=9)
    act, times = fishworld.baselines.make("infotaxis", 0, env=env), []
    for seed in range(300):
        (seen, info), flags = env.reset(seed=seed), [False]
        while not any(flags):
            seen, _, *flags, info = env.step(act(seen))
        times.append(info["search_time"])
    assert times.count(1) > 10

    school = fishworld.parallel_env(WALLS)
    one, seen = fishworld.baselines.make("infotaxis", 0, env=school), school.reset(seed=0)[0]
    seen = school.step({agent: one(view) for agent, view in seen.items()})[0]
    with pytest.raises(ValueError, match="several in turn"):
        [one(view) for view in seen.values()]


def test_fish_that_are_stuck_behind_walls_do_not_pass_for_informative():
    with pytest.warns(UndersampledWarning):
        analysis = fishworld.analyse("infotaxis", env=WALLS, episodes=2000, workers=1)
    assert analysis.truncated > 0
    assert analysis.information.mean / 2 < analysis.null.mean < 4 * analysis.null.stderr


def test_either_of_two_foods_ends_a_search():
    env = fishworld.parallel_env(TWO_FOODS, n_fish=3, render_mode="ansi")
    env.reset(options={"food": [(0, 3), (12, 15)], "positions": [(0, 0), (12, 12), (6, 6)]})
    assert env.render().split("┘")[0].count("F") == 2
    seen, _, terminated, *_ = env.step(dict.fromkeys(env.agents, worlds.EAST))
    assert list(terminated.values()) == [True, True, False]
    assert [np.flatnonzero(view[:25]).tolist() for view in seen.values()] == [[14], [14], []]


@pytest.mark.heavy
def test_the_current_pushes_as_often_as_it_says():
    batch = fishworld.Simulator(2000, env=CURRENT, n_fish=2, strength=0.3, size=100)
    downstream = batch.reset(seed=0)[..., batch.layout["current"]].argmax(axis=-1)
    seen = batch.step((downstream + 2) % 4).observations
    pushed = seen[..., batch.layout["last_move"]].argmax(axis=-1) == downstream
    assert abs(pushed.mean() - 0.3) < 3 * np.sqrt(0.21 / pushed.size)


def test_a_picture_names_a_landmark_its_plane_and_a_compass():
    parts = [worlds.Plane("shark"), worlds.Compass("alarm"), worlds.Entries("hunger")]
    layout, view = Layout(2, parts), np.zeros(185, np.uint8)
    view[[155, 181, 184]] = 1, 3, 7
    scene = dataclasses.replace(
        Scene.seen_in(view[:155], Layout(2), (9, 9)), landmarks={"shark": (0, 0)}
    )
    text = draw_text(scene.with_parts(view, layout), np.ones((9, 9)))
    assert "alarm N0 E3 S0 W0, hunger 7" in text
    assert "# shark, as sensed  S shark" in text


def test_a_table_of_ones_own_is_what_plays():
    def east(observation):
        return 1

    table = {**worlds.SEARCH.scripted, "sweep": east, "east": east}
    fishworld.register("Mine-v0", dataclasses.replace(worlds.SEARCH, scripted=table))
    world = {"env": "Mine-v0", "episodes": 8, "max_steps": 40, "n_fish": 3, "groups": True}
    one, other = (fishworld.evaluate(n, others=n, **world).groups[n] for n in ("east", "sweep"))
    assert_array_equal(one.samples, other.samples)
