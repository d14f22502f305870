"""The learned map: its geometry, its gradient, and what it may see."""

from functools import partial

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.games.forage import ForageFeatures
from fishworld.baselines.learned.games.talk import TalkFeatures
from fishworld.baselines.learned.map_features import MapFeatures
from fishworld.baselines.learned.map_kernels import BIT, IMPOSSIBLE
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.envs.fish.env import FishEnv
from fishworld.envs.making import make_env
from fishworld.registry import settings_for
from fishworld.training.env_batch import EnvBatch
from fishworld.training.map_fitting import SPACING
from fishworld.training.settings import TrainingSettings
from fishworld.wrappers import Features

STEPS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])
WORLDS = [{"size": 25}, {"size": (8, 41)}, {"size": (12, 7), "sensor_range": 1}]
ONE = np.array([0])


def random_weights(features, scale=0.2):
    return np.random.default_rng(0).normal(0, scale, len(features.rates)).astype(np.float32)


def odds(features, row=0):
    """[down, right] from the fish, which stands at (0, 0)."""
    (rows, columns, _), logits = features.shape.torus, features.maps.logits[row]
    grid = np.where(logits == IMPOSSIBLE, 0, 2 ** (logits / BIT)).reshape(rows, -1)
    assert not grid[:, columns:].any()
    return np.roll(grid[:, :columns], (-(rows // 2), -(columns // 2)), (0, 1))


@pytest.mark.parametrize("world", WORLDS)
def test_the_map_sums_a_table_around_each_sighting_and_pools_it(world):
    settings = settings_for("Fishworld-v0", n_fish=30, **world)
    features, rng = MapFeatures(settings, "map", 1), np.random.default_rng(1)
    (rows, columns), reach = settings.shape, settings.sensor_range
    side, cells = 2 * reach + 1, np.indices(settings.shape).transpose(1, 2, 0)
    table = rng.integers(-BIT // 4, BIT // 4, settings.shape)
    down, right = features.shape.offsets()
    features.maps.tables.reshape(-1, features.shape.length)[:] = table[down, right]

    # The same map, kept the plain way: it stays put, and the fish moves over it.
    logits, place, before = np.zeros(settings.shape), np.zeros(2, int), []
    for move in [4, *rng.choice(4, 8, p=[0.1, 0.5, 0.3, 0.1])]:
        observation, place = np.zeros(6 * side**2 + 5, np.uint8), place + STEPS[move]
        observation[move - 5], seen = 1, []
        for plane, *cell in rng.integers((1, 0, 0), (6, side, side), (3, 3)):
            observation[np.ravel_multi_index((plane, *cell), (6, side, side))] += 1
            seen.append(place + cell - reach)
        for neighbour in seen + before:
            logits += np.roll(table, neighbour, (0, 1)) / BIT
        logits[((cells - place + reach) % settings.shape < side).all(axis=2)] = -np.inf
        inputs, before = features(observation[None], ONE)[0][0], seen

        belief = np.roll(2**logits / (2**logits).sum(), -place, (0, 1))
        np.testing.assert_allclose(odds(features) / odds(features).sum(), belief, atol=1e-9)
        for turn in range(4):
            ahead = STEPS[(move % 4 + turn) % 4]
            strip = (reach + 1) * ahead + np.outer(range(-reach, reach + 1), ahead[::-1])
            mass = belief[strip[:, 0] % rows, strip[:, 1] % columns].sum()
            assert features.maps.records["chances"][0, turn] == pytest.approx(mass, rel=0.01)
            density = mass * rows * columns / side
            squashed = 3 * density / (density + 2) + 0.15 * density**0.5 - 1
            assert inputs[8 * turn] == pytest.approx(squashed, abs=0.01)


@pytest.mark.parametrize("inputs", ["map+raw", "tracker+raw"])
def test_turning_the_whole_scene_changes_no_input(inputs):
    rng, settings = np.random.default_rng(0), settings_for("Fishworld-v0", n_fish=40)
    cells, moves = rng.integers(0, 9, (41, 2)), rng.integers(0, 4, (4, 40))
    cells[0], lasts = (17, 17), []
    for turns in range(4):
        env, look = fishworld.parallel_env(n_fish=40), MapFeatures(settings, inputs, 1)
        look.set_weights(random_weights(look))
        observations, _ = env.reset(options={"food": cells[0], "positions": cells[1:]})
        look(observations["fish_0"][None], ONE)
        for row in (moves + turns) % 4:
            observations = env.step(dict(zip(env.possible_agents, row, strict=True)))[0]
            shown, _ = look(observations["fish_0"][None], ONE)
        lasts.append(shown)
        cells = cells[:, ::-1] * (1, -1) % 25
    assert lasts[0][0, 125:].sum() > 2
    assert len(np.unique(lasts[0])) > 80
    np.testing.assert_allclose(lasts[1:], [lasts[0]] * 3, atol=1e-4)


@pytest.mark.parametrize("inputs", ["map", "tracker"])
@pytest.mark.parametrize("world", WORLDS[1:])
def test_the_gradient_is_that_of_the_cross_entropy_on_the_true_food(world, inputs):
    settings = settings_for("Fishworld-v0", n_fish=20, max_steps=12, n_decoys=2, **world)

    def played(weights):
        batch = EnvBatch(make_env(settings, 16), settings, TrainingSettings(inputs=inputs))
        loss = 0.0
        batch.inputs.features.set_weights(weights)
        batch.env.seed(np.ones(16, bool), np.arange(16, dtype=np.uint64))
        batch.begin(np.arange(16))
        for step, moves in enumerate(np.random.default_rng(0).choice([0, 0, 0, 1, 3], (12, 16))):
            rows, tracks = np.flatnonzero(batch.env.active()), batch.env.tracks()
            batch.observe(rows)
            for row in rows[(rows + 1) % SPACING == step % SPACING]:
                belief = odds(batch.inputs.features, row)
                food = (tracks.food[row] - tracks.positions[row, 0]) % settings.shape
                loss -= np.log2(belief[tuple(food)] / belief.sum())
            batch.step(rows, moves[rows])
        batch.begin(np.arange(16))
        batch.observe(np.arange(16))
        return loss, batch.log.take()[0]

    weights = random_weights(MapFeatures(settings, inputs, 1))
    gradient = played(weights)[1]
    for direction in np.sign(gradient), np.sign(gradient) * (np.arange(len(gradient)) % 3 == 0):
        step = (0.01 if inputs == "map" else 0.003) * direction.astype(np.float32)
        rise = played(weights + step)[0] - played(weights - step)[0]
        assert rise == pytest.approx(2 * step @ gradient, rel=0.02)
        assert rise > 0.1


@pytest.mark.parametrize("env", ["Fishworld-v0", "FishworldForageTalk-v0"])
@pytest.mark.parametrize("world", [*WORLDS, {"size": 5}, {"size": 1, "sensor_range": 0}])
@pytest.mark.parametrize("kind", ["map+raw", "tracker+raw"])
def test_any_observation_in_the_space_gives_inputs_within_their_bounds(env, world, kind):
    settings, rng = settings_for(env, **world), np.random.default_rng(0)
    features = settings.game.inputs[kind](settings, kind, 20)
    features.set_weights(random_weights(features, scale=30))
    for density in np.tile([0, 0.01, 0.03, 0.1, 1], 8):
        observations = rng.integers(0, 256, (20, features.n_entries), np.uint8)
        observations *= rng.random(observations.shape) < density
        observations[:10, : (2 * settings.sensor_range + 1) ** 2] = 0
        observations[::2] %= 27
        inputs, _ = features(observations, np.arange(20))
        assert ((features.bounds[0] <= inputs) & (inputs <= features.bounds[1])).all()


def test_a_trained_map_fits_any_size_and_is_never_told_of_the_food(tmp_path, monkeypatch):
    [run] = fishworld.train(tmp_path, size=9, n_envs=16, hidden=8, steps=1024)
    monkeypatch.delattr(FishEnv, "state")
    monkeypatch.setattr(FishEnv, "tracks", None)
    assert fishworld.evaluate(run, size=(6, 30), episodes=20).search_times.max() > 5


def test_the_wrapper_shows_what_a_runs_network_saw(tmp_path):
    [run] = fishworld.train(tmp_path, size=15, n_envs=16, hidden=8, steps=4096)
    weights, fish = (
        RunFolder.open(run).read_tensors("fish"),
        fishworld.baselines.make(run, deterministic=True),
    )

    def network(inputs):
        for layer in ("hidden.0", "hidden.1"):
            inputs = np.maximum(inputs @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"], 0)
        return (inputs @ weights["head.weight"] + weights["head.bias"]).argmax(-1)

    assert weights["map"].any()
    ours = fishworld.policy(network, wrapper=partial(Features, run=run), batched=True)
    results = [fishworld.evaluate(each, size=15, episodes=30) for each in (ours, fish)]
    assert (results[0].search_times == results[1].search_times).mean() > 0.9  # But for near ties.
    with pytest.raises(ValueError, match="learned first"):
        Features(fishworld.Simulator(1), inputs="map")


def test_a_splash_shows_the_patch_until_the_next_one():
    look = ForageFeatures(settings_for("FishworldForage-v0"), "map", 1)

    def shown(**entries):
        observation = np.zeros((1, 160), np.uint8)
        for name, value in entries.items():
            observation[
                0,
                150
                + ["north", "east", "south", "west", "none", "stayed", "N", "E", "S", "W"].index(
                    name
                ),
            ] = value
        look(observation, ONE)
        return np.argwhere(odds(look)).tolist()

    assert len(shown(none=1)) == 600
    assert shown(stayed=1, N=7, E=4) == [[25 - 7, 4]]
    assert shown(east=1) == [[25 - 7, 3]]
    assert len(shown(north=1, none=1)) == 600


@pytest.mark.parametrize("heading", range(4))
def test_news_falls_once_on_the_block_that_a_turned_topic_names(heading):
    look = TalkFeatures(settings_for("FishworldTalk-v0"), "map", 1)
    weights = np.zeros(len(look.rates), np.float32)
    weights[-3 * 13] = -2  # Inside a block that is said to be empty.
    look.set_weights(weights)
    observation = np.zeros((1, 205), np.uint8)
    observation[0, 154] = 1
    look(observation, ONE)
    [[move, topic]] = look.actions(np.array([[0, 2]]), np.array([heading]))  # Two blocks ahead.
    for step in (1, 2):
        observation[:] = 0
        observation[0, 150 + move] = 1
        speaker = (2, 2) - (step - 1) * STEPS[move]  # It stays where it was.
        observation[0, 155 + speaker @ (5, 1)] = topic + 1
        inputs, _ = look(observation, ONE)
        centre = (11 - step) * STEPS[heading]
        block = np.roll(odds(look), 2 - centre, (0, 1))[:5, :5]
        assert (block == 1 / 4).all()
        assert (odds(look) == 1 / 4).sum() == 25
        assert inputs[0, -25:].argmax() == 2
