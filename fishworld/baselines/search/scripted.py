"""The search world's scripted fish. A line here gives a fish its name in every interface."""

from fishworld.baselines.choice import random_move
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.search.infotaxis import infotaxis_move
from fishworld.baselines.search.lookahead import lookahead_move
from fishworld.baselines.search.planner import planner_move
from fishworld.baselines.search.social import social_move
from fishworld.baselines.search.sweep import sweep_move
from fishworld.baselines.search.talkers import (
    attentive_choice,
    babbler_choice,
    mute_move,
    talker_choice,
    talking,
)

SCRIPTS = {
    "random": Script(random_move, Needs.NOTHING),
    "infotaxis": Script(infotaxis_move, Needs.MAP),
    "social": Script(social_move, Needs.BELIEF, tables="social"),
    "lookahead": Script(lookahead_move, Needs.MAP),
    "sweep": Script(sweep_move, Needs.MAP),
    "planner": Script(planner_move, Needs.BELIEF, tables="planner"),
}
TALKERS = {
    "talker": talking(talker_choice),
    "mute": talking(mute_move),
    "babbler": talking(babbler_choice),
    "attentive": talking(attentive_choice),
}
"""Those that talk adds."""
