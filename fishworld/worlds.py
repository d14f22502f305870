"""The fish layer: all that a fish world of your own is written with."""

from fishworld.baselines.decide import Script
from fishworld.envs.fish.variant import variant
from fishworld.envs.forage import rules as forage
from fishworld.envs.forage.game import FORAGE, FORAGE_TALK
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.envs.kinds import rules as kinds
from fishworld.envs.kinds.game import KINDS
from fishworld.envs.kinds.settings import KindsSettings
from fishworld.envs.search import rules as search
from fishworld.envs.search.game import SEARCH, TALK
from fishworld.envs.search.settings import SearchSettings, SearchTalkSettings
from fishworld.envs.trust import rules as trust
from fishworld.envs.trust.game import TRUST
from fishworld.envs.trust.settings import TrustSettings
from fishworld.grid.actions import choice
from fishworld.grid.layout import STAYED, TAGS, Compass, Entries, Plane, Terrain
from fishworld.grid.observation import sensed_food, show_way, shown_way
from fishworld.grid.rules import Field
from fishworld.grid.torus import EAST, NORTH, SOUTH, STAY, WEST
from fishworld.grid.world import (
    World,
    ahead,
    random_below,
    random_share,
    senses,
    show,
    show_tag,
    way_to,
)
from fishworld.kernels.compiler import inline as helper

__all__ = [
    "EAST",
    "FORAGE",
    "FORAGE_TALK",
    "KINDS",
    "NORTH",
    "SEARCH",
    "SOUTH",
    "STAY",
    "STAYED",
    "TAGS",
    "TALK",
    "TRUST",
    "WEST",
    "Compass",
    "Entries",
    "Field",
    "ForageSettings",
    "ForageTalkSettings",
    "KindsSettings",
    "Plane",
    "Script",
    "SearchSettings",
    "SearchTalkSettings",
    "Terrain",
    "TrustSettings",
    "World",
    "ahead",
    "choice",
    "forage",
    "helper",
    "kinds",
    "random_below",
    "random_share",
    "search",
    "sensed_food",
    "senses",
    "show",
    "show_tag",
    "show_way",
    "shown_way",
    "trust",
    "variant",
    "way_to",
]
