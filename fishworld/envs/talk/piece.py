"""`worlds.with_talk`: the same environment, with fish that tell each other where the food is."""

import copyreg
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from fishworld.baselines.talk.belief import N_TOPICS, N_VOICES
from fishworld.envs.fish.variant import variant
from fishworld.envs.talk.channel import CHANNEL
from fishworld.envs.talk.drawing import player_with_talk, viewer_with_talk
from fishworld.envs.talk.settings import TalkSettings
from fishworld.envs.talk.truthfulness import is_true
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.layout import Plane
from fishworld.grid.rules import Rules
from fishworld.grid.settings import WorldSettings
from fishworld.protocols import Game

TALK_PARTS = (Plane("topics", heard=True, plain=False), Plane("values", heard=True, plain=False))
"""The topic + 1 of the message from each cell, and its value."""


def talk_words(settings: TalkSettings) -> dict[str, int]:
    """What follows the move in an action: a topic, and a voice if fish can lie."""
    words = {"a topic from 0 to 24 or 25 for silence": N_TOPICS + 1}
    if settings.lying:
        words["0 for the truth, 1 to send 0 or 2 to send 255"] = N_VOICES
    return words


def with_talk(
    game: Game,
    *,
    settings: type[Any] | None = None,
    scripted: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Game:
    """A fish environment like `game`, in which fish also talk about where the food is.

    An action gains a topic, an observation gains the parts "topics" and "values", and the settings
    gain `trust`, `lying`, `channel` and `hearing`. A variant of the search or of foraging also
    gains that environment's talking fish. The keywords are those of `variant`.
    """
    if not isinstance(getattr(game, "rules", None), Rules):
        raise BadTypeError(f"with_talk takes a game such as worlds.SEARCH, not {game!r:.60}")
    if game.rules.words:
        raise BadValueError("this game's actions have words already, so they cannot have talk's")
    kind: Any = settings or game.settings
    if not (isinstance(kind, type) and issubclass(kind, game.settings)):
        raise BadTypeError(f"settings must be a subclass of {game.settings.__name__}")

    rules = dataclasses.replace(
        game.rules,
        parts=(*game.rules.parts, *TALK_PARTS),
        words=talk_words,
        channel=CHANNEL,
        is_true=is_true,
    )
    keywords = {
        "usual_search": rules.usual_search,
        "renderer": viewer_with_talk(game.renderer),
        "player": player_with_talk(game.player),
        # What was known of the environment without talk no longer holds.
        "bound": None,
        "scenarios": (),
        "for_talk": {},
    }
    keywords |= game.for_talk
    keywords |= changes
    talkers = keywords.pop("scripted", {})
    added = {name: script for name, script in talkers.items() if name not in game.scripted}
    return variant(
        dataclasses.replace(game, rules=rules),
        settings=_with_talk_settings(kind),
        scripted=added | dict(scripted or {}),
        **keywords,
    )


class _MadeForTalk(type):
    """The type of the classes that `_with_talk_settings` makes, which no module holds."""


@functools.cache
def _with_talk_settings(settings: type[Any]) -> type[Any]:
    """A class with these settings and talk's."""
    if issubclass(settings, TalkSettings):
        return settings
    declared = {field.name for field in settings.declared()}
    inherited = {field.name for field in WorldSettings.declared()}
    of_talk = {field.name for field in TalkSettings.declared()} - inherited
    if taken := sorted(declared & of_talk):
        raise BadValueError(f"talk has a setting {taken[0]} too; give yours another name")
    bases = (TalkSettings,) if settings is WorldSettings else (settings, TalkSettings)
    namespace = {"__module__": __name__, "_without_talk": settings}
    combined: Any = _MadeForTalk(f"{settings.__name__}WithTalk", bases, namespace)
    return dataclasses.dataclass(frozen=True)(combined)


def _how_to_pickle(kind: Any) -> Any:
    """Such a class is made again from its base. A user's subclass of it is found by its name."""
    if "_without_talk" in vars(kind):
        return _with_talk_settings, (kind._without_talk,)
    return kind.__qualname__


copyreg.pickle(_MadeForTalk, _how_to_pickle)
