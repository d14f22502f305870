"""What `fishworld.watch` returns."""

import base64
import io
import re

import pytest
from PIL import Image

import fishworld
from fishworld.errors import BadValueError, UsageError

SMALL = {"size": 9, "sensor_range": 1, "seed": 2}


def test_an_animation_shows_inline_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = fishworld.watch("infotaxis", **SMALL)._repr_html_()
    gif = base64.b64decode(re.fullmatch('<img src="data:image/gif;base64,(.*)" alt=.*>', page)[1])
    n_moves = fishworld.evaluate("infotaxis", episodes=1, **SMALL).mean
    assert Image.open(io.BytesIO(gif)).n_frames == n_moves + 1 > 2
    assert not list(tmp_path.iterdir())

    assert fishworld.watch("infotaxis", "same.gif", **SMALL) is None
    assert (tmp_path / "same.gif").read_bytes() == gif


def test_a_policys_name_stays_text():
    def policy(observation):
        return 0

    policy.__name__ = policy.__qualname__ = '"><script>'
    page = fishworld.watch(policy, max_steps=1, **SMALL)._repr_html_()
    assert "&quot;&gt;&lt;script&gt;" in page
    assert "<script>" not in page


def test_mistakes_are_refused_at_once_and_in_pythons_terms(monkeypatch):
    with pytest.raises(BadValueError, match="belief"):
        fishworld.watch(belief="talk")
    monkeypatch.setenv("SDL_VIDEODRIVER", "no-such-driver")
    with pytest.raises(UsageError, match="out="):
        fishworld.watch().show()
