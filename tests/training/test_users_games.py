"""Games that users write, whose best policies are known."""

import dataclasses

import numpy as np
import pytest
from gymnasium import spaces

import fishworld
from fishworld import registry
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.training.report import report

TWO = spaces.Discrete(2)
QUICK = {"n_envs": 8, "hidden": 8, "minibatch": 64, "learning_rate": 0.02}


@dataclasses.dataclass(frozen=True)
class Plain(fishworld.Settings):
    pass


class Blind(fishworld.NumpyEnv):
    """`reward` gives the rewards, from the actions and each episode's age."""

    def __init__(self, settings, n_envs, reward, actions, length, **sizes):
        super().__init__(settings, n_envs, spaces.Box(0, 1, (1,), np.float32), actions, **sizes)
        self.reward, self.length, self.ages = reward, length, np.zeros((n_envs, self.n_agents))

    def _reset(self, env, options):
        self.ages[env] = 0

    def _step(self, actions, active):
        self.ages += active
        return self.reward(actions, self.ages), self.ages == self.length

    def _observe(self):
        return np.ones((self.n_envs, self.n_agents, 1))


@pytest.fixture
def game(own_registry):
    def register(reward, actions=TWO, length=1, scripted=(), **sizes):
        def make(settings, n_envs):
            limits = {"step_limit": length} | sizes
            return Blind(settings, n_envs, reward, actions, length, **limits)

        name = f"Blind{len(registry.ids())}-v0"
        fishworld.register(name, fishworld.Game(Plain, make, dict(scripted), agent_name="player"))
        return name

    return register


def test_teams_learn_best_replies_to_what_their_rivals_have_become(tmp_path, game):
    def reward(actions, ages):
        """Seat 0 is rewarded for choosing 1, and the others for differing from it."""
        return np.hstack([actions[:, :1], 2.0 * (actions[:, 1:] != actions[:, :1])])

    settings = QUICK | {"env": game(reward, n_agents=3), "steps": 3000, "checkpoint_steps": 3000}
    first, second = fishworld.train(tmp_path, teams=[1, 2], **settings)
    results = report([tmp_path], episodes=300).results
    assert results["team-0: seed 0"].mean > 0.95  # Chance earns 0.5 here, and 1 below.
    assert results["team-1: seed 0"].mean > 1.9
    assert fishworld.evaluate(first, episodes=100).scores[:, 0].mean() > 0.9
    assert fishworld.evaluate(second, episodes=100).scores[:, 0].mean() < 0.1


@pytest.mark.parametrize(
    "settings",
    [
        {"n_envs": 4, "steps": 1000, "checkpoint_steps": 1},  # A checkpoint must wait.
        {"steps": 2000},  # The usual number of agents would use up this budget in 4 steps.
    ],
)
def test_training_plays_long_episodes_to_their_end(tmp_path, game, settings):
    def reward(actions, ages):
        if len(ages) > 2:  # Not those of validation.
            oldest.append(ages.max())
        return ages

    oldest = []
    env = game(reward, length=100, step_limit=10**6)
    fishworld.train(tmp_path, env=env, validation_episodes=2, **settings)
    assert max(oldest) == 100


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (spaces.Box(-1, 1, (1,), np.int64), [1]),
        (spaces.Box(np.array([[2, 5]]), np.array([[4, 6]]), dtype=np.uint8), [[2, 6]]),
        (spaces.MultiDiscrete([[2], [3]], start=[[-1], [4]]), [[-1], [5]]),
    ],
)
def test_whole_number_actions_of_any_shape_are_learned(tmp_path, game, space, best):
    def reward(actions, ages):
        return (actions == best).reshape(*ages.shape, -1).mean(axis=2)

    settings = QUICK | {"steps": 2500, "checkpoint_steps": 2500}
    [run] = fishworld.train(tmp_path, env=game(reward, space), **settings)
    assert fishworld.evaluate(run, episodes=20, deterministic=True).mean == 1


@pytest.mark.parametrize("space", [spaces.Box(0, 10**9, (1,), np.int64), spaces.Box(0, np.inf)])
def test_actions_that_no_network_can_take_are_refused(tmp_path, game, space):
    with pytest.raises(ValueError, match="actions of Blind"):
        fishworld.train(tmp_path / "run", env=game(lambda actions, ages: ages, space))


@pytest.mark.usefixtures("pictures")
def test_a_faulty_baseline_does_not_spoil_a_run(tmp_path, game):
    env = game(lambda actions, ages: ages, scripted={"wild": lambda observation: 7})
    with pytest.warns(UserWarning, match="no line for wild"):
        fishworld.train(tmp_path, env=env, steps=1, **QUICK)
    assert (tmp_path / "curve.png").exists()


def test_init_fits_another_game_with_the_same_spaces_and_no_other(tmp_path, game):
    def env(n_actions):
        return game(lambda actions, ages: actions, spaces.Discrete(n_actions))

    [run] = fishworld.train(tmp_path / "a", env=env(2), steps=1, **QUICK)
    [warm] = fishworld.train(tmp_path / "b", env=env(2), init=run, steps=1, learning_rate=1e-9)
    heads = (RunFolder.open(each).read_tensors("player")["head.weight"] for each in (run, warm))
    np.testing.assert_allclose(*heads, atol=1e-6)
    with pytest.raises(ValueError, match=r"does not fit.*head"):
        fishworld.train(tmp_path / "c", env=env(3), init=run)
