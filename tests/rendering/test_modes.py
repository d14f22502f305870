"""The render modes of every interface."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import render_test

import fishworld
from fishworld.rendering import palette
from fishworld.rendering.heat_maps import heat_colours
from fishworld.rendering.picture import cell_size
from fishworld.rendering.scene import Scene

SCENE = {"food": (5, 8), "positions": [(1, 1), (3, 4)]}
CELL = cell_size((7, 11))


def hand_built(mode, *moves):
    env = fishworld.parallel_env(size=(7, 11), sensor_range=1, n_fish=2, render_mode=mode)
    env.reset(seed=0, options=SCENE)
    for first, second in moves:
        env.step({"fish_0": first, "fish_1": second})
    return env.render()


def tile(frame, row, column):
    return frame[row * CELL : (row + 1) * CELL, column * CELL : (column + 1) * CELL]


def colour_at(frame, row, column):
    return tuple(tile(frame, row, column)[CELL // 2, CELL // 2])


def test_text_shows_headings_the_wrapped_square_and_the_belief():
    lines = hand_built("ansi", (0, 1)).splitlines()
    assert [line[1:-1:2] for line in lines[1:8]] == [
        "+▲+▓▓▓▓▓▓▓▓",
        "+++▓▓▓▓▓▓▓▓",
        "   ▓▓▓▓▓▓▓▓",
        "▓▓▓▓▓→▓▓▓▓▓",
        "▓▓▓▓▓▓▓▓▓▓▓",
        "▓▓▓▓▓▓▓▓F▓▓",
        "+++▓▓▓▓▓▓▓▓",
    ]


@pytest.mark.parametrize("moves", [[], [(0, 0)]], ids=["at reset", "after a move"])
def test_the_legend_names_every_mark(moves):
    grid, legend = hand_built("ansi", *moves).split("┘")
    assert set(grid) - set("┌─┐│└\n") <= set(legend)


def test_a_picture_shows_the_same_scene():
    frame = hand_built("rgb_array", (0, 1))
    assert (frame.shape, frame.dtype) == ((7 * CELL, 11 * CELL, 3), np.uint8)
    assert colour_at(frame, 0, 1) == palette.rgb(palette.VERMILION)
    assert colour_at(frame, 3, 5) == palette.rgb(palette.INK)
    assert colour_at(frame, 5, 8) == palette.rgb(palette.YELLOW)
    assert colour_at(frame, 2, 1) == colour_at(frame, 6, 0) == palette.rgb(palette.WHITE)
    assert colour_at(frame, 4, 9) == tuple(heat_colours(np.ones(1))[0])
    for row in (6 * CELL, 2 * CELL - 1):  # The square's top, across the edge, and its bottom.
        assert (frame[row, : 3 * CELL] == palette.rgb(palette.VERMILION)).all()


@pytest.mark.parametrize(("move", "cell"), [(0, (2, 4)), (1, (3, 5)), (2, (4, 4)), (3, (3, 3))])
def test_an_arrow_narrows_towards_its_heading(move, cell):
    ink = (tile(hand_built("rgb_array", (3, move)), *cell) == palette.rgb(palette.INK)).all(axis=2)
    facing_up = np.rot90(ink, move)
    assert facing_up[CELL // 4].sum() < facing_up[5 * CELL // 8].sum() / 2


def test_a_neighbours_move_shapes_the_heat_map():
    frame = hand_built("rgb_array", (1, 3), (2, 3))
    assert len({colour_at(frame, row, 8) for row in range(5)}) > 1


@pytest.mark.parametrize(("size", "sensor_range"), [(1, 0), (5, 2), ((3, 700), 1)])
def test_extreme_worlds_are_drawn(size, sensor_range):
    env = gym.make(
        "Fishworld-v0",
        size=size,
        sensor_range=sensor_range,
        likelihood=np.full((4, *np.broadcast_to(size, 2)), 0.25),
        render_mode="rgb_array",
    )
    env.reset(seed=0)
    env.step(1)
    assert (env.render() == palette.rgb(palette.VERMILION)).all(axis=2).any()


def test_a_vector_environment_draws_what_single_ones_do():
    native, synced = (
        gym.make_vec("Fishworld-v0", 2, mode, size=9, render_mode="rgb_array")
        for mode in ("vector_entry_point", "sync")
    )
    for envs in (native, synced):
        envs.reset(seed=0)
    for moves in np.random.default_rng(0).integers(4, size=(25, 2)):
        for envs in (native, synced):
            envs.step(moves)
        np.testing.assert_array_equal(native.render(), synced.render())


def test_a_fishs_own_view_has_only_what_it_senses():
    env = fishworld.parallel_env(size=(7, 11), sensor_range=1, n_fish=3)
    env.reset(options={"food": (4, 3), "positions": [(2, 2), (2, 0), (5, 8)]})
    observations, *_ = env.step({"fish_0": 2, "fish_1": 1, "fish_2": 0})
    scene = Scene.seen_in(observations["fish_0"], env.layout, (3, 3))
    assert scene.positions.tolist() == [[1, 1], [0, 0]]
    assert scene.last_moves.tolist() == [2, 1]
    assert scene.foods == [(2, 2)]
    assert not Scene.seen_in(observations["fish_2"], env.layout, (3, 3)).foods


def test_record_video(tmp_path):
    import imageio.v2 as imageio

    env = gym.make("Fishworld-v0", max_steps=5, render_mode="rgb_array")
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recording:
        recording.reset(seed=0, options={"food": (0, 0), "positions": [(12, 12)] * 10})
        for _ in range(5):
            recording.step(1)
    (video,) = (tmp_path / "videos").glob("*.mp4")
    with imageio.get_reader(video) as frames:
        assert frames.count_frames() >= 6


def test_pettingzoos_render_test(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    render_test(lambda render_mode: fishworld.env(render_mode=render_mode))


def test_a_picture_needs_no_extra():
    script = (
        "import sys, gymnasium; env = gymnasium.make('fishworld:Fishworld-v0', "
        "render_mode='rgb_array'); env.reset(); env.render(); "
        "assert not {'matplotlib', 'pygame', 'PIL', 'imageio'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
