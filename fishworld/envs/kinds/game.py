"""The world of unlike fish, as the rest of the package knows it."""

import dataclasses

from fishworld.baselines.kinds.discerning import DISCERNING
from fishworld.envs.fish.variant import variant
from fishworld.envs.kinds.drawing import KindsViewer
from fishworld.envs.kinds.rules import notice, reset
from fishworld.envs.kinds.settings import KindsSettings
from fishworld.envs.search import game as search
from fishworld.grid.layout import TAGS, Entries


def _parts(settings: KindsSettings) -> list[Entries]:
    return [dataclasses.replace(TAGS, count=int(settings.tags))]


KINDS = variant(
    search.SEARCH,
    settings=KindsSettings,
    scenarios="fishworld.envs.kinds.scenarios:KINDS_SCENARIOS",
    parts=_parts,
    reset=reset,
    notice=notice,
    scripted={"discerning": DISCERNING},
    only_seen=True,
    usual_search=True,
    check_options=None,  # A decoy may be placed on the food.
    renderer=KindsViewer,
    recipe=dataclasses.replace(
        search.SEARCH.recipe, baselines=("infotaxis", "planner", "discerning")
    ),
)
