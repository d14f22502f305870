"""A user's function keeps the values that it was given with, and its mistakes raise errors."""

import importlib
import inspect
import pickle
import subprocess
import sys

import gymnasium as gym
import loky
import numba
import numpy as np
import pytest

import fishworld
from fishworld import worlds
from fishworld.errors import RuleError
from fishworld.kernels.cache import _UNTRACEABLE, _fingerprint
from fishworld.kernels.compiler import kernel, type_of
from fishworld.kernels.rule import Rule

FIELDS = [
    ("byte", np.uint8),
    ("short", np.int16),
    ("count", np.uint64),
    ("flag", np.bool_),
    ("single", np.float32),
    ("path", np.int8, 3),
]
PLACES = ("byte", "short", "count", "flag", "single", "path", "view", "slice", "pair", "fill")
STEPS = (3, 5)


def compiled(rule):
    return kernel(lambda record, view, where, value: rule(record, view, where, value))


def blank():
    return np.zeros(1, FIELDS)[0], np.zeros(4, np.uint8)


def store(record, view, where, value):
    if where == 0:
        record.byte = value
    elif where == 1:
        record["short"] = value
    elif where == 2:
        record.count = value
    elif where == 3:
        record.flag = value
    elif where == 4:
        record.single = value
    elif where == 5:
        record.path[1] = value
    elif where == 6:
        view[where - 4] = value
    elif where == 7:
        view[1:3] = value
    elif where == 8:
        view[1:3] = (value, value)
    else:
        view.fill(value)


STORE = compiled(Rule(store, "the rule step", checked=True))
LIMITS = dict.fromkeys(PLACES, (0, 255)) | {"short": (-(2**15), 2**15 - 1), "path": (-128, 127)}
LIMITS |= {"flag": (0, 1), "count": (0, 2**64 - 1)}


@pytest.mark.parametrize("place", [place for place in PLACES if place != "single"])
def test_a_value_is_stored_exactly_or_refused(place):
    lowest, highest = LIMITS[place]
    line = store.__code__.co_firstlineno + 2 * PLACES.index(place) + 2
    integers = [-(2**15) - 1, -(2**15), -129, -128, -1, 0, 1, 2, 127, 128, 255, 256, 2**15, 2**40]
    for value in (*integers, *map(float, integers), 0.5, -0.5, 1e30, np.inf, np.nan):
        record, view = blank()
        if lowest <= value <= highest and value % 1 == 0:
            STORE(record, view, PLACES.index(place), value)
            stored = record[place] if place in record.dtype.names else view
            assert value in np.ravel(stored)
            assert np.any(stored) == bool(value)
        else:
            with pytest.raises(RuleError, match=rf"rule step, store \(.*line {line}\).*not fit"):
                STORE(record, view, PLACES.index(place), value)
            assert not any(record.tobytes() + view.tobytes())


def test_a_single_may_be_rounded_but_not_overflow():
    record, view = blank()
    STORE(record, view, 4, 0.1)
    assert record["single"] == np.float32(0.1)
    with pytest.raises(RuleError, match="does not fit the field single"):
        STORE(record, view, 4, 1e40)


def plain(view, index):
    return view[index]


@worlds.helper
def marked(view, index):
    return view[index]


@numba.njit
def jitted(view, index):
    return view[index]


def index(record, view, where, value):
    if where == 0:
        return view[value]
    if where == 1:
        return record.path[value + 0]
    if where == 2:
        return STEPS[value]
    if where == 3:
        return plain(view, value)
    if where == 4:
        return marked(view, value)
    if where == 5:
        return jitted(view, value)
    worlds.show_way(view, value, 1, 1)
    return 0


INDEX = compiled(Rule(index, "the rule reward", checked=True))


@pytest.mark.parametrize(
    ("where", "culprit"), list(enumerate(["index"] * 3 + ["plain", "marked", "jitted", "show_way"]))
)
def test_an_index_out_of_bounds_names_the_rule_and_the_function(where, culprit):
    INDEX(*blank(), where, 0)
    for value in (4, -9, 2**40):
        with pytest.raises(RuleError, match=rf"rule reward, {culprit} \(.*out of bounds") as raised:
            INDEX(*blank(), where, value)
        assert f"index ({__file__}" in str(pickle.loads(pickle.dumps(raised.value)))


def subtract(record, view, where, value):
    record.short = view[0] - view[1]


def test_a_difference_of_two_bytes_fits_a_signed_field():
    record, view = blank()
    view[:2] = 2, 5
    compiled(Rule(subtract, "the rule step", checked=True))(record, view, 0, 0)
    assert record["short"] == -3


def divide(record, view, where, value):
    record.short = 7
    if where:
        record.short //= value
    return record.short % value


@pytest.mark.parametrize(("where", "remainder"), [(0, 3), (1, 1)])
def test_a_whole_number_cannot_be_divided_by_zero(where, remainder):
    step = compiled(Rule(divide, "the rule step", checked=True))
    assert step(*blank(), where, 4) == remainder
    line = divide.__code__.co_firstlineno + 4 - where
    with pytest.raises(RuleError, match=rf"line {line}\) divides a whole number by zero"):
        step(*blank(), where, 0)


def test_unchecked_rules_wrap_round():
    record, view = blank()
    compiled(Rule(store, "the rule step", checked=False))(record, view, 0, 300)
    assert record["byte"] == 44


FILES = {
    "prices": "import numpy as np\nCOST = 1\nTABLE = np.array([0, 10])\n",
    "pricing": """
import numba, prices
from prices import TABLE
EXTRA = 100

@numba.njit("int64(int64)")
def extra(value):
    return EXTRA + 0.5

def price():
    return prices.COST + TABLE[1]

def reward(record, view, where, value):
    return price() + extra(0) + view[value]
""",
}


@pytest.fixture
def pricing(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("pricing")
    for name in FILES:
        del sys.modules[name]


def test_a_rule_keeps_the_values_that_stood_when_it_was_made(pricing):
    first = Rule(pricing.reward, "the rule reward", checked=True)
    pricing.prices.COST, pricing.TABLE[1], pricing.EXTRA = 2, 20, 200
    second = Rule(pricing.reward, "the rule reward", checked=True)
    pricing.price = lambda: 7
    third = Rule(pricing.reward, "the rule reward", checked=True)
    pricing.EXTRA = 0
    kernels = [compiled(rule) for rule in (first, second, third)]
    assert [each(*blank(), 0, 0) for each in kernels] == [111, 222, 207]
    assert not any(_UNTRACEABLE in _fingerprint(each, ()) for each in kernels)


def test_a_rule_is_the_same_in_a_process_that_lacks_its_module(pricing):
    pricing.prices.COST = 3
    rule = Rule(pricing.reward, "the rule reward", checked=True)
    pricing.prices.COST = 4
    assert pickle.loads(pickle.dumps(rule)) == rule
    worker = """
import pickle, sys, numpy as np
from fishworld.kernels.compiler import kernel
rule = pickle.load(sys.stdin.buffer)
print(kernel(lambda view: rule(0, view, 0, 0))(np.zeros(1, np.uint8)))
"""
    assert (
        int(subprocess.check_output([sys.executable, "-c", worker], input=pickle.dumps(rule)))
        == 113
    )


def test_a_rule_that_has_moved_keeps_its_cache_key_and_names_its_new_line():
    def made(file, n_blank_lines):
        namespace = {"__name__": file}
        source = "\n" * n_blank_lines + "def moved(record, view, where, value):\n  view[value] = 1"
        exec(compile(source, f"{file}.py", "exec"), namespace)
        return compiled(Rule(namespace["moved"], "the rule step", checked=True))

    keys = set()
    for file, n_blank_lines in (("here", 0), ("there", 5)):
        step = made(file, n_blank_lines)
        with pytest.raises(RuleError, match=rf"moved \({file}.py, line {n_blank_lines + 2}\)"):
            step(*blank(), 0, 9)
        keys.add(_fingerprint(step, ()))
    assert len(keys) == 1


def test_a_helper_may_be_defined_after_its_rule_is_given():
    def early(record, view, where, value):
        return late()

    rule = Rule(early, "the rule reward", checked=True)
    with pytest.raises(RuleError, match=r"early .* uses late, which is not defined"):
        rule(0, 0, 0, 0)

    def late():
        return 6

    assert compiled(rule)(*blank(), 0, 0) == 6


def test_a_variant_freezes_its_rules_scripts_and_declarations():
    count = 2
    game = worlds.variant(
        worlds.SEARCH,
        parts=lambda settings: [worlds.Entries("age", count)],
        words=lambda settings: {"a call": count},
        reward=lambda world, fish: count,
        scripted={"mine": worlds.Script(lambda memory, beliefs, last_move, view: count)},
        metric=fishworld.RETURN,
    )
    count = 3
    for each in (game, pickle.loads(pickle.dumps(game))):
        assert each.rules.parts[-1](None) == [worlds.Entries("age", 2)]
        assert each.rules.words(None) == {"a call": 2}
        assert each.rules.functions.reward(None, None) == 2
        assert each.scripted["mine"].script.move(None, None, 0, None) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("own_registry")
def test_registering_ones_own_id_again_is_quiet():
    for n_fish in (2, 3):
        fishworld.register("Again-v0", worlds.SEARCH, n_fish=n_fish)
    assert fishworld.registry.settings_for("Again-v0").n_fish == 3
    assert gym.spec("Again-v0").kwargs == {"env": "Again-v0"}


@pytest.mark.usefixtures("own_registry")
def test_a_promise_is_tested_although_no_rule_has_changed():
    with pytest.raises(ValueError, match="a fish cannot stay"):
        worlds.variant(worlds.SEARCH, can_stay=True, usual_search=True)
    fishworld.register("Promised-v0", worlds.variant(worlds.FORAGE, only_seen=True))
    with pytest.raises(RuleError, match="only_seen is True"):
        fishworld.check_game("Promised-v0")


def test_memoised_types_are_numbas():
    square = np.zeros((3, 3))
    constant = square.copy()
    constant.flags.writeable = False
    packed, padded = (np.zeros(2, np.dtype("i8, i8", align=align)) for align in (False, True))
    values = [square, square.T, square[::2], square[0], constant, square.astype("f4"), packed]
    values += [padded, 1, 2**63, 1.0, True, None, (1, square), (1.0, square)]
    assert [type_of(value) for value in values * 2] == [numba.typeof(value) for value in values * 2]


WORLD = """
from dataclasses import dataclass
import fishworld
from fishworld import worlds

COST = 1.0

@dataclass(frozen=True)
class Settings(worlds.SearchSettings):
    pass

def reward(world, fish):
    return -COST

def register():
    game = worlds.variant(worlds.SEARCH, settings=Settings, reward=reward, metric=fishworld.RETURN)
    fishworld.register("Costly-v0", game)

register()
"""


@pytest.mark.usefixtures("own_registry")
def test_a_worker_plays_the_parents_rules_and_not_those_of_its_own_import(tmp_path, monkeypatch):
    def rewards(settings):
        games = settings.game, fishworld.game(settings.env)
        return [game.rules.functions.reward(None, None) for game in games]

    (tmp_path / "costly.py").write_text(WORLD, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    costly = importlib.import_module("costly")
    costly.COST = 5.0
    costly.register()
    costly.COST = 9.0
    with loky.ProcessPoolExecutor(1) as pool:
        in_worker = pool.submit(rewards, fishworld.registry.settings_for("Costly-v0")).result()
    assert in_worker == [-5.0, -5.0]


def calling(rule):
    """A user's rule that does nothing but call one of ours."""
    n_arguments = len(inspect.signature(rule).parameters)
    return {
        1: lambda world: rule(world),
        2: lambda world, fish: rule(world, fish),
        3: lambda world, fish, view: rule(world, fish, view),
        4: lambda world, fish, other, view: rule(world, fish, other, view),
    }[n_arguments]


@pytest.mark.heavy  # It compiles an environment.
@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize("env", ["FishworldKinds-v0", "FishworldForage-v0", "FishworldTrust-v0"])
def test_our_rules_pass_the_checks_and_play_alike_under_them(env):
    ours = fishworld.registry.lookup(env)
    rules = {
        name: calling(rule)
        for name, rule in ours.game.rules.functions._asdict().items()
        if rule is not None
    }
    game = worlds.variant(ours.game, metric=ours.game.metric, **rules)
    fishworld.register("Checked-v0", game, **ours.defaults)
    batches = [fishworld.Simulator(8, env=each, autoreset=True) for each in (env, "Checked-v0")]
    assert np.array_equal(*(batch.reset(seed=0) for batch in batches))
    space, shape = batches[0].action_space, batches[0].shape
    sizes = space.nvec if space.shape else space.n
    for actions in np.random.default_rng(0).integers(sizes, size=(600, *shape, *space.shape)):
        for part, checked_part in zip(*(batch.step(actions) for batch in batches), strict=True):
            assert np.array_equal(part, checked_part)
