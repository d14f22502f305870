"""What users' environments get of ours: talk as a piece, a named state, and mixes of scripts."""

import dataclasses
import pickle

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld import registry, worlds
from fishworld.grid.actions import parts_of
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import ScriptedMix

pytestmark = pytest.mark.usefixtures("own_registry")


@dataclasses.dataclass(frozen=True)
class DeepSettings(worlds.ForageSettings):
    depth: int = fishworld.setting(3, "a setting of one's own", (1, 9))


DEEP_TALK = worlds.with_talk(worlds.variant(worlds.FORAGE, settings=DeepSettings))


@dataclasses.dataclass(frozen=True)
class DeeperSettings(DEEP_TALK.settings):
    width: int = fishworld.setting(2, "a setting that is added after talk's", (1, 9))


@pytest.mark.heavy  # It compiles an environment.
def test_a_variant_of_foraging_with_talk_plays_as_ours_does():
    fishworld.register("Deep-v0", DEEP_TALK, lying=True, others="talker", trust=0.8)
    mine = fishworld.evaluate("liar", env="Deep-v0", depth=5, episodes=3, max_steps=60, workers=1)
    ours = fishworld.evaluate(
        "liar", env="FishworldForageTalk-v0", trust=0.8, episodes=3, max_steps=60, workers=1
    )
    assert mine.samples.any()
    assert_array_equal(mine.samples, ours.samples)


def test_talk_adds_its_settings_and_keeps_the_games_own():
    fishworld.register("Deep-v0", DEEP_TALK)
    values = registry.settings_for("Deep-v0").as_keywords()
    without_talk = registry.settings_for("FishworldForage-v0").as_keywords()
    added = {"depth": 3, "trust": 1.0, "lying": False, "channel": "clear", "hearing": "all"}
    assert values == without_talk | added


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
@pytest.mark.parametrize("kind", [DEEP_TALK.settings, DeeperSettings])
def test_settings_that_were_made_for_talk_can_be_pickled(kind, dumps):
    fishworld.register("Deep-v0", worlds.variant(DEEP_TALK, settings=kind))
    settings = registry.settings_for("Deep-v0", depth=7, hearing="babble")
    assert pickle.loads(dumps(settings)) == settings


@dataclasses.dataclass(frozen=True)
class TrustingSettings(worlds.SearchSettings):
    trust: float = fishworld.setting(0.5, "a name that talk has too", (0.0, 1.0))


@pytest.mark.parametrize(
    ("game", "changes", "message"),
    [
        (worlds.TALK, {}, "words already"),
        (worlds.TRUST, {}, "words already"),
        ("Fishworld-v0", {}, "takes a game"),
        (worlds.SEARCH, {"settings": DeepSettings}, "subclass of SearchSettings"),
        (worlds.SEARCH, {"settings": TrustingSettings}, "talk has a setting trust too"),
    ],
)
def test_talk_is_refused_where_it_cannot_fit(game, changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        worlds.with_talk(game, **changes)


def test_talks_settings_are_refused_without_talk():
    with pytest.raises(ValueError, match="with_talk"):
        worlds.variant(worlds.SEARCH, settings=worlds.SearchTalkSettings)


def test_the_state_layout_finds_what_reset_was_given():
    batch = fishworld.Simulator(2, n_fish=3)
    scene = {"food": (1, 2), "decoy": (3, 4), "positions": [(10, 11), (1, 3), (20, 21)]}
    batch.reset(options=scene)
    state = batch.state()[1]
    parts = {name: state[where].tolist() for name, where in batch.state_layout.items()}
    assert parts == {
        "food": [1, 2],
        "decoy": [3, 4],
        "positions": [10, 11, 1, 3, 20, 21],
        "last_move": [4, 4, 4],
        "finished": [0, 1, 0],
    }


def test_the_state_layout_names_every_entry_once_though_names_clash():
    game = worlds.variant(
        worlds.TALK,
        landmarks=["shark"],
        parts=[worlds.Terrain("shark")],
        world_fields={"energy": np.float32, "food": np.int8},
        fish_fields={"energy": np.int8, "path": (np.int16, 3), "value": np.bool_},
    )
    fishworld.register("Named-v0", game, n_fish=2, size=5)
    env = game.make_env(registry.settings_for("Named-v0"), 1)
    env.world_fields()["energy"][:] = 0.5
    env.fish_fields()["energy"][:] = [7, 8]
    env.fish_fields()["path"][:] = [[1, 2, 3], [4, 5, 6]]
    state, layout = env.state()[0], env.state_layout
    assert state[layout["energy"]].tolist() == [0.5]
    assert state[layout["fish.energy"]].tolist() == [7, 8]
    assert state[layout["path"]].tolist() == [1, 2, 3, 4, 5, 6]
    assert {"shark", "cell.shark", "world.food", "value", "message.value"} < layout.keys()
    entries = np.concatenate([np.arange(len(state))[where] for where in layout.values()])
    assert sorted(entries) == list(range(len(state)))


def test_each_fish_of_a_scripted_mix_plays_as_its_member_would():
    """Sweeping and infotaxis ignore other fish, so a fish's score depends on its script alone."""
    settings = registry.settings_for("Fishworld-v0", n_focal=4)
    streams = environment_streams(3, 40)
    names = ["sweep", "infotaxis"]
    chosen = np.random.default_rng(0).integers(2, size=(40, 4))
    play_out = settings.game.play_out
    mixed = play_out(ScriptedMix(names, lambda _: chosen), settings, streams, False).values
    alone = [play_out(name, settings, streams, False).values for name in names]
    assert (alone[0] != alone[1]).mean() > 0.5
    assert_array_equal(mixed, np.choose(chosen, alone))


@pytest.mark.parametrize("action", [(256, 0, 0), (-1, 0, 0), (0, 255, 0), (0, -2, 0), (0, 0, 256)])
def test_a_choice_that_does_not_fit_is_no_other_action(action):
    move, _, _ = parts_of(worlds.choice(*action), 26)
    assert move > worlds.STAY
