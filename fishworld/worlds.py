"""All that a fish environment is written with: `variant`, our games, and what rules can call.

Kinds, foraging and trust are themselves written with this module. So each game is loaded only when
one of its names is first used.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from fishworld.checks import whole_number
from fishworld.envs.fish.game import EMPTY
from fishworld.envs.fish.variant import variant
from fishworld.envs.talk.piece import with_talk
from fishworld.envs.talk.settings import TalkSettings
from fishworld.grid.actions import choice
from fishworld.grid.layout import STAYED, TAGS, Compass, Entries, Plane, Terrain
from fishworld.grid.observation import Observation, sensed_food, show_way, shown_way
from fishworld.grid.rules import Field
from fishworld.grid.settings import MAX_FISH, MAX_STEPS, WorldSettings, co_players
from fishworld.grid.torus import EAST, NORTH, SOUTH, STAY, WEST, shortest_way
from fishworld.grid.world import (
    World,
    ahead,
    random_below,
    random_share,
    respawn,
    senses,
    show,
    show_tag,
    way_to,
)
from fishworld.kernels.compiler import inline as helper
from fishworld.kernels.streams import Record
from fishworld.scripting import (
    NEW_SEARCH,
    Beliefs,
    Memory,
    Needs,
    Script,
    explore,
    is_sensed,
    move_of,
    towards,
)

if TYPE_CHECKING:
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

_GAMES = {
    "search": "search.rules",
    "SEARCH": "search.game:SEARCH",
    "TALK": "search.game:TALK",
    "SearchSettings": "search.settings:SearchSettings",
    "SearchTalkSettings": "search.settings:SearchTalkSettings",
    "kinds": "kinds.rules",
    "KINDS": "kinds.game:KINDS",
    "KindsSettings": "kinds.settings:KindsSettings",
    "forage": "forage.rules",
    "FORAGE": "forage.game:FORAGE",
    "FORAGE_TALK": "forage.game:FORAGE_TALK",
    "ForageSettings": "forage.settings:ForageSettings",
    "ForageTalkSettings": "forage.settings:ForageTalkSettings",
    "trust": "trust.rules",
    "TRUST": "trust.game:TRUST",
    "TrustSettings": "trust.settings:TrustSettings",
}
"""Where under `fishworld.envs` each game's names live."""

__all__ = [
    "EAST",
    "EMPTY",
    "FORAGE",
    "FORAGE_TALK",
    "KINDS",
    "MAX_FISH",
    "MAX_STEPS",
    "NEW_SEARCH",
    "NORTH",
    "SEARCH",
    "SOUTH",
    "STAY",
    "STAYED",
    "TAGS",
    "TALK",
    "TRUST",
    "WEST",
    "Beliefs",
    "Compass",
    "Entries",
    "Field",
    "ForageSettings",
    "ForageTalkSettings",
    "KindsSettings",
    "Memory",
    "Needs",
    "Observation",
    "Plane",
    "Record",
    "Script",
    "SearchSettings",
    "SearchTalkSettings",
    "TalkSettings",
    "Terrain",
    "TrustSettings",
    "World",
    "WorldSettings",
    "ahead",
    "choice",
    "co_players",
    "explore",
    "forage",
    "helper",
    "is_sensed",
    "kinds",
    "move_of",
    "random_below",
    "random_share",
    "respawn",
    "search",
    "sensed_food",
    "senses",
    "shortest_way",
    "show",
    "show_tag",
    "show_way",
    "shown_way",
    "towards",
    "trust",
    "variant",
    "way_to",
    "whole_number",
    "with_talk",
]


def __getattr__(name: str) -> Any:
    if name not in _GAMES:
        raise AttributeError(f"module 'fishworld.worlds' has no attribute {name!r}")
    home = f"fishworld.envs.{_GAMES[name]}"
    # With a colon, even a module's name is imported as it stands, and no error is hidden.
    return pkgutil.resolve_name(home if ":" in home else f"{home}:")


def __dir__() -> list[str]:
    return __all__
