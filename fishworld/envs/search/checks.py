"""Checks on hand-built scenes."""

from collections.abc import Mapping
from typing import Any

from fishworld.envs.search.rules import DECOY_SLOT, FOOD_SLOT, LANDMARKS
from fishworld.errors import BadValueError
from fishworld.grid.scenes import RANDOM_CELL, Layout, layout_from
from fishworld.grid.settings import WorldSettings


def checked_layout(options: Mapping[str, Any] | None, settings: WorldSettings) -> Layout:
    layout = layout_from(options, settings, LANDMARKS)
    food, decoy = (layout[FOOD_SLOT], layout[DECOY_SLOT]) if len(layout) else (0, RANDOM_CELL)
    if decoy != RANDOM_CELL and food in (RANDOM_CELL, decoy):
        raise BadValueError("options['decoy'] needs options['food'], on a different cell")
    return layout
