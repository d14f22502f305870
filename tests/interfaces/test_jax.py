"""`fishworld.jax`, held against `Simulator`."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import fishworld
from fishworld.errors import BadActionError, BadValueError, MissingExtraError
from tests.interfaces.fish_worlds import CASES, random_actions

SEEDS = jnp.arange(7, 10)


def assert_same(found, expected):
    jax.tree.map(np.testing.assert_array_equal, found, expected)


@pytest.mark.parametrize("settings", CASES)
def test_a_scan_gives_the_simulators_trajectories(settings):
    env = fishworld.jax.make(with_state=True, **settings)
    simulator = fishworld.Simulator(len(SEEDS), **settings)
    actions = random_actions(simulator, 28)  # A few steps past the end.

    def step(state, actions):
        state, timestep = env.step(state, actions)
        return state, (timestep, env.state(state), state)

    def episode(seed, actions):
        state, first = env.reset(jax.random.key(seed))
        return first, jax.lax.scan(step, state, actions)[1]

    first, steps = jax.device_get(jax.jit(jax.vmap(episode, (0, 1), (0, 1)))(SEEDS, actions))

    assert_same(first.observations, simulator.reset(seed=7))
    for number, each in enumerate(actions):
        timestep, true_state, state = jax.tree.map(lambda part, at=number: part[at], steps)
        expected = simulator.step(each)
        for name, part in expected._asdict().items():
            found = getattr(timestep, name)
            assert_same(found, part.astype(found.dtype))  # JAX has 32 bits.
        assert_same(timestep.active, simulator.searching)
        assert_same(true_state, simulator.state())
        assert_same(timestep.state, simulator.state())
        assert_same(state, simulator.snapshot())
    assert not first.done.any()
    assert timestep.done.all()


@pytest.mark.parametrize("settings", CASES)
def test_an_old_state_steps_alike_whatever_came_between(settings):
    env = fishworld.jax.make(**settings)
    reset, step = jax.jit(env.reset), jax.jit(env.step)
    actions = random_actions(fishworld.Simulator(1, **settings), 12)[:, 0]
    start = reset(jax.random.key(0))
    states, results = [start[0]], []
    for each in actions:
        results.append(step(states[-1], each))
        states.append(results[-1][0])
    for number in (3, 11, 0, 3):
        assert_same(step(states[number], actions[number]), results[number])
    assert_same(reset(jax.random.key(0)), start)


@pytest.fixture(scope="module")
def env():
    return fishworld.jax.make(max_steps=3)


def test_nested_vmaps_and_shared_arguments_equal_single_calls(env):
    keys = jax.random.split(jax.random.PRNGKey(0), 6).reshape(2, 3, 2)
    east = jnp.ones(10, int)

    def first_step(key):
        return env.step(env.reset(key)[0], east)

    states, timesteps = jax.vmap(jax.vmap(first_step))(keys)
    assert len(np.unique(states.reshape(6, -1), axis=0)) == 6
    assert_same(jax.tree.map(lambda part: part[1, 2], (states, timesteps)), first_step(keys[1, 2]))
    assert_same(env.observe(states[1, 2]), timesteps.observations[1, 2])


def test_a_reset_key_begins_a_new_episode_only_where_one_ends(env):
    east, key = jnp.ones(10, int), jax.random.key(5)
    early, _ = env.reset(jax.random.key(0))
    late = env.step(env.step(early, east)[0], east)[0]
    results = jax.vmap(env.step, (0, None, None))(jnp.stack([early, late]), east, key)
    goes_on, ends = (jax.tree.map(lambda part, at=at: part[at], results) for at in (0, 1))

    assert_same(goes_on, env.step(early, east))
    _, last = env.step(late, east)
    new_state, first = env.reset(key)
    assert last.done
    assert last.truncated.any()
    expected = last._replace(observations=first.observations, active=first.active)
    assert_same(ends, (new_state, expected))


@pytest.mark.parametrize("action", [4, -1])
def test_an_action_out_of_range_stops_a_compiled_step(env, action):
    state, _ = env.reset(jax.random.key(0))
    step, east = jax.jit(env.step), jnp.ones(10, int)
    expected = step(state, east)
    with pytest.raises(Exception, match=rf"action of agent 2 .* 3 \(west\), not {action}"):
        jax.block_until_ready(step(state, east.at[2].set(action)))
    assert_same(step(state, east), expected)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.ones(10), "not float32 values"),
        (np.ones(10, bool), "not bool values"),
        (np.ones(9, int), r"shape \(10,\), not \(9,\)"),
    ],
)
def test_actions_of_the_wrong_type_or_shape_are_refused_when_traced(env, actions, message):
    state, _ = env.reset(jax.random.key(0))
    with pytest.raises(BadActionError, match=message):
        jax.jit(env.step)(state, actions)


def test_a_state_that_is_not_this_environments_is_refused(env):
    key, east = jax.random.key(0), jnp.ones(10, int)
    state, timestep = env.reset(key)
    for wrong in (jnp.stack([state, state]), (state, timestep), state.astype(int)):
        with pytest.raises(BadValueError, match="is uint8 in shape"):
            env.step(wrong, east)
    with pytest.raises(BadValueError, match="one key"):
        env.reset(jax.random.split(key))
    larger, _ = fishworld.jax.make(size=100).reset(key)
    with pytest.raises(Exception, match="taken with other settings"):
        jax.block_until_ready(env.step(larger, east))


def test_flat_actions_are_numbered_as_the_wrapper_numbers_them():
    plain = fishworld.jax.make("FishworldTalk-v0")
    flat = fishworld.jax.make("FishworldTalk-v0", flat_actions=True)
    state, _ = plain.reset(jax.random.key(0))
    moves, topics = np.arange(10) % 4, np.arange(16, 26)
    expected = plain.step(state, np.column_stack([moves, topics]))
    assert_same(flat.step(state, 26 * moves + topics), expected)
    with pytest.raises(Exception, match=r"from 0 to 103.*, not 104"):
        jax.block_until_ready(flat.step(state, np.full(10, 104)))


def test_only_what_has_snapshots_can_be_made():
    with pytest.raises(BadValueError, match="only fish environments"):
        fishworld.jax.make("Signalling-v0")
    with pytest.raises(BadValueError, match="run in Python"):
        fishworld.jax.make(n_focal=1, others=lambda observation: 0)


def test_the_jaxmarl_form_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxmarl", None)
    with pytest.raises(MissingExtraError, match="pip install jaxmarl"):
        fishworld.jax.jaxmarl_env()


def test_with_64_bits_the_rewards_are_not_rounded():
    program = """
import jax, numpy as np, fishworld
jax.config.update("jax_enable_x64", True)
world = dict(size=9, shared_reward=0.3)
env, simulator = fishworld.jax.make(**world), fishworld.Simulator(1, **world)
simulator.reset(seed=2**40)
east = np.ones(10, int)
rewards = np.array(env.step(env.reset(jax.random.key(2**40))[0], east)[1].rewards)
assert (rewards == simulator.step(east[None]).rewards).all()
assert (rewards != rewards.astype(np.float32)).any()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
