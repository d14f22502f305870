"""A result depends on a policy's behaviour, the settings and the seed, and on nothing else."""

import copy
import functools
import importlib
import inspect
import pickle
import random
import sys
import threading

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from numpy.testing import assert_array_equal

import fishworld
from fishworld.errors import DoesNotFitError, PolicyError


def times(policy, **options):
    return fishworld.evaluate(policy, **{"episodes": 20} | options).search_times


def mow(moves):
    return np.where(moves % 25 >= 20, 2, 1)


class Mower:
    """`sweep`, as a user would write it."""

    moves = 0

    def act(self, observation):
        self.moves = np.where(observation[-1], 0, self.moves + 1)
        return int(mow(self.moves))

    __call__ = act


class BatchMower:
    moves = 0

    def __call__(self, rows):
        self.moves = np.where(rows[:, -1], 0, self.moves + 1)
        return mow(self.moves)


class MowerPolicy(fishworld.Policy):
    def start(self, settings, n_rows, seed):
        moves = np.zeros(n_rows, int)

        def act(batch):
            moves[:] = np.where(batch.first, 0, moves + 1)
            return mow(moves)

        return act


def closure():
    moves = 0

    def act(observation):
        nonlocal moves
        moves = 0 if observation[-1] else moves + 1
        return int(mow(moves))

    return act


MOVED_EAST = np.eye(155, dtype=np.uint8)[151]
FORMS = {
    "object": Mower,
    "method": lambda: Mower().act,
    "partial": lambda: functools.partial(Mower.act, Mower()),
    "lambda": lambda: (lambda mower: lambda observation: mower(observation))(Mower()),
    "closure": closure,
    "batch": BatchMower,
    "Policy": MowerPolicy,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n_focal", [1, 10])
def test_every_form_of_one_policy_scores_alike(form, n_focal):
    policy, expected = FORMS[form](), times("sweep", n_focal=n_focal)
    assert_array_equal(times(policy, n_focal=n_focal, workers=1), expected)
    for _ in range(7 * callable(policy)):
        policy(MOVED_EAST[None] if form == "batch" else MOVED_EAST)
    assert_array_equal(times(policy, n_focal=n_focal, workers=2), expected)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_can_be_the_other_fish(form):
    world = {"n_fish": 25, "episodes": 6}
    expected = times("planner", others="sweep", **world)
    assert_array_equal(times("planner", others=FORMS[form](), **world), expected)
    assert_array_equal(times("planner", others={FORMS[form](): 4, "sweep": 20}, **world), expected)

    envs = [
        gym.make_vec("Fishworld-v0", 2, n_fish=25, max_steps=30, others=each)
        for each in (FORMS[form](), "sweep")
    ]
    assert data_equivalence(*(env.reset(seed=1) for env in envs))
    for _ in range(40):
        assert data_equivalence(*(env.step([0, 3]) for env in envs))


def test_the_callers_object_is_never_changed():
    mower = Mower()
    times(mower, episodes=2)
    assert vars(mower) == {}


class Wanderer:
    def __init__(self, draw):
        self.draw = draw

    def __call__(self, observation):
        assert observation.ndim == 1
        return self.draw(4)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: np.random.default_rng().integers,
        lambda: random.Random().randrange,
        lambda: (lambda space: lambda _: space.sample())(gym.spaces.Discrete(4)),
        lambda: lambda n: np.random.randint(n),  # noqa: NPY002
    ],
)
def test_randomness_comes_from_the_seed_and_differs_between_fish(draw):
    world = {"n_fish": 2, "n_focal": 2, "episodes": 8, "size": 11}
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_array_equal(times(Wanderer(draw()), **world), times(Wanderer(draw()), **world))
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002

    env = fishworld.parallel_env(n_fish=3, n_focal=1, others=Wanderer(draw()), size=99)
    env.reset(seed=0, options={"food": (0, 0), "positions": [(50, 50)] * 3})
    moves = np.array([(env.step({"fish_0": 0}), env.state()[[10, 14]])[1] for _ in range(30)])
    assert (moves[:, 0] != moves[:, 1]).any()


def test_a_batched_function_follows_later_updates_in_an_environment():
    heading = [0]
    env = fishworld.parallel_env(
        n_fish=2, n_focal=1, others=lambda rows: np.full(len(rows), heading[0])
    )
    env.reset(seed=0, options={"food": (0, 0), "positions": [(12, 12)] * 2})
    for heading[0] in (1, 2):
        env.step({"fish_0": 0})
        assert env.state()[10] == heading[0]


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def pickled_by_value(value):
    return pickle.loads(cloudpickle.dumps(value))


@pytest.mark.parametrize(
    ("others", "copier"),
    [
        (closure, copy.deepcopy),
        (Mower, pickled),
        (closure, pickled_by_value),
        (lambda: Wanderer(np.random.default_rng().integers), pickled),
        (lambda: fishworld.policy(BatchMower()), pickled),
    ],
)
def test_a_copied_environment_goes_on_alone(others, copier):
    env = gym.make("FishworldCrowd-v0", others=others(), n_fish=30)
    env.reset(seed=2)
    env.step(0)
    twin = copier(env)
    assert data_equivalence(*([each.step(1)[0] for _ in range(24)] for each in (twin, env)))


MEMORY = Mower()
RNG = np.random.default_rng(0)


def with_a_global(observation):
    return MEMORY(observation)


def wander(observation):
    return RNG.integers(4)


class Wander:
    def __call__(self, observation):
        return RNG.integers(4)


class WithAGlobal:
    def __call__(self, observation):
        return MEMORY(observation)


ENV = gym.Env()
ENV.action_space = gym.spaces.Discrete(4)


def sample_an_action(observation):
    return ENV.action_space.sample()


def with_a_default(observation, mower=Mower()):  # noqa: B008
    return mower(observation)


def test_a_default_argument_is_each_agents_own():
    assert_array_equal(times(with_a_default, n_focal=10), times("sweep", n_focal=10))


def test_closures_that_share_a_variable_still_share_it_in_a_copy():
    moves = 0

    def count(observation):
        nonlocal moves
        moves = 0 if observation[-1] else moves + 1

    def act(observation, again=True):
        if again:
            return act(observation, again=False)
        count(observation)
        return int(mow(moves))

    assert_array_equal(times(act, n_focal=10), times("sweep", n_focal=10))


@pytest.mark.parametrize("n_focal", [1, 2])
@pytest.mark.parametrize("policy", [wander, Wander(), sample_an_action])
def test_a_modules_generator_is_seeded_and_left_as_it_was(policy, n_focal):
    before = RNG.bit_generator.state
    assert_array_equal(*(times(policy, size=9, n_focal=n_focal) for _ in range(2)))
    assert RNG.bit_generator.state == before


class InClass:
    moves = 0

    def __call__(self, observation):
        InClass.moves = 0 if observation[-1] else InClass.moves + 1
        return int(mow(InClass.moves))


MOVES = 0


class Reader:
    def move(self):
        return int(mow(MOVES))


def counts_for_a_method(observation):
    global MOVES
    MOVES = 0 if observation[-1] else MOVES + 1
    return Reader().move()


@pytest.mark.parametrize("policy", [InClass(), WithAGlobal(), with_a_global, counts_for_a_method])
def test_memory_that_copies_share_is_played_in_the_plain_loop(policy):
    assert_array_equal(times(policy), times("sweep"))
    paths = (fishworld.trajectories(each, episodes=3) for each in (policy, "sweep"))
    assert data_equivalence(*([path.positions for path in some] for some in paths))


def test_shared_memory_that_matters_late_is_noticed():
    class Late:
        def __call__(self, observation):
            Late.moves = 0 if observation[-1] else Late.moves + 1
            return 2 if Late.moves % 150 >= 145 else 1

    world = {"size": (10, 150), "n_fish": 1}
    assert_array_equal(times(Late(), **world), times("sweep", **world))


def test_a_stepped_environment_refuses_shared_memory_but_not_learning():
    def play(others, learn=lambda: None):
        worlds = fishworld.Simulator(2, n_focal=1, others=others, autoreset=True)
        worlds.reset(seed=0)
        for _ in range(300):
            worlds.step(np.ones(worlds.shape, int)), learn()

    class Learner:
        move = 0

        def __call__(self, observation):
            return Learner.move % 4

    play(Learner(), lambda: setattr(Learner, "move", Learner.move + 1))
    with pytest.raises(DoesNotFitError, match="share their memory"):
        play(InClass())


def from_entropy(observation):
    return np.random.default_rng().integers(4)


def test_randomness_beyond_our_reach_is_played_in_the_plain_loop():
    assert times(from_entropy, size=9, episodes=4).shape == (4, 1)


def test_what_takes_both_and_remembers_is_called_for_each_other_fish():
    def either():
        moves = 0

        def act(seen):
            nonlocal moves
            moves = 0 if seen[..., -1].any() else moves + 1
            return np.full(seen.shape[:-1], mow(moves))

        return act

    def state(others):
        worlds = fishworld.Simulator(8, n_focal=1, others=others, autoreset=True)
        worlds.reset(seed=0)
        for step in range(60):
            worlds.step(np.full(worlds.shape, mow(step)))
        return worlds.state()

    for others in (either(), functools.partial(either())):
        assert_array_equal(state(others), state(Mower()))


def test_an_installed_modules_memory_serves_one_agent_only(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(folder)
    sources = {
        "dice": "import numpy\nrng = numpy.random.default_rng()\n"
        "def roll(): return rng.integers(4)",
        "installed": "import dice\nmemory = []\ndef act(seen):\n    memory.append(0)\n"
        "    return dice.roll() if len(memory) % 3 else 1",
    }
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
    act = importlib.import_module("installed").act
    assert times(act, size=11).shape == (20, 1)
    with pytest.raises(
        DoesNotFitError, match=r"remembers earlier episodes.*an object's attributes"
    ):
        times(act, n_focal=4, size=11)
    del sys.modules["installed"], sys.modules["dice"]


@pytest.mark.parametrize("n_focal", [1, 2])
def test_a_scripts_variables_are_shared_as_any_modules_are(n_focal):
    script = {"__name__": "a_script", "mow": mow}
    source = inspect.getsource(Reader) + inspect.getsource(counts_for_a_method)
    exec(source, script)
    if n_focal == 1:
        assert_array_equal(times(script["counts_for_a_method"]), times("sweep"))
    else:
        with pytest.raises(DoesNotFitError, match="share their memory"):
            times(script["counts_for_a_method"], n_focal=n_focal)


ROWS = BatchMower()


def batch_with_a_global(rows):
    return ROWS(rows)


def test_large_weights_do_not_shrink_a_batch():
    def policy(weights):
        return lambda rows: np.random.randint(4, size=len(rows[:, 0])) + int(weights[0])  # noqa: NPY002

    assert_array_equal(*(times(policy(np.zeros(n)), episodes=600, size=7) for n in (1, 10**6)))


def test_a_mix_keeps_two_policies_of_one_name():
    result = fishworld.evaluate("sweep", episodes=2, others={(lambda _: 1): 4, (lambda _: 2): 5})
    assert list(result.settings["others"].values()) == [4, 5]


@pytest.mark.parametrize(
    ("policy", "options", "error", "message"),
    [
        (WithAGlobal(), {"n_focal": 2}, DoesNotFitError, "share their memory.*fishworld.Policy"),
        ("sweep", {"others": InClass()}, DoesNotFitError, "InClass share their memory"),
        (InClass(), {"others": InClass(), "n_fish": 2}, DoesNotFitError, "share their memory"),
        (with_a_global, {"n_focal": 2}, DoesNotFitError, "share their memory"),
        (batch_with_a_global, {}, DoesNotFitError, "share their memory"),
        ("sweep", {"others": {InClass(): 1, InClass(): 1}, "n_fish": 3}, DoesNotFitError, "share"),
        (from_entropy, {"n_focal": 2, "size": 9}, DoesNotFitError, "no seed reaches"),
        (
            functools.partial(lambda lock, seen: 0, threading.Lock()),
            {},
            DoesNotFitError,
            "cannot copy",
        ),
        (Mower(), {"deterministic": True}, ValueError, "deterministic cannot apply to a function"),
        ("sweep", {"deterministic": True}, ValueError, "deterministic cannot apply"),
        (Mower, {}, TypeError, r"Mower\(\)"),
        (lambda seen: "north", {}, PolicyError, "episode 0.*not 'north'"),
        ("sweep", {"others": lambda seen: 1 // int(seen[-1])}, PolicyError, "the others, Zero"),
        (lambda seen: 1.0, {}, PolicyError, "not 1.0"),
    ],
)
def test_what_cannot_keep_the_promise_is_refused(policy, options, error, message):
    with pytest.raises(error, match=message):
        times(policy, **options)


def test_a_memory_of_an_earlier_batch_is_named():
    used = BatchMower()
    used(np.stack([MOVED_EAST] * 7))
    with pytest.raises(PolicyError, match="pass a new one"):
        times(used)


def test_batched_is_taken_at_the_users_word():
    def either(seen):
        return np.full(seen.shape[:-1], seen.ndim)

    east, south = (times(lambda seen, move=move: move, max_steps=30) for move in (1, 2))
    assert_array_equal(times(either, max_steps=30), east)
    assert_array_equal(times(fishworld.policy(either, batched=True), max_steps=30), south)


def test_a_benchmark_goes_on_past_a_policy_that_cannot_start():
    class Unready(fishworld.Policy):
        def __init__(self):
            self.name = "mine"

        def start(self, settings, n_rows, seed):
            raise KeyError("weights")

    outcome = fishworld.benchmark(Unready(), "sweep", scenarios=["alone-v0"], episodes=4)
    assert "KeyError: 'weights'" in outcome.failures["mine", "alone-v0"]
    assert list(outcome.scores) == [("sweep", "alone-v0")]


def test_shared_memory_is_played_plainly_wherever_a_policy_is_taken(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    world = {"episodes": 3, "max_steps": 40}

    def uses(policy, name):
        dataset = fishworld.record(policy, f"{name}-v0", **world)
        table = fishworld.benchmark({"it": policy}, scenarios=["alone-v0"], **world)
        return (
            [episode.actions for episode in dataset],
            next(iter(table.scores.values())).seen.scores,
            times(fishworld.Mixture({policy: 1, "planner": 1}), max_steps=40),
            times("planner", others=policy, n_fish=2, **world),
        )

    assert data_equivalence(uses(InClass(), "shared"), uses(Mower(), "own"))


@pytest.mark.parametrize("others", [{"random": 4, "infotaxis": 5}, {"learned-school": 9}])
def test_in_the_plain_loop_the_others_can_play_to_their_end(others):
    how = {"others": others, "groups": True, "episodes": 6, "size": 9}
    mine, ours = (
        fishworld.evaluate(policy, **how).groups for policy in (lambda seen: 1, Eastwards())
    )
    assert mine.keys() == ours.keys() > {"focal"}
    for name in mine:
        assert_array_equal(mine[name].scores, ours[name].scores)


class Eastwards(fishworld.Policy):
    def start(self, settings, n_rows, seed):
        return lambda batch: np.ones(n_rows, int)


def test_a_partner_with_memory_in_its_class_plays_one_game_at_a_time():
    class Counter:
        turns = 0

        def __call__(self, observation):
            assert observation.ndim == 1
            holder = Counter if self.in_class else self
            holder.turns += 1
            return holder.turns % 2

    shared, own = Counter(), Counter()
    shared.in_class, own.in_class = True, False
    # Each episode has two turns, so a plain loop leaves the class's count even.
    game = {"env": "SignallingDecide-v0", "role": "bob", "rounds": 2, "episodes": 8}
    assert_array_equal(
        *(fishworld.evaluate("trusting", partner=each, **game).scores for each in (shared, own))
    )
