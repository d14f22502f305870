"""A result depends on a policy's behaviour, the settings and the seed, and on nothing else."""

import copy
import functools
import random
import threading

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
def test_chance_comes_from_the_seed_and_differs_between_fish(draw):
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


def test_a_copied_environment_does_not_share_a_closures_memory():
    env = gym.make("FishworldCrowd-v0", others=closure(), n_fish=30)
    env.reset(seed=2)
    env.step(0)
    twin = copy.deepcopy(env)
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


def test_a_function_takes_its_modules_variables_with_it():
    before = vars(MEMORY).copy()
    assert_array_equal(times(with_a_global, n_focal=10), times("sweep", n_focal=10))
    assert vars(MEMORY) == before


@pytest.mark.parametrize("policy", [wander, Wander()])
def test_a_modules_generator_is_seeded_and_left_as_it_was(policy):
    before = RNG.bit_generator.state
    assert_array_equal(times(policy, size=9), times(policy, size=9))
    assert RNG.bit_generator.state == before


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
        (
            functools.partial(lambda lock, seen: 0, threading.Lock()),
            {},
            DoesNotFitError,
            "cannot copy",
        ),
        (Mower(), {"deterministic": True}, ValueError, "deterministic cannot apply to a function"),
        ("sweep", {"deterministic": True}, ValueError, "deterministic cannot apply"),
        (Mower, {}, TypeError, r"Mower\(\)"),
        (lambda seen: "north", {}, PolicyError, "world 0.*not 'north'"),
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
