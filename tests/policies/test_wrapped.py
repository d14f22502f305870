"""A policy behind any wrapper scores as it does in a plain Gymnasium loop."""

import copy
import gc
import pickle
import weakref
import zlib
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence

import fishworld
from fishworld.errors import DoesNotFitError
from fishworld.wrappers import Features, UnseenMap
from tests.policies.plain import assert_as_in_a_plain_loop, plain_loop

WORLD = {"size": 11, "n_fish": 12, "max_steps": 20, "episodes": 20}


class Digest:
    """Its action depends on every byte that it has been shown."""

    state = 0

    def __call__(self, observation):
        self.state = zlib.crc32(observation.astype(np.float32).tobytes(), self.state)
        return self.state % 4


class Turning(gym.ActionWrapper):
    heading = 0  # Only a new wrapper clears it.

    def action(self, action):
        self.heading = (self.heading + action) % 4
        return self.heading


class Informed(gym.Wrapper):
    """It appends the reward and the info."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(-1e3, 1e3, (env.observation_space.shape[0] + 2,))

    def reset(self, **options):
        seen, info = self.env.reset(**options)
        return np.array([*seen, 0, *info.values()], np.float32), info

    def step(self, action):
        seen, reward, *ends, info = self.env.step(action)
        return np.array([*seen, reward, *info.values()], np.float32), reward, *ends, info


class Stumbling(gym.Wrapper):
    """It changes an action in step(), and only late in an episode."""

    moves = 0

    def step(self, action):
        self.moves += 1
        return self.env.step(3 - action if self.moves == 20 else action)


class HeadStart(gym.Wrapper):
    def reset(self, **options):
        self.env.reset(**options)
        return self.env.step(1)[::4]


def frozen_normaliser(env):
    env = wrappers.NormalizeObservation(env)
    env.obs_rms.mean[:], env.update_running_mean = 0.3, False
    return env


WRAPPERS = {
    "FrameStackObservation": lambda env: wrappers.FrameStackObservation(env, 3),
    "TimeAwareObservation": lambda env: wrappers.TimeAwareObservation(env, normalize_time=True),
    "DelayObservation": lambda env: wrappers.DelayObservation(env, 2),
    "StickyAction": lambda env: wrappers.StickyAction(env, 0.4),
    "MaxAndSkipObservation": lambda env: wrappers.MaxAndSkipObservation(env, 3),
    "NormalizeObservation": frozen_normaliser,
    "stateful actions": Turning,
    "rewards and infos": Informed,
    "a late change": Stumbling,
    "steps in reset": HeadStart,
    "ours": Features,
    "ours among others": lambda env: Turning(Informed(Features(wrappers.StickyAction(env, 0.2)))),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapper_does_what_it_does_in_a_plain_loop(name):
    policy = fishworld.policy(Digest(), wrapper=WRAPPERS[name])
    world = WORLD | ({"size": 21} if name == "steps in reset" else {})  # No fish ends in its reset.
    assert_as_in_a_plain_loop(policy, lambda env: Digest(), WRAPPERS[name], **world)


@pytest.mark.parametrize(
    ("name", "n_fish"),
    [("rewards and infos", 3), ("MaxAndSkipObservation", 2), ("steps in reset", 2)],
)
def test_it_does_so_among_the_other_fish_too(name, n_fish):
    def wrapper(env):
        return WRAPPERS[name](Turning(env))

    world, start = {"size": 31, "neighbours": "hidden"}, {"food": (0, 0)}
    others = fishworld.policy(Digest(), wrapper=wrapper)
    among = fishworld.parallel_env(n_fish=n_fish, n_focal=1, others=others, **world)
    alone, policy = wrapper(gym.make("Fishworld-v0", n_fish=1, **world)), Digest()
    among.reset(seed=0, options=start | {"positions": [(15, 15)] * n_fish})
    seen = alone.reset(options=start | {"positions": [(15, 15)]})[0]
    for _ in range(4):
        seen = alone.step(policy(seen))[0]
    for step in range(alone.unwrapped.n_world_steps):
        among.step({"fish_0": 2 * (step % 2)})
    assert among.state()[-4:-1].tolist() == alone.unwrapped._env.state()[0, 4:7].tolist()


def test_a_partners_wrapper_sees_the_partners_rewards():
    earned = []

    def noting(env):
        return wrappers.TransformReward(env, lambda reward: earned.append(reward) or reward)

    game = {"conversations": 3, "rounds": 1}
    alice = fishworld.policy(lambda seen: 1, wrapper=noting)
    bob = gym.make("SignallingDecide-v0", role="bob", partner=alice, **game)
    both = fishworld.env("SignallingDecide-v0", **game)
    bob.reset(seed=3), both.reset(seed=3), earned.clear()
    action, expected = np.linspace(-1, 1, *bob.action_space.shape, dtype=np.float32), []
    for _ in range(2):
        bob.step(action), both.step(1), both.step(action)
        expected.append(both.last()[1])
    assert earned == pytest.approx(expected)
    assert any(expected)


def test_a_change_to_the_only_action_of_a_game_counts():
    class Shy(gym.Wrapper):
        def step(self, action):
            return self.env.step(action + 5 * (action == 3))

    policy = fishworld.policy(Digest(), wrapper=Shy)
    world = {"env": "SignallingDecide-v0", "episodes": 16}
    assert_as_in_a_plain_loop(policy, lambda env: Digest(), Shy, **world)


def test_a_wrapper_with_memory_in_its_class_is_played_one_world_at_a_time():
    class Shared(Turning):
        def reset(self, **options):
            Shared.heading = 0
            return super().reset(**options)

        def action(self, action):
            Shared.heading = (Shared.heading + action) % 4
            return Shared.heading

    policy = fishworld.policy(Digest(), wrapper=Shared)
    assert (
        fishworld.evaluate(policy, **WORLD).scores[:, 0].tolist()
        == (plain_loop(lambda env: Digest(), Turning, **WORLD)[1])
    )
    with pytest.raises(DoesNotFitError, match="the wrapper of Digest share their memory"):
        fishworld.evaluate(policy, n_focal=3, **WORLD)


NOISE = np.random.default_rng(0)


def test_a_generator_in_a_wrappers_module_comes_from_the_seed():
    def noisy(env):
        return wrappers.TransformAction(env, lambda action: NOISE.integers(4), None)

    policy, before = fishworld.policy(Digest(), wrapper=noisy), NOISE.bit_generator.state
    first, again = (fishworld.evaluate(policy, n_focal=3, **WORLD).scores for _ in range(2))
    assert first.tolist() == again.tolist()
    assert NOISE.bit_generator.state == before


SKIPPING = ["MaxAndSkipObservation", "steps in reset"]


@pytest.mark.parametrize("name", [name for name in WRAPPERS if name not in SKIPPING])
def test_each_of_several_agents_has_a_wrapper_as_in_a_plain_loop(name):
    """Fish that cannot see one another each search as the first would alone."""
    policy = fishworld.policy(Digest(), wrapper=WRAPPERS[name])
    world = WORLD | {"neighbours": "hidden", "others": "random"}
    alone, several = (fishworld.trajectories(policy, n_focal=n, **world) for n in (1, 3))
    for one, three in zip(alone, several, strict=True):
        n_moves = one.active[:, 0].sum()
        assert one.moves[:n_moves, 0].tolist() == three.moves[:n_moves, 0].tolist()


@pytest.mark.parametrize("name", SKIPPING)
@pytest.mark.parametrize("several", ["n_focal", "others"])
def test_frame_skipping_is_refused_for_several_agents(name, several):
    skipping = fishworld.policy(Digest(), wrapper=WRAPPERS[name])
    policy, world = ("sweep", {"others": skipping}) if several == "others" else (skipping, {})
    with pytest.raises(DoesNotFitError, match=r"exactly one step.*repeat the action in the policy"):
        fishworld.evaluate(policy, n_focal=2, **WORLD | world | {"size": 21})


def test_frame_skipping_that_begins_late_is_refused_too():
    class Tiring(Stumbling):
        def step(self, action):
            self.moves += 1
            if self.moves == 350:
                self.env.step(action)
            return self.env.step(action)

    policy = fishworld.policy(lambda seen: 1, wrapper=Tiring)
    with pytest.raises(DoesNotFitError, match="exactly one step"):
        fishworld.evaluate(policy, n_focal=2, n_fish=2, size=99, max_steps=360, episodes=1)


def test_one_agent_of_a_mixture_may_skip_frames():
    policy = fishworld.policy(Digest(), wrapper=WRAPPERS["MaxAndSkipObservation"])
    mixed, alone = (
        fishworld.evaluate(it, **WORLD) for it in (fishworld.Mixture({policy: 1}), policy)
    )
    assert mixed.scores.tolist() == alone.scores.tolist()


class BatchDigest:
    def __call__(self, rows):
        return np.array([Digest()(row) for row in rows])


@pytest.mark.parametrize("others", ["infotaxis", "learned-school"])
@pytest.mark.parametrize("name", ["MaxAndSkipObservation", "ours among others"])
def test_a_batched_function_is_asked_about_many_environments_at_once(name, others):
    policy = fishworld.policy(BatchDigest(), wrapper=WRAPPERS[name], batched=True)
    forgetful = lambda env: lambda seen: Digest()(seen)  # noqa: E731
    assert_as_in_a_plain_loop(policy, forgetful, WRAPPERS[name], others=others, **WORLD)


def test_a_wrapper_has_the_real_environment_and_sees_the_last_step():
    lengths = []

    class Noting(gym.Wrapper):
        def step(self, action):
            assert isinstance(self.unwrapped, type(gym.make("Fishworld-v0").unwrapped))
            outcome = self.env.step(action)
            if outcome[2] or outcome[3]:
                lengths.append(outcome[4]["search_time"])
            return outcome

    result = fishworld.evaluate(
        fishworld.policy(Digest(), wrapper=Noting), **WORLD | {"episodes": 4}
    )
    assert lengths == result.scores[:, 0].tolist()


@pytest.mark.parametrize("n_focal", [1, 2])
def test_a_wrapper_can_read_the_layout(n_focal):
    def food_only(env):
        part = env.unwrapped.layout["food"]
        space = gym.spaces.Box(0, 255, (25,), np.uint8)
        return wrappers.TransformObservation(env, lambda seen: seen[part], space)

    def act(seen):
        return len(seen) // 25

    wrapped, east = (
        fishworld.evaluate(policy, n_focal=n_focal, **WORLD).scores
        for policy in (fishworld.policy(act, wrapper=food_only), lambda seen: 1)
    )
    assert wrapped.tolist() == east.tolist()


def test_co_players_that_do_not_repeat_are_never_shown_in_a_wrong_trajectory():
    def at_random(seen):
        return np.random.randint(4)  # noqa: NPY002

    policy = fishworld.policy(Digest(), wrapper=Turning)
    with pytest.raises(DoesNotFitError, match="acted differently the second time"):
        list(fishworld.trajectories(policy, others=at_random, **WORLD))
    world = WORLD | {"others": Digest(), "episodes": 4}
    times = [path.active[:, 0].sum() for path in fishworld.trajectories(policy, **world)]
    assert times == fishworld.evaluate(policy, **world).scores[:, 0].tolist()


@pytest.mark.parametrize("wrapper", [Turning, UnseenMap, Informed])
def test_an_environment_with_wrapped_others_can_be_copied(wrapper):
    env = gym.make("Fishworld-v0", others=fishworld.policy(Digest(), wrapper), n_fish=30)
    env.reset(seed=0), env.step(0)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
    first, *rest = ([each.step(1)[0] for _ in range(5)] for each in twins)
    assert data_equivalence(rest, [first, first])


def test_wrapped_others_can_be_stepped_from_any_thread_and_leave_nothing_behind():
    made = weakref.WeakSet()

    def noted(env):
        made.add(wrapped := Informed(env))
        return wrapped

    here, there = (
        gym.make("Fishworld-v0", others=fishworld.policy(Digest(), noted), n_fish=30, size=99)
        for _ in range(2)
    )
    here.reset(seed=0), there.reset(seed=0)
    with ThreadPoolExecutor(1) as pool:
        for step in range(6):
            outcome = pool.submit(there.step, 1).result() if step % 2 else there.step(1)
            assert data_equivalence(outcome, here.step(1))
    assert len(made) > 40
    del here, there
    gc.collect()
    assert len(made) == 0


class Placed(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed, options={"food": (0, 0)})


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (wrappers.NormalizeObservation, "obs_rms.*update_running_mean"),
        (lambda env: wrappers.TimeLimit(env, 5), "after 5 steps.*max_steps"),
        (Placed, "how or when an episode begins"),
        (lambda env: gym.make("Fishworld-v0"), "the environment that it is given"),
    ],
)
def test_what_cannot_be_rebuilt_is_refused(wrapper, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fishworld.evaluate(fishworld.policy(Digest(), wrapper=wrapper), **WORLD)


def test_a_policy_that_skips_frames_has_its_gains_measured():
    policy = fishworld.policy(Digest(), wrapper=WRAPPERS["MaxAndSkipObservation"])
    pond = fishworld.Scenario("pond-v0", **WORLD | {"episodes": 4})
    [score] = fishworld.benchmark(policy, scenarios=[pond]).scores.values()
    hidden = fishworld.evaluate(policy, scenario=pond, neighbours="hidden")
    assert score.controls["hidden"].scores.tolist() == hidden.scores.tolist()
