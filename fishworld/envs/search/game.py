"""The search, with and without talk, as the rest of the package knows it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from fishworld.baselines.learned.features import Features
from fishworld.baselines.learned.games import talk as talk_readers
from fishworld.baselines.learned.map_features import MAPS, MapFeatures
from fishworld.baselines.search.scripted import SCRIPTS
from fishworld.baselines.talk.talkers import TALKERS
from fishworld.envs.fish.game import fish_game
from fishworld.envs.search.bounds import non_social_bound
from fishworld.envs.search.drawing import SearchPlayer, SearchViewer
from fishworld.envs.search.rules import RULES
from fishworld.envs.search.settings import SearchSettings, SearchTalkSettings
from fishworld.envs.talk.piece import with_talk
from fishworld.errors import BadValueError
from fishworld.grid.rules import is_usual_search
from fishworld.protocols import SEARCH_TIME, Recipe


def _check_decoy(options: Mapping[str, Any]) -> None:
    """Refuse a decoy that is placed by hand where the food is, or may be."""
    food = options.get("food")
    decoy = options.get("decoy")
    if decoy is not None and (food is None or np.array_equal(food, decoy)):
        raise BadValueError("options['decoy'] needs options['food'], on a different cell")


def _bound(settings: SearchSettings) -> float | None:
    """The bound holds only for variants that keep the usual search."""
    return non_social_bound(settings) if is_usual_search(settings) else None


def _usual_length(settings: SearchSettings) -> int:
    """The moves that it takes to sweep the whole torus."""
    rows, columns = settings.shape
    return rows * columns // (2 * settings.sensor_range + 1)


SEARCH = fish_game(
    SearchSettings,
    dataclasses.replace(RULES, check_options=_check_decoy),
    SCRIPTS,
    metric=SEARCH_TIME,
    scenarios="fishworld.envs.search.scenarios:SEARCH_SCENARIOS",
    renderer=SearchViewer,
    player=SearchPlayer,
    bound=_bound,
    inputs=dict.fromkeys(MAPS, MapFeatures) | dict.fromkeys(("belief", "unseen", "raw"), Features),
    recipe=Recipe(
        plain_inputs="belief",
        reward_scale=0.02,
        usual_length=_usual_length,
        baselines=("random", "infotaxis", "social"),
    ),
    for_talk={
        "scripted": TALKERS,
        "inputs": talk_readers.INPUTS,
        "recipe": Recipe(reward_scale=0.02),
    },
)
TALK = with_talk(
    SEARCH, settings=SearchTalkSettings, scenarios="fishworld.envs.search.scenarios:TALK_SCENARIOS"
)
