import copy
import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from fishworld.envs.single import FishworldEnv
from tests.ids import WORLDS


@pytest.mark.parametrize("env_id", WORLDS)
def test_gymnasiums_checker_passes(env_id, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gym.make(env_id).unwrapped)


def test_the_spec_survives_json():
    env = gym.make("Fishworld-v0", size=(9, 12), others={"social": 4, "random": 5})
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.unwrapped.settings == env.unwrapped.settings


def trajectory(env, actions):
    steps = []
    for action in actions:
        steps.append(env.step(action))
        if np.ndim(action) == 0 and any(steps[-1][2:4]):
            steps.append(env.reset())
    return steps


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("n_worlds", [(), (3,)])
def test_a_copy_in_mid_episode_carries_on_alike(clone, n_worlds):
    others = {"infotaxis": 6, "social": 6, "planner": 6, "random": 6, "learned-school": 5}
    settings = {"size": 13, "n_fish": 30, "others": others, "observe_prob": 0.8}
    env = (gym.make_vec if n_worlds else gym.make)("Fishworld-v0", *n_worlds, **settings)
    actions = np.random.default_rng(0).integers(0, 4, (200, *n_worlds))
    env.reset(seed=1)
    trajectory(env, actions[:5])
    twin = clone(env)
    assert data_equivalence(trajectory(twin, actions), trajectory(env, actions), exact=True)


def test_unseeded_copies_share_no_stream():
    env = gym.make("FishworldCrowd-v0")
    twins = [copy.deepcopy(env), copy.deepcopy(env)]
    firsts = [[twin.reset()[0] for _ in range(5)] for twin in twins]
    assert not np.array_equal(*firsts)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("others", ["infotaxis", "social", "learned-school"])
def test_the_native_vector_equals_sync_vector(mode, others):
    settings = {"size": (8, 11), "max_steps": 9, "others": others}
    native = gym.make_vec("Fishworld-v0", 5, autoreset_mode=mode, **settings)
    sync = gym.make_vec("Fishworld-v0", 5, "sync", {"autoreset_mode": mode}, **settings)

    def both(call):
        ours, theirs = call(native), call(sync)
        assert data_equivalence(ours, theirs, exact=True)
        return ours

    both(lambda env: env.reset(seed=3))
    endings = np.zeros(2, int)
    for step, actions in enumerate(np.random.default_rng(0).integers(0, 4, (80, 5))):
        _, _, terminated, truncated, _ = both(lambda env: env.step(actions))  # noqa: B023
        endings += terminated.sum(), truncated.sum()
        ended = terminated | truncated
        if mode is AutoresetMode.DISABLED and ended.any():
            both(lambda env: env.reset(options={"reset_mask": ended}))  # noqa: B023
        if step == 40:
            both(lambda env: env.reset(seed=[9, None, 7, None, 9]))
    assert endings.min() > 3


def test_a_vector_environment_hands_out_fresh_arrays():
    env = gym.make_vec("FishworldCrowd-v0", 4)
    env.reset(seed=0)
    first = env.step([0] * 4)
    kept = copy.deepcopy(first)
    env.step([1] * 4)
    assert data_equivalence(first, kept, exact=True)


@pytest.mark.parametrize("context", multiprocessing.get_all_start_methods())
def test_async_vector_equals_the_native_one(context):
    native = gym.make_vec("Fishworld-v0", 2)
    workers = gym.make_vec("fishworld:Fishworld-v0", 2, "async", {"context": context})
    actions = np.random.default_rng(0).integers(0, 4, (30, 2))
    expected = [native.reset(seed=0), *trajectory(native, actions)]
    assert data_equivalence([workers.reset(seed=0), *trajectory(workers, actions)], expected)
    workers.close()


class Subclass(FishworldEnv):
    def __init__(self, **settings):
        super().__init__(n_fish=1, **settings)


@pytest.mark.parametrize("limit", [30, 700])
@pytest.mark.parametrize(
    "make",
    [
        lambda n: gym.make("FishworldSolo-v0", size=12, max_episode_steps=n),
        lambda n: gym.make(gym.make("FishworldSolo-v0", size=12, max_episode_steps=n).spec),
        lambda n: gym.make(EnvSpec("Mine-v0", Subclass, max_episode_steps=n), size=12),
        lambda n: gym.make(EnvSpec("Mine-v0", lambda: gym.make("FishworldSolo-v0", size=12)), n),
        lambda n: Subclass(size=12, max_episode_steps=n),
    ],
    ids=["keyword", "spec", "subclass", "nested", "direct"],
)
def test_a_step_limit_holds_however_it_arrives(make, limit):
    env = make(limit)  # The default here is 576.
    env.reset(seed=0, options={"food": (8, 8), "positions": [(0, 0)]})
    assert [any(env.step(1)[2:4]) for _ in range(limit)] == [False] * (limit - 1) + [True]


def test_a_registered_wrappers_limit_is_not_its_worlds():
    spec = EnvSpec("Trials-v0", lambda: gym.Wrapper(gym.make("FishworldSolo-v0", size=12)))
    env = gym.make(spec, max_episode_steps=700)
    env.reset(seed=0, options={"food": (8, 8), "positions": [(0, 0)]})
    assert [env.step(1)[3] for _ in range(576)] == [False] * 575 + [True]


@pytest.mark.parametrize("env_id", ["FishworldCrowd-v0", "Signalling-v0"])
@pytest.mark.parametrize("seed", [2**63 - 3, 2**64 + 5, 10**40])
def test_any_seed_of_gymnasiums_works(env_id, seed):
    envs = gym.make_vec(env_id, 3)
    observations, _ = envs.reset(seed=seed)
    assert envs.np_random_seed == seed
    np.testing.assert_array_equal(
        observations, [gym.make(env_id).reset(seed=seed + n)[0] for n in range(3)]
    )
    assert len(np.unique(observations, axis=0)) == 3
