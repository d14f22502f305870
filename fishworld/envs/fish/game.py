"""What the `Game` of every fish world has."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from fishworld.baselines.decide import Script
from fishworld.baselines.fish import as_policies
from fishworld.envs.fish.env import FishEnv, play_out
from fishworld.envs.talk.channel import TALK_PARTS, talk_words
from fishworld.envs.talk.truthfulness import is_true
from fishworld.grid.rules import Rules, begins
from fishworld.protocols import Game


def fish_game(
    settings: type[Any], rules: Rules, scripts: Mapping[str, Script], **more: Any
) -> Game:
    shared: dict[str, Any] = {"rules": rules, "begins": begins, "play_out": play_out}
    return Game(settings, FishEnv, as_policies(scripts), **shared, **more)


def with_talk(game: Game, scripts: Mapping[str, Script], **changes: Any) -> Game:
    """The same world with a channel. Neighbours then matter by what they say, too."""
    rules = dataclasses.replace(
        game.rules,
        parts=(*game.rules.parts, *TALK_PARTS),
        words=talk_words,
        talks=True,
        is_true=is_true,
        only_seen=False,
    )
    scripted = {**game.scripted, **as_policies(scripts)}
    return dataclasses.replace(game, rules=rules, scripted=scripted, **changes)
