"""Pictures of patches, splashes and talk."""

import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld import registry
from fishworld.drawing import Block, Ring
from fishworld.envs.talk.drawing import MOST_MESSAGES
from fishworld.rendering import palette

FORAGE, TALK, FORAGE_TALK = "FishworldForage-v0", "FishworldTalk-v0", "FishworldForageTalk-v0"
CELL, STAY, SILENCE = 20, 4, 25


def played(env, mode, positions, *steps, **settings):
    world = fishworld.parallel_env(env, n_fish=len(positions), render_mode=mode, **settings)
    world.reset(seed=0, options={"food": (5, 5), "positions": positions})
    for actions in steps:
        observations, *_ = world.step(dict(zip(world.agents, actions, strict=True)))
    return world, observations


def where(frame, colour):
    return np.argwhere((frame == palette.rgb(colour)).all(axis=2))


def cells_with(frame, colour):
    return set(map(tuple, (where(frame, colour) // CELL).tolist()))


def test_a_patch_shows_the_share_that_is_left():
    areas = [
        len(where(played(FORAGE, "rgb_array", [(7, 7)], *steps)[0].render(), palette.YELLOW))
        for steps in ([[2]], [[STAY]] * 25)
    ]
    assert areas[1] / areas[0] == pytest.approx(0.5, abs=0.04)


def test_a_gulp_ripples_around_the_patch_and_whoever_stayed():
    positions = [(7, 7), (15, 15), (20, 3)]
    rippling = cells_with(
        played(FORAGE, "rgb_array", positions, [STAY, STAY, 0])[0].render(), palette.ORANGE
    )
    assert {(3, 5), (5, 3), (14, 15)} <= rippling
    assert not any(row > 17 for row, _ in rippling)
    nibbled, _ = played(FORAGE, "rgb_array", positions, [0, STAY, 0])
    assert not cells_with(nibbled.render(), palette.ORANGE)
    text = played(FORAGE, "ansi", positions, [STAY, STAY, 0])[0].render()
    assert "F≈" in text
    assert "98 portions left, splash" in text


def test_a_lie_frames_the_block_that_it_names():
    scene = [(5, 9), (5, 7), (20, 20)], [[STAY, SILENCE, 0], [STAY, 24, 2], [0, 3, 0]]
    green = cells_with(played(FORAGE_TALK, "rgb_array", *scene)[0].render(), palette.GREEN)
    assert {(13, 15), (13, 19), (17, 15), (17, 19), (9, 11)} <= green
    assert (15, 17) not in green
    lines = played(FORAGE_TALK, "ansi", *scene)[0].render().splitlines()
    assert lines[-2] == "(5, 7) gives the block around (15, 17) a chance of 100%"
    assert lines[-3].startswith("step 1")  # Nobody can hear the third fish.
    assert [line[1:-1:2].count("▓") for line in lines[1:26]] == [0] * 13 + [5] * 5 + [0] * 7


def test_a_finders_last_word_is_shown_and_a_crowd_is_not_all_shown():
    world, _ = played(TALK, "ansi", [(5, 11), (5, 8)], [[3, SILENCE], [3, SILENCE]], size=25)
    assert "gives" not in world.render()
    world, _ = played(TALK, "ansi", [(5, 10), (5, 8)], [[3, SILENCE], [3, SILENCE]])
    assert "(5, 7) gives the block around (5, 7) a chance of 100%" in world.render()
    world, _ = played(TALK, "ansi", [(15, 15)] * 30, [[0, 1]] * 30)
    assert world.render().count("gives") == MOST_MESSAGES


@pytest.mark.parametrize("env", [FORAGE, TALK, FORAGE_TALK])
@pytest.mark.parametrize("size", [5, (5, 700)])
def test_extreme_worlds_are_drawn(env, size):
    envs = gym.make_vec(env, 2, size=size, n_fish=4, max_steps=4, render_mode="rgb_array")
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(8):
        envs.step(envs.action_space.sample())
        assert all(len(where(frame, palette.VERMILION)) for frame in envs.render())


def test_a_player_sees_a_splash_and_what_it_hears():
    steps = [[STAY, SILENCE, 0], [STAY, SILENCE, 0], [STAY, 7, 1]]
    world, observations = played(FORAGE_TALK, None, [(10, 1), (5, 5), (11, 1)], steps)
    player = fishworld.game(FORAGE_TALK).player(world.settings, False)
    scene = player.scene_in(observations["fish_0"])
    splash, *_, message = scene.marks
    assert splash == Ring((7, 16), 2.8)
    assert not any(mark.symbol == "F" for mark in scene.marks)
    assert scene.last_moves.tolist() == [STAY, STAY]
    assert message == Block((13, 12), (-5, 0), palette.INK, line_width=3)


def test_keys_choose_a_move_a_block_and_a_voice():
    player = fishworld.game(FORAGE_TALK).player(registry.settings_for(FORAGE_TALK), False)
    keys = ["up", "w", "d", "space", "l", "l", "left", "t", "down"]
    actions = [action for action in map(player.press, keys) if action is not None]
    assert actions == [[0, SILENCE, 0], [STAY, 8, 0], [3, 8, 2], [2, SILENCE, 2]]
