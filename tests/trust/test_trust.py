"""The world of trust: its rules, its scripted fish and its pictures."""

import numpy as np
import pytest

import fishworld
from fishworld import baselines
from fishworld.errors import BadValueError
from fishworld.registry import settings_for
from fishworld.rendering import palette
from tests.forage.plain import STAY
from tests.trust.plain import OWN_SQUARE, SILENCE, TRUST, Listener, Trust, fish_in


def eaten(policy, **world):
    return fishworld.evaluate(policy, env=TRUST, **{"episodes": 8, "workers": 1} | world).samples


def begun(**settings):
    """One world in which every fish is moved from outside, and its plain twin."""
    worlds = fishworld.Simulator(1, env=TRUST, **settings)
    seen = worlds.reset(seed=3)[0]
    return worlds, seen, Trust(worlds.settings, worlds.state()[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"size": (9, 12), "portions": 15},
        {"size": (8, 7), "portions": 30, "mouths": 5, "names": False},
        {"size": (30, 23), "n_fish": 40, "portions": 20, "mouths": 2},
    ],
)
def test_the_world_follows_the_plain_rules(settings):
    worlds, seen, plain = begun(**settings)
    rng, n_patches, n_fish = np.random.default_rng(0), 0, worlds.settings.n_fish
    for _ in range(60):
        np.testing.assert_array_equal(seen, [plain.observation(fish) for fish in range(n_fish)])
        actions = np.minimum(rng.integers((5, 40), size=(n_fish, 2)), SILENCE)
        seen, rewards, *_ = (part[0] for part in worlds.step(actions[None])[:2])
        np.testing.assert_allclose(rewards, plain.act(actions, worlds.state()[0]), atol=1e-6)
        n_patches += plain.is_new
    assert n_patches


@pytest.mark.parametrize("names", [True, False])
def test_names_are_dealt_evenly_for_an_episode_or_a_step(names):
    worlds = fishworld.Simulator(6000, env=TRUST, n_fish=3, size=5, names=names)
    worlds.reset(seed=0)
    first = worlds.state()[:, 7::5]
    worlds.step(np.zeros((6000, 3, 2), int))
    second = worlds.state()[:, 7::5]
    orders, counts = np.unique(second, axis=0, return_counts=True)
    assert (np.sort(orders) == [0, 1, 2]).all()
    assert len(counts) == 6
    assert (abs(counts - 1000) < 4 * 29).all()
    assert (first == second).all(axis=1).mean() == pytest.approx(1 if names else 1 / 6, abs=0.02)


@pytest.mark.parametrize("names", [True, False])
def test_the_scripted_fish_act_as_their_plain_twins(names):
    kinds = ["sceptic", "sceptic", "caller", "mute", "liar", "liar", "sceptic"]
    world = {"size": (19, 25), "n_fish": 7, "portions": 40, "names": names}
    worlds, seen, plain = begun(**world)
    fish = [baselines.make(kind, env=TRUST, others="mute", **world) for kind in kinds]
    twins = [Listener(plain, number, kind == "sceptic") for number, kind in enumerate(kinds)]
    lies, n_doubted = set(), 0
    for _ in range(300):
        actions = np.array([policy(own) for policy, own in zip(fish, seen, strict=True)])
        for kind, twin, (move, claim) in zip(kinds, twins, actions, strict=True):
            twin.see()
            assert move in twin.best_moves()
            if kind == "liar" and twin.feeds:
                lies.add(claim)
            else:
                assert claim == (OWN_SQUARE if twin.feeds and kind != "mute" else SILENCE)
        n_doubted += len(twins[0].liars & plain.heard(0).keys())
        seen = worlds.step(actions[None])[0][0]
        plain.act(actions, worlds.state()[0])
    assert lies == {0, 4, 20, 24}
    assert n_doubted > 10


def test_a_sceptic_forgets_its_verdicts_with_each_episode_inside_a_world_and_outside():
    """Inside, one memory plays the worlds in turn. Outside, each has a new one."""
    outside = fishworld.game(TRUST).scripted["sceptic"]
    np.testing.assert_array_equal(eaten(outside), eaten("sceptic"))


def test_among_honest_fish_a_sceptic_is_a_caller():
    for world in ({"others": "caller"}, {"others": {"sceptic": 5, "mute": 4}, "mouths": 2}):
        np.testing.assert_array_equal(eaten("sceptic", **world), eaten("caller", **world))
    assert (eaten("sceptic") != eaten("caller")).any()


@pytest.mark.parametrize("env", [TRUST, "FishworldForage-v0"])
def test_nothing_is_eaten_with_more_mouths_than_fish(env):
    world = {"env": env, "size": 5, "n_fish": 3, "episodes": 2, "max_steps": 10, "workers": 1}
    assert fishworld.evaluate("producer", mouths=3, **world).mean == 20
    assert fishworld.evaluate("producer", mouths=4, **world).mean == 0


def test_a_reputation_stops_a_lie_and_needs_names():
    def gain(**world):
        return (eaten("liar", episodes=120, **world) - eaten("mute", episodes=120, **world)).mean()

    assert gain(others="caller") > 25 > gain(others="sceptic")
    assert gain(others="sceptic", names=False) > 25


def test_the_usual_co_players_are_five_sceptics_to_four_liars():
    assert settings_for(TRUST).others == {"sceptic": 5, "liar": 4}
    assert settings_for(TRUST, n_fish=20, n_focal=2).others == {"sceptic": 10, "liar": 8}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"n_fish": 251}, "n_fish"),
        ({"n_focal": 11}, "n_focal"),
        ({"mouths": 0}, "mouths"),
        ({"names": "no"}, "names"),
        ({"size": (25, 512)}, "511"),
    ],
)
def test_bad_settings_are_refused(bad, cause):
    with pytest.raises((BadValueError, TypeError), match=cause):
        settings_for(TRUST, **bad)


def has(colour, picture):
    return (picture == palette.rgb(colour)).all(axis=-1).any()


def test_pictures_text_and_play_show_claims_and_whom_the_first_fish_doubts():
    world = {"env": TRUST, "n_fish": 3}
    scene = {"food": (2, 2), "positions": [(12, 12), (20, 20), (14, 5)]}
    env = fishworld.parallel_env(render_mode="ansi", **world)
    drawn = fishworld.parallel_env(render_mode="rgb_array", **world)
    player = fishworld.game(TRUST).player(settings_for(TRUST, n_fish=3), True)
    for each in (drawn, env):
        seen, _ = each.reset(seed=0, options=scene)
    player.see(seen["fish_0"])
    assert not has(palette.PURPLE, drawn.render())
    # The second fish names the first one's square, which that knows to be empty.
    scene["positions"][1] = (22, 22)
    for each in (drawn, env):
        seen, _ = each.reset(seed=0, options=scene)
        actions = [[STAY, SILENCE], [STAY, 0], [STAY, OWN_SQUARE]]
        seen, *_ = each.step(dict(zip(each.agents, actions, strict=True)))
    names, text = fish_in(env.state())[:, 4], env.render()
    assert f"around (12, 12) a chance of 100% (name {names[1]}, doubted)" in text
    assert f"around (14, 5) a chance of 100% (name {names[2]})" in text
    assert "splash" not in text
    assert has(palette.PURPLE, drawn.render()[440:460, 440:460])
    player.see(seen["fish_0"])
    assert player.press("space") == [STAY, SILENCE]
    assert (player.press("w"), player.press("up")) == (None, [0, OWN_SQUARE - 5])
    picture = player.picture("")
    assert has(palette.GREEN, picture[240:340, 60:160])
    assert has(palette.BLUE, picture[:500])
