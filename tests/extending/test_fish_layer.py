"""Fish worlds written on the public layer: the examples, and rules that are wrong."""

import dataclasses
import inspect
import pickle
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld import registry, worlds
from fishworld.baselines.learned.policy import features_for
from fishworld.errors import DoesNotFitError, RuleError, UndersampledWarning
from fishworld.evaluation.rule_checks import check_fish_rules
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
def _forget_registrations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_REGISTRY", registry._REGISTRY.copy())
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


@pytest.mark.parametrize("name", IDS)
def test_an_example_is_short(name):
    assert len((EXAMPLES / f"{name}.py").read_text("utf-8").splitlines()) <= 70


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


NONE, BOUNDS, STAYS, DRAWS, UNSEEDED, DECOYS, HERDS, STRAYS, SLIPS, JUMPS = range(10)


@dataclasses.dataclass(frozen=True)
class FaultSettings(worlds.SearchSettings):
    fault: int = fishworld.setting(NONE, "what is wrong", (NONE, JUMPS))
    pull: float = fishworld.setting(1, "a number that has no limits and a whole default")
    drag: float = fishworld.setting(0.5, "a share whose limits are whole", (0, 1))
    den: tuple = fishworld.setting((3, 4), "no number, and so not for rules")


def faulty_steer(world, fish, move):
    fault = world.settings.fault
    if fault == BOUNDS:
        world.cells[fish.row + 1, fish.column].mud = 1
    if fault == UNSEEDED:
        return np.random.randint(4)  # noqa: NPY002
    if fault == HERDS:
        return (move + len(world.school)) % 4
    return worlds.STAY if fault == STAYS else 5 if fault == JUMPS else move


def faulty_step(world):
    world.foods[0].row += world.settings.fault == STRAYS
    world.school[0].column -= 9 * (world.settings.fault == SLIPS)
    world.state.gap = (world.foods[0].row - world.school[0].row) / 2
    world.state.gap += abs(world.foods[0].column - world.landmarks[0].column) * world.settings.pull


def faulty_is_done(world, fish):
    if world.settings.fault == DECOYS:
        return worlds.senses(world, fish, world.foods[0])
    return worlds.search.is_done(world, fish)


def faulty_observe(world, fish, view):
    worlds.search.observe(world, fish, view)
    if world.settings.fault == DRAWS:
        worlds.random_share(fish)


FAULTY = worlds.variant(
    worlds.SEARCH,
    settings=FaultSettings,
    world_fields={"gap": np.float32},
    cell_fields={"mud": np.uint8},
    steer=faulty_steer,
    step=faulty_step,
    is_done=faulty_is_done,
    observe=faulty_observe,
    only_seen=True,
    usual_search=True,
)
LINE = inspect.getsourcelines(faulty_steer)[1] + 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (BOUNDS, rf"faulty_steer \(.*test_fish_layer.py, line {LINE}\) goes out of bounds"),
        (STAYS, "add worlds.STAYED"),
        (DRAWS, "draw no random numbers"),
        (UNSEEDED, "random_below"),
        (DECOYS, "n_decoys does nothing"),
        (HERDS, "only_seen is True"),
        (STRAYS, "off the torus"),
        (SLIPS, "off the torus"),
        (JUMPS, "steer must return a move"),
    ],
)
def test_check_game_names_what_a_rule_does_wrong(fault, message):
    fishworld.register("Faulty-v0", FAULTY, size=9, n_fish=3, pull=0.0)
    with pytest.raises(RuleError, match=message):
        fishworld.check_game("Faulty-v0", fault=fault)


def test_the_same_rules_pass_without_a_fault():
    fishworld.register("Faulty-v0", FAULTY, size=9, n_fish=3, pull=0.0)
    check_fish_rules(registry.settings_for("Faulty-v0"))


def test_a_rules_sums_are_those_of_python():
    fishworld.register("Faulty-v0", FAULTY, size=9, n_fish=3, pull=0.0)
    scene = {"food": (1, 1), "decoy": (1, 4), "positions": [(5, 5)] * 3}
    for pull, gap in ((0.25, -2 + 3 * 0.25), (10.0, -2 + 3 * 10)):
        env = fishworld.parallel_env("Faulty-v0", n_focal=1, others="random", pull=pull)
        env.reset(options=scene)
        env.step({"fish_0": worlds.EAST})
        assert env.state()[4] == gap


@pytest.mark.parametrize("base", ["SEARCH", "TALK", "KINDS", "FORAGE", "FORAGE_TALK", "TRUST"])
def test_a_variant_of_any_of_our_worlds_can_be_pickled(base):
    game = worlds.variant(getattr(worlds, base), can_stay=True)
    assert pickle.loads(pickle.dumps(game)).rules.can_stay


def misspelt(world):
    world.state.hunger = 1


def allocating(world):
    world.state.steps = len(np.zeros(3))


def by_name(world):
    world.landmarks["decoy"].row = 0


def worldless(world):
    worlds.ahead(world.foods[0], worlds.EAST)


def forgetful(world, fish):  # noqa: RET503
    if fish.finished:
        return 1.0


@pytest.mark.parametrize(
    ("rule", "function", "line", "message"),
    [
        ("reset", misspelt, 1, "nothing there is named hunger.*world.state has"),
        ("step", allocating, 1, "(?s:.*)declare a field"),
        ("step", by_name, 1, "an index must be a whole number"),
        ("step", worldless, 1, "ahead does not take such arguments"),
        ("reward", forgetful, 0, "must always return a number"),
        ("is_done", misspelt, 0, r"write `def is_done\(world, fish\)`"),
    ],
)
def test_a_rule_that_cannot_be_compiled_is_named_with_its_line(rule, function, line, message):
    place = rf"{function.__name__} \(.*, line {function.__code__.co_firstlineno + line}\)"
    with pytest.raises(RuleError, match=f"{place}.*{message}"):  # noqa: PT012
        changes = {rule: function, "metric": fishworld.RETURN}
        fishworld.register("Broken-v0", worlds.variant(worlds.SEARCH, **changes))
        gym.make("Broken-v0")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": forgetful}, "variant has no 'rewards'"),
        ({"settings": worlds.ForageSettings}, "subclass of SearchSettings"),
        ({"fish_fields": {"row": int}}, "already has row"),
        ({"fish_fields": {"is_decoy": int}}, "already has is_decoy"),
        ({"world_fields": {"name": str}}, "numbers or booleans"),
        ({"fish_fields": {"energy": 10}}, "energy needs a type.*starts at 0"),
        ({"fish_fields": ["energy"]}, "fields must be like"),
        ({"parts": [worlds.Plane("food")]}, "name of its own"),
        ({"parts": worlds.Plane("shark")}, "are lists"),
        ({"landmarks": "shark"}, "are lists"),
        ({"landmarks": ["decoy"]}, "name of its own"),
        ({"words": 2}, "words must be like"),
        ({"reward": forgetful}, "Give metric=fishworld.RETURN"),
        ({"metric": "return"}, "metric must be fishworld.RETURN"),
    ],
)
def test_a_bad_declaration_is_refused(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):  # noqa: PT012
        fishworld.register("Broken-v0", worlds.variant(worlds.SEARCH, **changes))
        gym.make("Broken-v0")


def hoarding(memory, beliefs, last_move, view):
    return memory.record.hoard


def vague(memory, beliefs, last_move, view):
    return 0.5


@pytest.mark.parametrize(
    ("move", "message"),
    [(hoarding, "named hoard.*memory.record has"), (vague, "must always return a move")],
)
def test_a_script_that_cannot_be_compiled_is_named_with_its_line(move, message):
    fishworld.register(
        "Broken-v0", worlds.variant(worlds.SEARCH, scripted={"x": worlds.Script(move)})
    )
    with pytest.raises(RuleError, match=rf"{move.__name__} \(.*, line \d+\).*{message}"):
        gym.make("Broken-v0")


@dataclasses.dataclass(frozen=True)
class NoteSettings(worlds.SearchSettings):
    n_notes: int = fishworld.setting(2, "how many numbers a fish keeps", (1, 2))


def counter(memory, beliefs, last_move, view):
    notes = beliefs.notes[memory.record.belief]
    notes[1] = 0 if last_move == 4 else notes[1] + 1
    return worlds.choice(worlds.EAST, notes[1] % 3, 0)


def n_notes(settings):
    return settings.n_notes


@pytest.mark.heavy  # It compiles a world.
def test_a_script_remembers_and_speaks_and_its_indexes_are_checked():
    scripted = dict.fromkeys(worlds.SEARCH.scripted) | {
        "infotaxis": worlds.Script(counter, n_notes=2),
        "short": worlds.Script(counter, n_notes=n_notes),
    }
    game = worlds.variant(
        worlds.SEARCH, settings=NoteSettings, words={"a count": 3}, scripted=scripted
    )
    fishworld.register("Counting-v0", game, n_fish=2)
    paths = fishworld.trajectories("short", env="Counting-v0", episodes=20, max_steps=5)
    counts = [path.said[:5, :, 0].T.tolist() for path in paths if path.active[:5].sum() == 10]
    assert counts == [[[0, 1, 2, 0, 1]] * 2] * max(len(counts), 5)
    line = counter.__code__.co_firstlineno + 2
    with pytest.raises(RuleError, match=rf"counter \(.*line {line}\) goes out of bounds"):
        fishworld.check_game("Counting-v0", n_notes=1)
