"""Conversations as text and as pictures."""

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import fishworld
from tests.signalling.games import DECIDE, INFORM, REPUTATION

BOBS_BLUE, FIRST_TOPICS_GREEN = (0x00, 0x72, 0xB2), (0x00, 0x9E, 0x73)


def test_text_shows_the_whole_conversation():
    env = gymnasium.make(
        DECIDE,
        render_mode="ansi",
        rounds=2,
        lying=True,
        situations=[0, 1, 2],
        priors=[1, 1, 2],
        beliefs=[1, 0, 0],
        weights=[2, 2, 1],
        topics=[[0, 0, 1]],
    )
    env.reset(seed=0)
    env.step([0, 0])
    env.step([0, 5])
    # Bob ends with (3, 3, 2) / 8. His attention has mean 5/7, and his prior's had mean 1.
    assert env.render().splitlines() == [
        "round 2 of 2, Alice's regret 0.500 → 0.255",
        "Alice   │█  │",
        "Bob     │▃▃▂│",
        "prior   │▂▂▄│",
        "weights │██▄│",
        "said 1  │  █│ topic 0 = -3.00 (truth -1.00, rejected)",
        "said 2  │  █│ topic 0 = -0.50 (truth -1.00)",
        "s        from 0 to 2",
        "Bob chose +0.71, Alice wants +0.00; s was +0.00",
    ]


def test_a_repeated_game_shows_the_conversation_that_has_just_ended():
    envs = gymnasium.make_vec(REPUTATION, 2, render_mode="ansi")
    envs.reset(seed=0)
    envs.step([[0, 4], [1, 4]])
    for text, topic in zip(envs.render(), ("P1", "P2"), strict=True):
        assert all(part in text for part in ("conversation 1 of 20", topic, "Bob chose"))
    envs.reset()
    assert "said" not in envs.render()[0]


def test_the_picture_gains_a_topic_once_it_is_said():
    env = fishworld.signalling_env(INFORM, render_mode="rgb_array")
    with pytest.raises(ResetNeeded):
        env.render()
    env.reset(seed=0)
    before = env.render()
    env.step(5)
    after = env.render()
    assert (after.shape, after.dtype) == ((560, 800, 3), np.uint8)
    assert (before == BOBS_BLUE).all(axis=2).any()
    assert not (before == FIRST_TOPICS_GREEN).all(axis=2).any()
    assert (after == FIRST_TOPICS_GREEN).all(axis=2).any()


def test_gymnasium_accepts_every_render_mode(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(vars(fishworld.game(DECIDE)), "fps", 1000)
    check_env(gymnasium.make(DECIDE))
