"""What a game that is written on `NumpyEnv` is saved from."""

import dataclasses
import inspect
import pickle
import subprocess
import sys

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import fishworld
from fishworld import baselines, registry, wrappers
from fishworld.cli import main
from fishworld.envs import parallel, single, vector
from fishworld.errors import BadActionError, BadValueError
from fishworld.evaluation import slots
from fishworld.importing import import_users_module

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding")
RING = "OwnRing-v0"


@pytest.fixture(autouse=True)
def _forget(own_registry, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in ("own_fish", "own_gait"):
        sys.modules.pop(name, None)


def settings_with(base=fishworld.Settings, **defaults):
    fields = [(name, int, fishworld.setting(value, "a number")) for name, value in defaults.items()]
    return dataclasses.make_dataclass("Mine", fields, bases=(base,), frozen=True)


@dataclasses.dataclass(frozen=True)
class Plain(fishworld.Settings):
    pass


class Ring(fishworld.NumpyEnv):
    seen, moves = spaces.Box(0, 255, (1,), np.uint8), spaces.Discrete(2)
    agents, limit = None, 20

    def __init__(self, settings, n_envs):
        super().__init__(
            settings, n_envs, self.seen, self.moves, n_agents=self.agents, step_limit=self.limit
        )
        self.distance = np.ones((n_envs, self.n_agents), int)

    def _reset(self, env, options):
        self.distance[env] = self.rngs[env].integers(1, 200, self.n_agents)

    def _step(self, actions, active):
        self.distance -= active & (actions.reshape(active.shape) > 0)
        return np.full(active.shape, -1.0), self.distance == 0

    def _observe(self):
        return self.distance[..., None]


def register(kind=Ring, settings=Plain, **changes):
    kind = type("Ring", (kind,), changes) if changes else kind
    fishworld.register(RING, fishworld.Game(settings, kind, metric=fishworld.SEARCH_TIME))


def stay(observation):
    return 0


class School(Ring):
    agents = 3


class Selfish(School):
    def _reset(self, env, options):
        self.distance[:] = self.rngs[env].integers(1, 200, self.n_agents)


def test_games_of_several_agents_are_checked():
    register(School)
    fishworld.check_game(RING, max_steps=30)
    register(Selfish)
    with pytest.raises(BadValueError, match="rest of its batch"):
        fishworld.check_game(RING)


def test_an_id_that_names_its_others_is_checked():
    fishworld.register(RING, fishworld.game("Fishworld-v0"), others="random", size=9)
    fishworld.check_game(RING)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(np.uint8, -2), (np.uint8, 256), (np.int64, 0.5), (bool, 2), (np.float32, 1e39)],
)
def test_an_observation_is_never_changed_to_fit_its_type(dtype, value):
    register(seen=spaces.Box(0, 1, (1,), dtype), _observe=lambda _: np.full((1, 1, 1), value))
    with pytest.raises(BadValueError, match="cannot hold"):
        gym.make(RING).reset()


def test_a_fraction_is_rounded_to_single_precision():
    register(seen=spaces.Box(0, 1, (1,)), _observe=lambda _: np.full((1, 1, 1), 0.1))
    assert gym.make(RING).reset()[0] == np.float32(0.1)


@pytest.mark.parametrize(
    "outcome",
    [
        lambda active: (~active, -1.0 * active),
        lambda active: (~active, 1.0 * active),
        lambda active: (0 * active, -1 * active),
        lambda active: (-1.0 * active, ~active, ~active),
        lambda active: None,
    ],
)
def test_what_step_returns_must_be_in_order(outcome):
    register(_step=lambda self, actions, active: outcome(active))
    with pytest.raises(BadValueError, match="in this order"):
        fishworld.check_game(RING)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("state", r"self.state hides state\(\)"),
        ("active", r"self.active hides active\(\)"),
        ("n_agents", "overwrites self.n_agents"),
        ("rngs", "overwrites self.rngs"),
    ],
)
def test_an_overwritten_attribute_is_named(name, message):
    register(_reset=lambda self, env, options: setattr(self, name, 7))
    with pytest.raises(BadValueError, match=message):
        fishworld.check_game(RING)


def test_a_games_private_names_are_its_own():
    def reset(self, env, options):
        self._steps = self._active = self._returns = np.zeros((self.n_envs, 1), int)
        self.distance[env] = 200

    register(_reset=reset)
    assert fishworld.evaluate(stay, env=RING, episodes=3).mean == 20


def test_an_endless_episode_is_refused(monkeypatch):
    monkeypatch.setattr(slots, "LONGEST_WITHOUT_LIMIT", 199)
    register(limit=None)
    with pytest.raises(BadValueError, match="may never end; give Ring a step_limit"):
        fishworld.evaluate(stay, env=RING, episodes=2)
    # Each episode is counted from its own start, and none of these is longer.
    assert fishworld.evaluate(lambda seen: 1, env=RING, episodes=100).scores.max() > 190


def test_a_game_that_always_ends_needs_no_step_limit(monkeypatch):
    monkeypatch.setattr(slots, "LONGEST_WITHOUT_LIMIT", 2)
    assert fishworld.evaluate(lambda seen: 0, env="Signalling-v0", rounds=3, episodes=2).mean > 0


@pytest.mark.parametrize("settings", [settings_with(max_steps=9), fishworld.GridSettings])
def test_max_steps_is_obeyed(settings):
    register(settings=dataclasses.dataclass(frozen=True)(type("Mine", (settings,), {})))
    alone = {"n_fish": 1} if settings is fishworld.GridSettings else {}
    assert fishworld.evaluate(stay, env=RING, episodes=3, max_steps=5, **alone).mean == 5


def test_settings_of_a_game_without_fish_are_not_read_as_ours():
    register(settings=settings_with(n_fish=4, mix=2, step_limit=3), limit=None)
    env = fishworld.parallel_env(RING)
    assert (len(env.possible_agents), env.max_cycles) == (1, None)


@pytest.mark.parametrize("name", ["seed", "scale", "game", "replace", "shape", "registration"])
def test_a_setting_that_is_named_like_ours_is_refused(name):
    with pytest.raises(BadValueError, match=f"setting named {name}"):
        register(settings=settings_with(fishworld.GridSettings, **{name: 1}))


@pytest.mark.parametrize(
    ("command", "name"), [("evaluate stay", "json"), ("play", "memory"), ("train", "hidden")]
)
def test_a_setting_that_is_named_like_a_flag_is_refused_by_that_command(command, name, capsys):
    register(settings=settings_with(**{name: 1}))
    assert main([*command.split(), "--env", RING]) == 1
    assert f"{name} is both a setting" in capsys.readouterr().err


def test_every_keyword_beside_the_settings_is_kept_from_them():
    functions = [getattr(fishworld, name) for name in dir(fishworld) if name[0].islower()]
    functions += [fishworld.Simulator, fishworld.Scenario, wrappers.make_vec_env, baselines.make]
    functions += [single.FishworldEnv, vector.FishworldVectorEnv, parallel.FishworldParallelEnv]
    functions += [gym.make, gym.make_vec]
    taken = set(dir(fishworld.Settings)) | registry.KEYWORDS
    for function in filter(callable, functions):
        parameters = inspect.signature(function).parameters.values()
        if any(each.kind is each.VAR_KEYWORD for each in parameters):
            kinds = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
            assert {each.name for each in parameters if each.kind in kinds} <= taken, function
    for env in fishworld.ids():
        assert not registry.settings_for(env).as_keywords().keys() & taken


def test_an_action_on_the_bound_of_a_single_precision_box_is_taken():
    register(moves=spaces.Box(-0.7, 0.7, (1,), np.float32))
    env = gym.make(RING)
    start = env.reset(seed=0)[0]
    assert [env.step([action])[0] for action in (-0.7, 0.7)] == [start, start - 1]
    with pytest.raises(BadActionError):
        env.step([0.7001])


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    return str(path)


@pytest.mark.parametrize("name", ["own_fish.py", "random.py", "own.fish-2.py"])
def test_a_file_is_loaded_by_its_path(tmp_path, name):
    files = [written(tmp_path / f"v{n}" / name, f"def act(seen): return {n}") for n in (1, 2)]
    first, second = map(import_users_module, files)
    assert (first.act(None), second.act(None)) == (1, 2)
    assert import_users_module(files[1]) is second
    assert pickle.loads(pickle.dumps(second.act)) is second.act


def test_a_worker_gets_the_same_file(tmp_path):
    file = written(tmp_path / "random.py", "def act(seen): return 3")
    sent = cloudpickle.dumps(import_users_module(file).act)
    program = "import fishworld, pickle, sys; print(pickle.load(sys.stdin.buffer)(None))"
    assert int(subprocess.check_output([sys.executable, "-c", program], input=sent)) == 3


def test_a_file_never_gets_another_folders_module(tmp_path):
    files = []
    for n in (1, 2):
        written(tmp_path / f"v{n}/own_gait.py", f"MOVE = {n}")
        text = "def act(seen):\n    import own_gait\n    return own_gait.MOVE"
        files.append(written(tmp_path / f"v{n}/own_fish.py", text))
    assert import_users_module(files[0]).act(None) == 1
    with pytest.raises(BadValueError, match=r"own_gait\.py, but another module has that name"):
        import_users_module(files[1])
