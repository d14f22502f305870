"""`fishworld.jax.jaxmarl_env` under JaxMARL's own wrappers, and under Jaxnasium's PPO.

JaxMARL's trainers are scripts that its package leaves out. Jaxnasium's come as a package, and take
any JaxMARL environment.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import fishworld
from fishworld import wrappers
from fishworld.errors import BadActionError

pytestmark = pytest.mark.jaxmarl

FORAGE = "FishworldForage-v0"


def stacked(env, by_agent):
    return np.stack([by_agent[agent] for agent in env.agents])


def actions_of(env, moves):
    return dict(zip(env.agents, moves, strict=True))


@pytest.mark.parametrize(
    "world",
    [
        {"size": 9},
        {"size": 9, "shared_reward": 0.5},
        {"env": "FishworldTalk-v0", "size": 9, "n_fish": 3},
    ],
)
def test_an_episode_and_its_logged_returns_are_the_simulators(world):
    from jaxmarl.wrappers.baselines import LogWrapper

    world = world | {"max_steps": 15}
    env = LogWrapper(fishworld.jax.jaxmarl_env(**world))
    simulator = wrappers.FlatActions(fishworld.Simulator(1, **world))
    observations, state = env.reset(jax.random.key(3))
    expected_observations = simulator.reset(seed=3)
    returns, finished = np.zeros(env.num_agents), np.zeros(env.num_agents, bool)
    rng = np.random.default_rng(0)
    while not finished.all():
        np.testing.assert_array_equal(stacked(env, observations), expected_observations[0])
        np.testing.assert_array_equal(observations["world_state"], simulator.state()[0])
        assert env.observation_space("fish_0").contains(observations["fish_0"])
        assert len(observations["world_state"]) == env.world_state_size()

        moves = rng.integers(env.action_space("fish_0").n, size=env.num_agents)
        was_active = simulator.searching[0]
        expected_observations, rewards, terminated, truncated, _ = simulator.step(moves[None])
        step = env.step(jax.random.key(0), state, actions_of(env, moves))
        observations, state, _, dones, info = step
        returns += rewards[0]
        finished |= terminated[0] | truncated[0]
        np.testing.assert_array_equal(stacked(env, dones), finished)
        np.testing.assert_array_equal(info["active"], was_active)
        assert dones["__all__"] == finished.all()
    assert returns.min() < returns.max()
    np.testing.assert_allclose(info["returned_episode_returns"], returns, rtol=1e-5)


def test_our_step_resets_as_jaxmarls_own_does():
    from jaxmarl.environments.multi_agent_env import MultiAgentEnv

    env = fishworld.jax.jaxmarl_env(size=9, n_fish=3, max_steps=4)
    actions = actions_of(env, jnp.arange(3))
    first_observations, first_state = env.reset(jax.random.key(0))
    state = first_state
    for key in jax.random.split(jax.random.key(1), 14):
        ours = env.step(key, state, actions)
        theirs = MultiAgentEnv.step(env, key, state, actions)
        jax.tree.map(np.testing.assert_array_equal, ours, theirs)
        given = env.step(key, state, actions, first_state)
        expected_observations = first_observations if ours[3]["__all__"] else ours[0]
        jax.tree.map(np.testing.assert_array_equal, given[0], expected_observations)
        state = ours[1]
    assert state.step < 4


def test_jaxmarls_rollout_manager_batches_it():
    from jaxmarl.wrappers.baselines import CTRolloutManager

    env = CTRolloutManager(fishworld.jax.jaxmarl_env(FORAGE, size=7), batch_size=5)
    key = jax.random.key(0)
    _, states = env.batch_reset(key)
    actions = {agent: env.batch_sample(key, agent) for agent in env.agents}
    observations, _, rewards, _, _ = env.batch_step(key, states, actions)
    assert observations["fish_0"].shape == (5, env.obs_size)
    assert rewards["__all__"].min() > 0


def test_a_bad_action_is_named():
    env = fishworld.jax.jaxmarl_env("FishworldTalk-v0", n_fish=2)
    key = jax.random.key(0)
    _, state = env.reset(key)
    with pytest.raises(BadActionError, match="fish_1 has none"):
        env.step(key, state, {"fish_0": 0})
    with pytest.raises(Exception, match=r"from 0 to 103.*, not 104"):
        jax.block_until_ready(env.step(key, state, {"fish_0": 0, "fish_1": 104}))


def test_a_trainer_that_is_not_ours_learns_to_forage():
    from jaxnasium.algorithms import PPO
    from jaxnasium.wrappers import JaxMARLWrapper

    pond = {"env": FORAGE, "size": 13, "n_fish": 2, "n_focal": 2, "max_steps": 50}
    env = JaxMARLWrapper(fishworld.jax.jaxmarl_env(**pond))
    trainer = PPO(total_timesteps=50_000, num_envs=16, num_steps=50, log_function=None)
    agent, _ = trainer.train(jax.random.key(0), env)

    by_agent = agent.evaluate(
        jax.random.key(1), env, num_eval_episodes=100, deterministic_policy=False
    )
    returns = stacked(env, by_agent).mean(axis=0)
    stderr = returns.std(ddof=1) / np.sqrt(len(returns))
    random = fishworld.evaluate("random", **pond, workers=1)
    print(f"Jaxnasium's PPO: {returns.mean():.1f} ± {stderr:.1f}; random: {random}")
    assert returns.mean() - 4 * stderr > 1.5 * random.mean
