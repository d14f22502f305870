"""All that a scripted fish is written with. `fishworld.worlds` offers the same names.

A script is a function `move(memory, beliefs, last_move, view)`, which `Script` describes. Nothing
here can see an environment, so a script acts on its own observations and memory alone.
"""

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.choice import move_of, towards
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.memory import PolicyState as Memory
from fishworld.baselines.search.lookahead import explore
from fishworld.grid.actions import choice
from fishworld.grid.observation import Observation, sensed_food, shown_way
from fishworld.grid.torus import EAST, NORTH, SOUTH, STAY, WEST, is_sensed, shortest_way
from fishworld.grid.torus import NO_MOVE as NEW_SEARCH
from fishworld.grid.world import random_below, random_share
from fishworld.kernels.compiler import inline as helper

__all__ = [
    "EAST",
    "NEW_SEARCH",
    "NORTH",
    "SOUTH",
    "STAY",
    "WEST",
    "Beliefs",
    "Memory",
    "Needs",
    "Observation",
    "Script",
    "choice",
    "explore",
    "helper",
    "is_sensed",
    "move_of",
    "random_below",
    "random_share",
    "sensed_food",
    "shortest_way",
    "shown_way",
    "towards",
]
