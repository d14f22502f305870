"""The search among two kinds of fish, as the rest of the package knows it."""

import dataclasses

from fishworld import worlds
from fishworld.baselines.kinds.discerning import DISCERNING
from fishworld.envs.kinds import rules
from fishworld.envs.kinds.drawing import KindsViewer
from fishworld.envs.kinds.settings import KindsSettings


def _parts(settings: KindsSettings) -> list[worlds.Entries]:
    """Without `tags` the plane is absent, but the rules can still name it."""
    return [dataclasses.replace(worlds.TAGS, count=int(settings.tags))]


KINDS = worlds.variant(
    worlds.SEARCH,
    settings=KindsSettings,
    parts=_parts,
    reset=rules.reset,
    notice=rules.notice,
    checked=False,
    only_seen=True,
    usual_search=True,
    check_options=None,  # Here a decoy may be placed on the food.
    scripted={"discerning": DISCERNING},
    scenarios="fishworld.envs.kinds.scenarios:KINDS_SCENARIOS",
    renderer=KindsViewer,
    recipe=dataclasses.replace(
        worlds.SEARCH.recipe, baselines=("infotaxis", "planner", "discerning")
    ),
)
