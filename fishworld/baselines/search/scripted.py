"""The scripted fish of the search. A line here gives a fish its name in every interface."""

from fishworld.baselines.choice import random_move
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.search.infotaxis import INFOTAXIS
from fishworld.baselines.search.lookahead import LOOKAHEAD
from fishworld.baselines.search.planner import planner_move
from fishworld.baselines.search.planner_tables import planner_parameters, planner_tables
from fishworld.baselines.search.social import SOCIAL
from fishworld.baselines.search.sweep import SWEEP

SCRIPTS = {
    "random": Script(random_move, Needs.NOTHING, reads=None),
    "infotaxis": INFOTAXIS,
    "social": SOCIAL,
    "lookahead": LOOKAHEAD,
    "sweep": SWEEP,
    "planner": Script(
        planner_move, Needs.BELIEF, planner_tables, reads=None, parameters=planner_parameters
    ),
}
