"""Rules, scripts and declarations of a fish world that are wrong, or could easily be."""

import dataclasses
import inspect
import pickle

import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld import registry, worlds
from fishworld.errors import RuleError
from fishworld.evaluation.rule_checks import check_fish_rules

pytestmark = pytest.mark.usefixtures("own_registry_for_module")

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
        (BOUNDS, rf"faulty_steer \(.*test_bad_rules.py, line {LINE}\) goes out of bounds"),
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


def test_a_helper_that_cannot_be_compiled_is_named_with_its_rule():
    def step(world):
        by_name(world)

    fishworld.register("Broken-v0", worlds.variant(worlds.SEARCH, step=step))
    line = by_name.__code__.co_firstlineno + 1
    with pytest.raises(RuleError, match=rf"by_name \(.*line {line}\), which step .*whole number"):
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


@pytest.mark.parametrize(
    "settings",
    [{"shared_reward": 0.5}, {"observe_prob": 0.5}, {"n_decoys": 9}, {"size": 5}, {"max_steps": 1}],
)
def test_our_search_keeps_its_promises_under_other_settings(settings):
    check_fish_rules(registry.settings_for("Fishworld-v0", n_focal=1, **settings))
