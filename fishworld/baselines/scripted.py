"""The table of scripted fish. A line here gives a fish its name in every interface."""

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.choice import random_move
from fishworld.baselines.infotaxis import infotaxis_move
from fishworld.baselines.lookahead import lookahead_move
from fishworld.baselines.planner import planner_move
from fishworld.baselines.social import social_move
from fishworld.baselines.sweep import sweep_move
from fishworld.baselines.talkers import attentive_choice, babbler_choice, mute_move, talker_choice
from fishworld.checks import one_of

Codes = NDArray[np.uint8]
"""Scripted fish, by their places in a table."""


class Needs(IntEnum):
    """What a fish is given. Each includes those before it."""

    NOTHING = 0
    MAP = 1
    """The cells that it has sensed, kept up to date."""
    OBSERVATION = 2
    BELIEF = 3
    """A row of `Beliefs.cells`."""
    TALK = 4
    """A talk belief, and a map of common knowledge. It may return a `talk.choice`."""


class Script(NamedTuple):
    move: Callable[..., int]
    """Takes the fish's memory and, from `Needs.OBSERVATION` on, `decide`'s other arguments."""
    needs: Needs = Needs.MAP
    tables: str | None = None
    """Whose `Beliefs.tables` it consults."""


SCRIPTS = {
    "random": Script(random_move, Needs.NOTHING),
    "infotaxis": Script(infotaxis_move),
    "social": Script(social_move, Needs.BELIEF, tables="social"),
    "lookahead": Script(lookahead_move),
    "sweep": Script(sweep_move),
    "planner": Script(planner_move, Needs.BELIEF, tables="planner"),
}
TALKERS = SCRIPTS | {
    "talker": Script(talker_choice, Needs.TALK, tables="planner"),
    "mute": Script(mute_move, Needs.TALK, tables="planner"),
    "babbler": Script(babbler_choice, Needs.TALK, tables="planner"),
    "attentive": Script(attentive_choice, Needs.TALK, tables="planner"),
}
"""Those of the search world with talk."""


def codes_for(names: Iterable[str], scripts: Mapping[str, Script] = SCRIPTS) -> Codes:
    codes = {name: code for code, name in enumerate(scripts)}
    return np.array([codes[one_of("a scripted fish", name, codes)] for name in names], np.uint8)
