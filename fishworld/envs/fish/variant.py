"""`worlds.variant`: a fish environment that is written as what differs from another."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fishworld.baselines.decide import Script
from fishworld.baselines.fish import ScriptedFish
from fishworld.envs.fish.compiling import as_rule, as_script
from fishworld.envs.fish.state import joined
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.layout import Entries
from fishworld.grid.rules import Functions, Rules
from fishworld.kernels.freezing import frozen
from fishworld.protocols import SEARCH_TIME, Game

_REQUIRED_RULES = ("reward", "share", "observe")
"""The other rules may be None, which does nothing."""
_DECLARATIONS = ("words", "can_stay", "info", "check_options", "probes", "is_true")
"""The fields of `Rules` that a keyword replaces whole."""
_GAME_FIELDS = tuple(field.name for field in dataclasses.fields(Game) if field.name != "rules")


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
    """A new fish environment, which is the same as `base` except for what is given.

    Parts, fields, landmarks and scripted fish are added to those of `base`. `changes` replace its
    rules, such as `reset` or `reward`, or fields of its `Game`, such as `metric`.

    Your functions are copied, with the helpers and constants that they use. To play an edit, call
    `variant` again. A mistake in them, such as an index out of bounds or a value that does not fit
    its field, raises a `RuleError`. `checked=False` leaves those checks out, for tested rules.
    """
    if not isinstance(getattr(base, "rules", None), Rules):
        raise BadTypeError(f"base must be a game such as worlds.SEARCH, not {base!r:.60}")
    old: Rules = base.rules
    settings = settings or base.settings
    _check_settings(settings, base)
    _check_keywords(changes, base)
    if isinstance(parts, Entries) or isinstance(landmarks, str):
        raise BadTypeError("parts and landmarks are lists, even if they hold only one")
    _check_landmarks((*old.landmarks, *landmarks))

    functions = _new_functions(changes, checked)
    policies = {name: _as_policy(name, each, checked) for name, each in (scripted or {}).items()}
    new_parts = [parts] if callable(parts) else parts
    declarations = {name: frozen(changes[name]) for name in _DECLARATIONS if name in changes}
    rules = dataclasses.replace(
        old,
        functions=old.functions._replace(**functions),
        changed=_changed_rules(old, functions),
        checked=_checked_rules(old, functions, checked),
        parts=(*old.parts, *map(frozen, new_parts)),
        world_fields=joined("an instance", old.world_fields, world_fields or {}),
        fish_fields=joined("a fish", old.fish_fields, fish_fields or {}),
        cell_fields=joined("a cell", old.cell_fields, cell_fields or {}),
        landmarks=(*old.landmarks, *landmarks),
        only_seen=only_seen,
        usual_search=usual_search,
        **declarations,
    )
    if rules.usual_search and rules.can_stay:
        raise BadValueError("usual_search is True, but in the usual search a fish cannot stay")

    policies = {**base.scripted, **policies}
    kept = {name: policy for name, policy in policies.items() if policy is not None}
    game_fields = {name: changes[name] for name in _GAME_FIELDS if name in changes}
    return dataclasses.replace(base, settings=settings, rules=rules, scripted=kept, **game_fields)


def _check_settings(settings: Any, base: Game) -> None:
    is_subclass = isinstance(settings, type) and issubclass(settings, base.settings)
    if not is_subclass:
        raise BadTypeError(f"settings must be a subclass of {base.settings.__name__}")
    if settings.needs_channel and base.rules.channel is None:
        raise BadValueError("for talk, start from worlds.with_talk(base)")


def _check_keywords(changes: Mapping[str, Any], base: Game) -> None:
    """Refuse an unknown keyword, and a reward that the environment's score would ignore."""
    for name in changes:
        if name not in (*Functions._fields, *_DECLARATIONS, *_GAME_FIELDS):
            rules = ", ".join(Functions._fields)
            raise BadTypeError(f"variant has no {name!r}; the rules are {rules}")
    if "reward" in changes and base.metric == SEARCH_TIME and "metric" not in changes:
        raise BadValueError(
            "a search is scored by the steps until a fish finishes, however it finishes and "
            "whatever its rewards. Give metric=fishworld.RETURN to score your rewards, or "
            "metric=fishworld.SEARCH_TIME to keep that score"
        )


def _check_landmarks(landmarks: Sequence[str]) -> None:
    """A landmark's name is an option of `reset`, so it must differ from the other options."""
    options = ("food", "positions", *landmarks)
    if len(set(options)) < len(options):
        raise BadValueError(f"each landmark needs a name of its own, among {', '.join(options)}")


def _new_functions(changes: Mapping[str, Any], checked: bool) -> dict[str, Any]:
    """The rules that are given, as the driver calls them. None takes a rule away."""
    functions = {name: changes[name] for name in Functions._fields if name in changes}
    for name, function in functions.items():
        if function is not None or name in _REQUIRED_RULES:
            functions[name] = as_rule(name, function, checked)
    return functions


def _changed_rules(old: Rules, functions: Mapping[str, Any]) -> tuple[str, ...]:
    """The names of the rules that this variant or an earlier one has supplied."""
    inherited = set(old.changed) - functions.keys()
    supplied = {name for name, function in functions.items() if function is not None}
    return tuple(name for name in Functions._fields if name in inherited | supplied)


def _checked_rules(old: Rules, functions: Mapping[str, Any], checked: bool) -> tuple[str, ...]:
    """The names of the rules after which the driver looks for mistakes."""
    inherited = set(old.checked) - functions.keys()
    supplied = {name for name, function in functions.items() if checked and function is not None}
    return tuple(name for name in Functions._fields if name in inherited | supplied)


def _as_policy(name: str, policy: Any, checked: bool) -> Any:
    """A `Script` becomes a scripted fish. Any other policy stays as it is."""
    if not isinstance(policy, Script):
        return policy
    script = as_script(name, policy, checked)
    return ScriptedFish(_with_frozen_declarations(script))


def _with_frozen_declarations(script: Script) -> Script:
    """A script whose functions of the settings go on using today's code and values."""
    return dataclasses.replace(
        script,
        n_notes=frozen(script.n_notes),
        tables=frozen(script.tables),
        parameters=frozen(script.parameters),
        calls=[_with_frozen_declarations(called) for called in script.calls],
    )
