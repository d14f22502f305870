import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld.errors import BadActionError, BadTypeError, DoesNotFitError
from tests import literal
from tests.forage.plain import STAY, Forage

FORAGE_TALK = "FishworldForageTalk-v0"
SILENCE, OWN_SQUARE = 25, 12


def byte(inside, outside):
    value = int(255 * np.sqrt(inside / (inside + outside)) + 0.5)
    return min(max(value, inside > 0), 255 - (outside > 0))


class ForageTalk(Forage):
    """Each belief is a map of the whole torus, in its own coordinates."""

    def __init__(self, settings, state):
        super().__init__(settings, state[: 3 + 3 * settings.n_fish])
        self.fish, self.flat = range(settings.n_fish), 25 / np.prod(self.shape)
        self.talk([(SILENCE, 0)] * settings.n_fish, None)

    def block(self, speaker, topic):
        centre = np.add(self.positions[speaker], 5 * (np.array(divmod(topic, 5)) - 2))
        block = np.zeros(self.shape, bool)
        block[*np.transpose(literal.square(centre, self.shape, 2))] = True
        return block

    def news(self, value):
        return abs(value - byte(self.flat, 1 - self.flat))

    def talk(self, intended, sent):
        """`sent` is what the world filled in. It may round the other way, and is then followed."""
        if self.is_new:
            self.beliefs, self.unsensed = np.ones((2, len(self.fish), *self.shape))
        self.said = []
        for fish, (topic, voice) in enumerate(intended):
            belief = self.beliefs[fish]
            self.unsensed[fish][self.block(fish, OWN_SQUARE)] = 0
            belief[self.block(fish, OWN_SQUARE)] = 0
            if self.food in self.square(fish):
                belief[:], belief[self.food] = 0, 1
            if not belief.any():
                belief[:] = self.unsensed[fish]
            if topic == SILENCE or self.is_new:
                self.said.append([SILENCE, 0])
                continue
            block = self.block(fish, topic)
            value = (byte(belief[block].sum(), belief[~block].sum()), 0, 255)[voice]
            is_near = (
                0 < value < 255 and 0 < sent[fish][1] < 255 and abs(value - sent[fish][1]) == 1
            )
            self.said.append([topic, int(sent[fish][1]) if is_near else value])
        self.heard = np.zeros((len(self.fish), 2, 25))
        for fish in self.fish:
            for place, cell in enumerate(self.square(fish)):
                voices = [
                    (self.news(value), value, topic, other)
                    for other, (topic, value) in enumerate(self.said)
                    if other != fish and topic != SILENCE and self.positions[other] == cell
                ]
                if voices:
                    _, value, topic, other = max(voices)
                    self.heard[fish, :, place] = topic + 1, value
                    self.use(self.beliefs[fish], self.block(other, topic), value)

    def use(self, belief, block, value):
        trust, inside, outside = self.settings.trust, belief[block].sum(), belief[~block].sum()
        told = trust * (value / 255) ** 2 + (1 - trust) * self.flat
        if (
            inside
            and outside
            and self.news(byte(told, 1 - told)) > self.news(byte(inside, outside))
        ):
            belief *= np.where(block, told / inside, (1 - told) / outside)

    def observation(self, viewer):
        return np.append(super().observation(viewer), self.heard[viewer])


@pytest.mark.parametrize(
    "settings",
    [
        {"size": 15, "n_fish": 8, "portions": 30},
        {"size": (11, 18), "n_fish": 12, "portions": 90, "trust": 0.5},
    ],
)
def test_a_plain_model_agrees_step_for_step(settings):
    simulator = fishworld.Simulator(1, env=FORAGE_TALK, **settings)
    observations, rng = simulator.reset(seed=7), np.random.default_rng(0)
    plain, n_fish = ForageTalk(simulator.settings, simulator.state()[0]), settings["n_fish"]
    n_patches = n_hedged = 0
    for _ in range(200):
        np.testing.assert_array_equal(observations[0], [*map(plain.observation, range(n_fish))])
        actions = rng.integers([5, 30, 3], size=(n_fish, 3)).clip(max=SILENCE)
        actions[:, 2] *= rng.random(n_fish) < 0.15
        observations, rewards, *_ = simulator.step([actions])
        state = simulator.state()[0]
        sent = state[-2 * n_fish :].reshape(n_fish, 2)
        assert rewards[0] == pytest.approx(plain.step(actions[:, 0], state[:2]))
        plain.talk(actions[:, 1:].tolist(), sent)
        assert sent.tolist() == plain.said
        n_patches += plain.is_new
        n_hedged += np.count_nonzero(plain.heard[:, 1] % 255)
    assert n_patches > 1
    assert n_hedged > 100


@pytest.mark.parametrize(("size", "trust"), [(5, 1), ((6, 7), 1), (12, 1), (12, 0.999), (25, 0)])
def test_no_lie_kills_a_belief(size, trust):
    simulator = fishworld.Simulator(8, env=FORAGE_TALK, size=size, trust=trust, portions=300)
    simulator.reset(seed=0)
    beliefs = simulator._env._state.channel.beliefs
    for actions in np.random.default_rng(0).integers([5, 26, 3], size=(300, 8, 10, 3)):
        assert np.isfinite(simulator.step(actions).rewards).all()
        assert (beliefs.cells >= 0).all()
        assert (beliefs.records["total"] > 0).all()
        assert beliefs.cells.sum(axis=1) == pytest.approx(beliefs.records["total"], rel=1e-2)


@pytest.mark.parametrize(
    ("name", "topics", "value"),
    [("talker", {OWN_SQUARE}, 255), ("liar", {0, 4, 20, 24}, 255), ("mute", {SILENCE}, 0)],
)
def test_what_each_fish_says_while_it_feeds(name, topics, value):
    env = gym.make(FORAGE_TALK, n_fish=2, others=name, portions=1000).unwrapped
    env.reset(seed=0, options={"food": (3, 3), "positions": [(3, 8), (3, 5)]})
    said = set()
    for _ in range(30):
        env.step([STAY, SILENCE, 0])
        said.add(tuple(env._env.messages()[0, 1]))
    assert said == {(topic, value) for topic in topics}


def test_a_trusting_fish_follows_a_lie_away_from_the_food():
    env = fishworld.parallel_env(FORAGE_TALK, n_fish=2, portions=1000)
    for topic, voice, finds in ((OWN_SQUARE, 0, True), (24, 2, False)):
        scene = {"food": (10, 8), "positions": [(10, 10), (10, 12)]}
        env.reset(seed=0, options=scene)
        listener = fishworld.baselines.make("mute", 0, env=FORAGE_TALK, n_fish=2)
        action = [STAY, SILENCE, 0]
        for _ in range(8):
            observations, *_, infos = env.step({"fish_0": [STAY, topic, voice], "fish_1": action})
            action = listener(observations["fish_1"])
        assert (infos["fish_1"]["portions_eaten"] > 0) == finds


@pytest.mark.parametrize("name", ["talker", "mute", "liar", "peeker"])
def test_a_fish_chooses_alike_outside_a_world_and_inside(name):
    names = {"mute" if name == "talker" else "talker": 3, name: 3}
    policies = {fishworld.game(FORAGE_TALK).scripted[each]: count for each, count in names.items()}
    settings = {"env": FORAGE_TALK, "size": (14, 17), "n_fish": 7, "portions": 25, "trust": 0.9}
    both = [fishworld.Simulator(2, others=others, **settings) for others in (names, policies)]
    for simulator in both:
        simulator.reset(seed=3)
    for actions in np.random.default_rng(0).integers([5, 26, 3], size=(250, 2, 1, 3)):
        for simulator in both:
            simulator.step(actions)
        np.testing.assert_array_equal(*(simulator.state() for simulator in both))


def test_lying_changes_a_return_only_if_food_can_run_out():
    def gains(portions):
        world = {"env": FORAGE_TALK, "size": 15, "max_steps": 100, "portions": portions}
        liar, mute = (fishworld.evaluate(name, episodes=20, **world) for name in ("liar", "mute"))
        return liar.samples - mute.samples

    assert gains(100).any()
    assert not gains(1e9).any()


def test_what_does_not_fit_is_refused():
    with pytest.raises(BadTypeError, match="last_word"):
        gym.make(FORAGE_TALK, last_word=True)
    with pytest.raises(DoesNotFitError, match="lying=True"):
        gym.make(FORAGE_TALK, lying=False, others="liar")
    with pytest.raises(DoesNotFitError, match="lying=True"):
        fishworld.baselines.make("liar", lying=False)
    env = gym.make(FORAGE_TALK)
    env.reset(seed=0)
    for action in ([5, 0, 0], [0, 26, 0], [0, 0, 3], [0, -1, 0], [0, 0]):
        with pytest.raises(BadActionError):
            env.step(action)


def test_it_keeps_the_protocol():
    fishworld.check_game(FORAGE_TALK)
