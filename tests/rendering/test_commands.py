"""`fishworld watch` and `fishworld play`, with a window that is drawn in memory."""

import itertools

import imageio.v2 as imageio
import numpy as np
import pygame
import pytest
from PIL import Image

import fishworld
from fishworld.cli import main
from fishworld.rendering.window import Window


@pytest.fixture
def press(monkeypatch):
    """Queue keys, one for each frame that is shown. Returns the list that collects the frames."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    show, frames = Window.show, []

    def queue(*names):
        waiting = iter(names)

        def show_and_press(window, frame, fps):
            show(window, frame, 1000)
            frames.append(frame)
            key = pygame.key.key_code(next(waiting))
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))

        monkeypatch.setattr(Window, "show", show_and_press)
        return frames

    return queue


def test_a_gif_has_a_frame_for_each_step_of_evaluates_world(tmp_path):
    path, world = tmp_path / "new" / "search.gif", {"size": 9, "sensor_range": 1, "seed": 2}
    flags = ["--size", "9", "--sensor-range", "1", "--seed", "2"]
    assert main(["watch", "infotaxis", "--out", str(path), *flags]) == 0
    n_moves = fishworld.evaluate("infotaxis", episodes=1, **world).mean
    with Image.open(path) as gif:
        assert gif.n_frames == n_moves + 1 > 2


def test_an_mp4_of_a_world_with_odd_sides(tmp_path):
    path = tmp_path / "search.mp4"
    flags = ["--size", "7x11", "--sensor-range", "0", "--max-steps", "3", "--fps", "1"]
    assert main(["watch", "sweep", "--out", str(path), *flags]) == 0
    with imageio.get_reader(path) as frames:
        assert frames.count_frames() == 4


def test_a_conversation_is_saved(tmp_path):
    path = tmp_path / "talk.gif"
    assert main(["watch", "greedy", "--rounds", "1", "--out", str(path)]) == 0
    with Image.open(path) as gif:
        assert gif.n_frames == 2


def test_bad_input_leaves_no_file_and_spares_the_users(tmp_path, capsys):
    mine, new = tmp_path / "mine.gif", str(tmp_path / "new.gif")
    mine.write_text("mine", "utf-8")
    for arguments, cause in [
        (["--out", str(mine)], "already exists"),
        (["--out", str(mine / "below.gif")], "cannot write"),
        (["--out", str(tmp_path / "search.avi")], ".gif or .mp4"),
        (["--out", new, "nobody"], "unknown policy"),
        (["--out", new, "--size", "2"], "size"),
        (["--out", new, "--fps", "0"], "fps"),
        (["--out", new, "--episodes", "0"], "episodes"),
    ]:
        assert main(["watch", *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text("utf-8") == "mine"


@pytest.mark.parametrize("command", ["watch", "play"])
def test_without_a_display_the_alternative_is_named(command, monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "no-such-driver")
    assert main([command]) == 1
    message = capsys.readouterr().err
    assert "no display" in message
    assert "--out FILE.gif" in message


def test_space_pauses_and_escape_quits(press):
    frames = press("a", "space", "a", "space", "escape")
    assert main(["watch"]) == 0
    changed = [not np.array_equal(*pair) for pair in itertools.pairwise(frames)]
    assert changed == [True, False, False, True]


@pytest.mark.parametrize("flags", [[], ["--memory"]])
def test_the_arrow_keys_make_a_search(flags, press, capsys):
    env = fishworld.parallel_env(size=15, n_fish=1)
    policy = fishworld.baselines.make("infotaxis", 0, size=15, n_fish=1)
    (observations, _), moves = env.reset(seed=3), []
    while env.agents:
        moves.append(policy(observations["fish_0"]))
        observations, *_ = env.step({"fish_0": moves[-1]})
    assert len(moves) > 1
    keys = [("up", "right", "down", "left")[move] for move in moves]
    press("space", *keys, "up", "space", "escape")
    assert main(["play", "--size", "15", "--n-fish", "1", "--seed", "3", *flags]) == 0
    assert f"Your search times: {len(moves)}." in capsys.readouterr().out


@pytest.mark.parametrize("env", ["FishworldForage-v0", "FishworldForageTalk-v0"])
def test_space_gulps_and_enter_begins_again(env, press, capsys):
    press("space", "w", "up", "space", "space", "return", "up", "up", "up", "escape")
    flags = ["--size", "5", "--max-steps", "3", "--n-fish", "2", "--memory"]
    assert main(["play", "--env", env, *flags]) == 0
    assert "Your returns: 5.0, 3.0." in capsys.readouterr().out


def test_a_game_with_no_player_is_refused_by_name(capsys):
    assert main(["play", "--env", "Signalling-v0"]) == 1
    assert "Signalling-v0 has no player" in capsys.readouterr().err


@pytest.mark.parametrize(
    "env",
    [
        "FishworldForage-v0",
        "FishworldTalk-v0",
        pytest.param("FishworldForageTalk-v0", marks=pytest.mark.heavy),
    ],
)
def test_every_fish_world_is_saved_as_a_gif(env, tmp_path):
    path = tmp_path / "fish.gif"
    assert main(["watch", "random", "--env", env, "--max-steps", "3", "--out", str(path)]) == 0
    with Image.open(path) as gif:
        assert gif.n_frames == 4
