import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld import information
from fishworld.wrappers import TalkBelief
from tests.talk import plain

TALK = "FishworldTalk-v0"
NORTH, EAST, SOUTH, WEST = range(4)
SILENCE, TRUTH, DENIAL, BOAST = 25, 0, 1, 2


class Scene:
    """Hand-placed fish, with their beliefs in the world's own frame."""

    def __init__(self, food, positions, **settings):
        self.bare = fishworld.Simulator(1, env=TALK, n_fish=len(positions), **settings)
        self.env, self.shape = TalkBelief(self.bare), self.bare.settings.shape
        self._read(self.env.reset(seed=0, options={"food": food, "positions": positions}))

    def step(self, actions):
        views, *results = self.env.step([actions])
        self._read(views)
        return [result[0] for result in results]

    def _read(self, views):
        self.observations, maps = np.split(views[0], [-np.prod(self.shape)], axis=1)
        n_fish, centre = len(maps), np.array(self.shape) // 2
        fish, self.said = np.split(self.bare.state()[0, 4:], [4 * n_fish])
        self.positions, self.said = fish.reshape(-1, 4)[:, :2], self.said.reshape(-1, 2)
        self.beliefs = [
            np.roll(cells.reshape(self.shape) / (cells.sum() or 1), position - centre, (0, 1))
            for cells, position in zip(maps.astype(float), self.positions, strict=True)
        ]

    def block(self, speaker, topic):
        return plain.block(self.positions[speaker], topic, self.shape, 2)


def random_scene(seed, shape, n_fish):
    food, *positions = np.random.default_rng(seed).integers(0, shape, (n_fish + 1, 2)).tolist()
    return food, positions


@pytest.mark.parametrize(
    ("shape", "sensor_range", "n_fish", "rules"),
    [
        ((25, 25), 2, 40, {}),
        ((11, 16), 2, 9, {"trust": 0.6}),  # Blocks overlap.
        ((12, 40), 1, 30, {"last_word": False}),  # They leave part of the torus out.
        ((4, 5), 0, 14, {}),
    ],
)
@pytest.mark.parametrize("lying", [False, True])
def test_random_episodes_follow_the_plain_rules(shape, sensor_range, n_fish, rules, lying):
    rng, n_used, n_drowned, n_restarts = np.random.default_rng(0), 0, 0, 0
    for seed in range(3):
        food, positions = random_scene(seed, shape, n_fish)
        scene = Scene(food, positions, size=shape, sensor_range=sensor_range, lying=lying, **rules)
        world = plain.World(shape, sensor_range, food, positions, **rules)
        present = range(n_fish)
        for _ in range(10):
            for fish in present:
                np.testing.assert_array_equal(scene.observations[fish], world.observation(fish))
                np.testing.assert_allclose(scene.beliefs[fish], world.beliefs[fish], 1e-4, 1e-15)
            expected = [world.said.get(fish, (SILENCE, 0)) for fish in range(n_fish)]
            np.testing.assert_array_equal(scene.said, expected)
            if not len(present := np.flatnonzero(scene.bare.searching[0])):
                break
            actions = rng.integers(0, [4, 26, 3][: 2 + lying], (n_fish, 2 + lying))
            world.step({fish: actions[fish] for fish in present})
            scene.step(actions)
        n_used, n_drowned = n_used + world.n_used, n_drowned + world.n_drowned
        n_restarts += world.n_restarts
    assert n_used > 10
    assert n_drowned
    assert lying or not n_restarts


def test_an_accepted_message_is_the_maximum_entropy_update():
    """The listener's twin, who hears nothing, holds the prior."""
    n_checked = 0
    for topic in range(25):
        told, deaf = (Scene((20, 20), [(5, 5), (3, 8)], trust=0.8) for _ in range(2))
        for scene in (told, deaf):
            scene.step([(NORTH, SILENCE), (SOUTH, SILENCE)])
            scene.step([(EAST, SILENCE), (WEST, topic if scene is told else SILENCE)])
        if (told.beliefs[0] != deaf.beliefs[0]).any():
            share = 0.8 * (told.said[1, 1] / 255) ** 2 + 0.2 / 25
            mask = told.block(1, topic).ravel()
            update = information.max_entropy_update(deaf.beliefs[0].ravel(), mask * 1.0, share)
            np.testing.assert_allclose(told.beliefs[0].ravel(), update.posterior, rtol=1e-5)
            n_checked += 1
    assert n_checked >= 2


@pytest.mark.parametrize("voice", [DENIAL, BOAST])
def test_hearing_a_message_again_changes_nothing(voice):
    once, twice = (Scene((20, 20), [(5, 5), (5, 7)], lying=True, trust=0.7) for _ in range(2))
    for scene in (once, twice):
        scene.step([(EAST, SILENCE, TRUTH), (EAST, SILENCE, TRUTH)])
        scene.step([(WEST, SILENCE, TRUTH), (WEST, 3, voice)])
        scene.step([(EAST, SILENCE, TRUTH), (EAST, SILENCE, TRUTH)])
        scene.step([(WEST, SILENCE, TRUTH), (WEST, 3 if scene is twice else SILENCE, voice)])
    share = 0.7 * (voice == BOAST) + 0.3 / 25
    assert once.beliefs[0][once.block(1, 3)].sum() == pytest.approx(share)
    np.testing.assert_array_equal(twice.beliefs[0], once.beliefs[0])


def test_a_fresh_speaker_hardly_moves_a_belief():
    for topic in (0, 4, 6, 8, 21):
        told, deaf = (Scene((20, 20), [(5, 5), (6, 6)]) for _ in range(2))
        told.step([(NORTH, SILENCE), (NORTH, topic)])
        deaf.step([(NORTH, SILENCE), (NORTH, SILENCE)])
        assert told.said[1].tolist() == [topic, 52]
        assert abs((told.beliefs[0] - deaf.beliefs[0])[told.block(1, topic)].sum()) < 0.003


def test_honest_talk_never_rules_out_the_food():
    rng = np.random.default_rng(0)
    for seed in range(6):
        food, positions = random_scene(seed, (14, 15), 60)
        scene = Scene(food, positions, size=(14, 15))
        for _ in range(40):
            searching = np.flatnonzero(scene.bare.searching[0])
            assert all(scene.beliefs[fish][tuple(food)] > 0 for fish in searching)
            scene.step(rng.integers(0, [4, 26], (60, 2)))


@pytest.mark.parametrize("trust", [0.0, 0.5, 1 - 1e-12, 1.0])
def test_no_lies_give_a_dead_belief(trust):
    worlds = fishworld.Simulator(8, env=TALK, size=30, n_fish=200, lying=True, trust=trust)
    wrapped, rng = TalkBelief(worlds), np.random.default_rng(0)
    wrapped.reset(seed=0)
    for _ in range(25):
        searching = worlds.searching
        maps = wrapped.step(rng.integers(0, [4, 26, 3], (8, 200, 3))).observations[searching, 205:]
        assert (maps >= 0).all()
        assert (maps.max(axis=1) == 1).all()


def test_a_belief_that_dies_out_restarts_from_the_unsensed_cells():
    scene = Scene((20, 20), [(5, 5), (5, 4)], lying=True)
    scene.step([(EAST, SILENCE, TRUTH), (EAST, 13, BOAST)])
    assert scene.beliefs[0][scene.block(1, 13)].sum() == pytest.approx(1)
    for _ in range(4):
        scene.step([(EAST, SILENCE, TRUTH), (WEST, SILENCE, TRUTH)])
    expected = np.ones((25, 25))
    expected[3:8, 3:13] = 0
    np.testing.assert_allclose(scene.beliefs[0], expected / expected.sum(), rtol=1e-6)


def test_a_finder_at_reset_has_the_last_word_once():
    scene = Scene((5, 9), [(5, 5), (5, 7)])
    assert scene.observations[0, [155 + 14, 180 + 14]].tolist() == [13, 255]
    assert np.argwhere(scene.beliefs[0]).tolist() == [[r, c] for r in range(3, 8) for c in (8, 9)]
    scene.step([(NORTH, SILENCE), (NORTH, 12)])
    assert not scene.observations[0, 155:].any()


def test_channels_pass_nothing_or_values_under_random_topics():
    heard = {}
    for channel in ("clear", "muted", "scrambled"):
        worlds = fishworld.Simulator(2000, env=TALK, n_fish=2, channel=channel)
        worlds.reset(seed=0, options={"food": (20, 20), "positions": [(5, 5), (5, 5)]})
        views = worlds.step(np.full((2000, 2, 2), (NORTH, 7))).observations
        heard[channel] = views[:, 0, [155 + 12, 180 + 12]].T
    assert not heard["muted"].any()
    assert set(heard["clear"][0]) == {8}
    np.testing.assert_array_equal(heard["scrambled"][1], heard["clear"][1])
    assert np.bincount(heard["scrambled"][0])[1:] == pytest.approx([80] * 25, abs=30)


def test_silence_without_the_last_word_is_the_search_world():
    talk = fishworld.Simulator(20, env=TALK, n_fish=30, last_word=False, autoreset=True)
    search, rng = fishworld.Simulator(20, n_fish=30, autoreset=True), np.random.default_rng(0)
    np.testing.assert_array_equal(talk.reset(seed=3)[..., :155], search.reset(seed=3))
    for moves in rng.integers(4, size=(40, 20, 30)):
        views, *rest = talk.step(np.dstack([moves, np.full_like(moves, SILENCE)]))
        assert not views[..., 155:].any()
        np.testing.assert_equal([views[..., :155], *rest], list(search.step(moves)))


@pytest.mark.parametrize("action", [[4, 0, 0], [0, 26, 0], [0, -1, 0], [0, 0, 3], [0, 0]])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = fishworld.parallel_env(TALK, lying=True, n_fish=2)
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match="25 for silence, then 0 for the truth"):
        env.step({"fish_0": [0, 0, 0], "fish_1": action})
    np.testing.assert_array_equal(env.state(), before)


def test_too_much_talk_and_a_world_without_it_are_refused():
    with pytest.raises(ValueError, match="fewer fish or a smaller size"):
        gym.make(TALK, size=1024, n_fish=100)
    with pytest.raises(ValueError, match="needs an environment with talk"):
        TalkBelief(gym.make("Fishworld-v0"))


def test_hearing_changes_what_the_focal_fish_hear_and_nobody_else():
    def heard(hearing, said):
        """[world, fish, (topic, value)], of two fish on one cell that both speak."""
        world = {"n_fish": 2, "others": lambda observation: (NORTH, 0), "hearing": hearing}
        settings = fishworld.registry.lookup(TALK).settings(world)
        env = settings.game.make_env(settings, len(said))
        out, everywhere = env.new_timestep(), np.ones(len(said), bool)
        env.seed(everywhere, np.arange(len(said), dtype=np.uint64))
        env.reset(everywhere, {"food": (20, 20), "positions": [(5, 5), (5, 5)]})
        env.step(np.column_stack([np.full(2 * len(said), NORTH), said.repeat(2)]), out, 0, False)
        return out.observations[:, [155 + 12, 180 + 12]].reshape(-1, 2, 2) - (1, 0)

    said = np.full(2000, 7)
    clear, deaf, babbled = (heard(each, said) for each in ("all", "nothing", "babble"))
    for other in (deaf, babbled):
        np.testing.assert_array_equal(other[:, 1], clear[:, 1])
    assert (deaf[:, 0] == (-1, 0)).all()
    topics = babbled[:, 0, 0]
    assert np.bincount(topics) == pytest.approx([80] * 25, abs=30)
    np.testing.assert_array_equal(babbled[:, 0], heard("all", topics)[:, 0])
