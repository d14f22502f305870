"""`worlds.variant`: a fish world that is written as what differs from another."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.fish import ScriptedFish
from fishworld.envs.fish.compiling import adopt, check_arguments, is_plain
from fishworld.envs.fish.state import joined
from fishworld.envs.talk.settings import TalkSettings
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.layout import Entries
from fishworld.grid.rules import Functions, Rules
from fishworld.protocols import SEARCH_TIME, Game


def variant(
    base: Game,
    *,
    settings: type[Any] | None = None,
    parts: Sequence[Entries] | Callable[[Any], Sequence[Entries]] = (),
    world_fields: Mapping[str, Any] | None = None,
    fish_fields: Mapping[str, Any] | None = None,
    cell_fields: Mapping[str, Any] | None = None,
    landmarks: Sequence[str] = (),
    scripted: Mapping[str, Any] | None = None,
    only_seen: bool = False,
    usual_search: bool = False,
    checked: bool = True,
    **changes: Any,
) -> Game:
    """A game with the rules, observations and scripted fish of `base`, but for what is given.

    Parts, fields, landmarks and scripted fish are added to those of `base`. `changes` replace its
    rules, such as `reset` or `reward`, or fields of its `Game`, such as `metric`.
    """
    if not isinstance(getattr(base, "rules", None), Rules):
        raise BadTypeError(f"base must be a fish world, such as worlds.SEARCH, not {base!r:.60}")
    old: Rules = base.rules
    settings = settings or base.settings
    if not (isinstance(settings, type) and issubclass(settings, base.settings)):
        raise BadTypeError(f"settings must be a subclass of {base.settings.__name__}")
    if issubclass(settings, TalkSettings) and not old.talks:
        raise BadValueError("for talk, start from worlds.TALK or worlds.FORAGE_TALK")
    functions, of_rules, of_game = _sorted(changes)
    for rule, function in functions.items():
        if function is not None or rule in ("reward", "share", "observe"):
            check_arguments(rule, function)
            adopt(function)
    if "reward" in functions and base.metric == SEARCH_TIME and "metric" not in of_game:
        raise BadValueError(
            "a search is scored by the steps until a fish finishes, however it finishes and "
            "whatever it is paid. Give metric=fishworld.RETURN to score your rewards, or "
            "metric=fishworld.SEARCH_TIME to keep that score"
        )
    if isinstance(parts, Entries) or isinstance(landmarks, str):
        raise BadTypeError("parts and landmarks are lists, even if they hold only one")
    places = ("food", "positions", *old.landmarks, *landmarks)  # The options of `reset`.
    if len({*places}) < len(places):
        raise BadValueError(f"each landmark needs a name of its own, among {', '.join(places)}")
    rules = dataclasses.replace(
        old,
        functions=old.functions._replace(**functions),
        changed=tuple(
            rule for rule in Functions._fields if functions.get(rule, rule in old.changed)
        ),
        parts=(*old.parts, *([parts] if callable(parts) else parts)),
        world_fields=joined("a world", old.world_fields, world_fields or {}),
        fish_fields=joined("a fish", old.fish_fields, fish_fields or {}),
        cell_fields=joined("a cell", old.cell_fields, cell_fields or {}),
        landmarks=(*old.landmarks, *landmarks),
        scripts=(*old.scripts, *(each for each in (scripted or {}).values() if _is_plain(each))),
        only_seen=only_seen,
        usual_search=usual_search,
        **of_rules,
    )
    added = {name: _as_policy(name, each) for name, each in (scripted or {}).items()}
    table = {name: each for name, each in {**base.scripted, **added}.items() if each is not None}
    return dataclasses.replace(base, settings=settings, rules=rules, scripted=table, **of_game)


def _sorted(changes: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Those of the functions, of the rest of the rules, and of the game."""
    of_rules = ("words", "can_stay", "info", "check_options", "draw", "probes", "is_true")
    of_game = [field.name for field in dataclasses.fields(Game) if field.name != "rules"]
    groups = Functions._fields, of_rules, of_game
    if unknown := [name for name in changes if not any(name in group for group in groups)]:
        raise BadTypeError(
            f"variant has no {unknown[0]!r}; the rules are {', '.join(Functions._fields)}"
        )
    return [{name: changes[name] for name in group if name in changes} for group in groups]


def _is_plain(policy: Any) -> bool:
    """Whether it is a script whose function was not written as a kernel's helper."""
    return isinstance(policy, Script) and is_plain(policy.move)


def _as_policy(name: str, policy: Any) -> Any:
    if not isinstance(policy, Script):
        return policy
    arguments = ("memory", "beliefs", "last_move", "view")
    check_arguments(name, policy.move, arguments[: 4 if policy.needs >= Needs.OBSERVATION else 1])
    adopt(policy.move)
    return ScriptedFish(policy)
